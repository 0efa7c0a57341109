// What the scenarios of the API's test program share. `host NAME ARG...` runs one, and exits with 0
// if all its checks hold.
#ifndef PROFRT_TESTING_API_HOST_H_
#define PROFRT_TESTING_API_HOST_H_

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <vector>

#define REQUIRE(condition) profrt::testing::Require(condition, #condition, __FILE__, __LINE__)

namespace profrt::testing {

using Arguments = std::vector<std::string>;

struct Scenario {
  Scenario(const char* name, void (*run)(const Arguments&));
};

void Require(bool holds, const char* condition, const char* file, int line);
void AwaitSuccess(pid_t child);
// Runs `body` in a plain fork's child, and waits for it.
void InChild(const std::function<void()>& body);
void AwaitTrue(const std::function<bool()>& condition);

std::set<pid_t> ListedThreads();
std::string LabelOf(const char* key);  // "none" if there is none.

// Prints the calling thread's ids and CPU seconds.
void PrintTime(double seconds);

// Runs `step` `count` times, and requires that the last nine tenths leave nothing behind.
void RepeatWithoutLeaks(int count, const std::function<void()>& step);

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_API_HOST_H_
