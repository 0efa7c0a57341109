// For tests that run script_host.cc.
#ifndef PROFRT_TESTING_LIBRARY_SCRIPT_H_
#define PROFRT_TESTING_LIBRARY_SCRIPT_H_

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "testing/support/run.h"

namespace profrt::testing {

// The command that runs `script`, under `wrapper` if there is one. The host is linked.
inline std::vector<std::string> Script(const std::string& script,
                                       std::vector<std::string> wrapper = {}) {
  wrapper.push_back(DataPath("testing/library/script_host"));
  wrapper.push_back(script);
  return wrapper;
}

inline std::vector<double> Numbers(const std::string& output) {
  std::istringstream text(output);
  std::vector<double> numbers;
  for (double number = 0; text >> number;) numbers.push_back(number);
  return numbers;
}

// Fails the test if it takes a minute.
inline void Await(const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!done()) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    usleep(2000);
  }
}

inline std::vector<double> AwaitNumbers(const Program& program, size_t count) {
  Await([&] { return Numbers(program.OutputSoFar()).size() >= count; });
  return Numbers(program.OutputSoFar());
}

inline double RealSeconds(const Recording& recording) {
  return static_cast<double>(recording.header.real_cpu_ns) / 1e9;
}

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_LIBRARY_SCRIPT_H_
