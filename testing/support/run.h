// Runs a program as a user would, and reads the profile that it leaves.
#ifndef PROFRT_TESTING_SUPPORT_RUN_H_
#define PROFRT_TESTING_SUPPORT_RUN_H_

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format/layout.h"

namespace profrt::testing {

using Environment = std::map<std::string, std::string>;

// The absolute path of a file in the test's `data`, given its path in the workspace.
std::string DataPath(std::string_view path);
// That of libprofrt.so.
std::string LibraryPath();
// A path in the test's own directory that nothing has used.
std::string FreshPath(std::string_view name);
// Empty if the file cannot be read.
std::string Contents(const std::string& path);

struct Outcome {
  int status = 0;  // As from waitpid, so 0 is success.
  std::string out;
  std::string err;
  double cpu_seconds = 0;  // Of the program and the children that it reaped.
  double elapsed_seconds = 0;
};

// A program in a process group of its own, which is killed when this is destroyed.
class Program {
 public:
  // It gets PATH, TMPDIR and `environment`, and nothing else. A name with no slash is looked up.
  Program(const std::vector<std::string>& argv, const Environment& environment);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  pid_t pid() const { return pid_; }
  std::string OutputSoFar() const;
  void KillGroup() const;
  // Past the timeout, fails the test and kills the group.
  Outcome Wait(std::chrono::seconds timeout = std::chrono::seconds(60));

 private:
  std::string out_path_ = FreshPath("out");
  std::string err_path_ = FreshPath("err");
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  pid_t pid_ = 0;
  bool is_reaped_ = false;
};

inline Outcome Execute(const std::vector<std::string>& argv, const Environment& environment = {}) {
  return Program(argv, environment).Wait();
}

struct Sample {
  bool Has(std::string_view function) const;
  // "" if there is none. Numbers are in decimal.
  std::string Label(const std::string& key) const;
  // Whether its stack has no marker.
  bool IsWhole() const;

  std::vector<std::string> stack;  // Function names, leaf first, inlined ones included.
  std::map<std::string, std::string> labels;
  int64_t count = 0;
  double seconds = 0;
};

struct Recording {
  using Filter = std::function<bool(const Sample&)>;

  double Seconds(const Filter& filter = [](const Sample&) { return true; }) const;
  // The time in `function` and in what it calls.
  double SecondsIn(std::string_view function) const;
  double period_seconds() const { return static_cast<double>(header.period_ns) / 1e9; }

  std::vector<Sample> samples;
  format::Header header = {};
};

// Fails the test, and gives an empty one, if the file cannot be read.
Recording ReadRecording(const std::string& path);

struct ProfiledRun {
  Outcome outcome;
  Recording recording;
  std::string path;
};

enum class Linkage { kPreloaded, kLinked };

// Runs with a fresh PROFRT_OUT. Fails the test unless the program exits with 0.
ProfiledRun Profile(const std::vector<std::string>& argv, Environment environment = {},
                    Linkage linkage = Linkage::kPreloaded);

// How far a total may be from `seconds` if each period is caught independently: 4.5 standard
// deviations, and a period for rounding.
double SamplingTolerance(double seconds, double period_seconds);

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_SUPPORT_RUN_H_
