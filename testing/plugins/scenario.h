// What the programs and the plugin of these tests share. A scenario prints the CPU seconds that it
// spent in Burn, a number a line, and ends the process if a check fails.
#ifndef PROFRT_TESTING_PLUGINS_SCENARIO_H_
#define PROFRT_TESTING_PLUGINS_SCENARIO_H_

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "testing/support/burn.h"

#define CHECK(condition)                                                     \
  do {                                                                       \
    if (!(condition)) {                                                      \
      dprintf(STDERR_FILENO, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      _exit(1);                                                              \
    }                                                                        \
  } while (false)

extern "C" double Burn(double seconds);

namespace profrt::testing {

inline void BurnAndTell(double seconds = 0.1) { dprintf(STDOUT_FILENO, "%f\n", Burn(seconds)); }

inline void* BurnInThread(void*) {
  BurnAndTell();
  return nullptr;
}

// The caller takes no sample meanwhile.
inline void RunAndJoin(void* (*body)(void*), decltype(&pthread_create) create = nullptr) {
  pthread_t thread;
  CHECK((create != nullptr ? create(&thread, nullptr, body, nullptr)
                           : pthread_create(&thread, nullptr, body, nullptr)) == 0);
  CHECK(pthread_join(thread, nullptr) == 0);
}

inline void InChild(void (*body)()) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    _exit(0);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// The process's POSIX timers.
inline int CountTimers() {
  FILE* const file = fopen("/proc/self/timers", "r");
  CHECK(file != nullptr);
  int count = 0;
  for (char line[128]; fgets(line, sizeof line, file) != nullptr;)
    count += strncmp(line, "ID:", 3) == 0 ? 1 : 0;
  fclose(file);
  return count;
}

struct Scenario {
  const char* name;
  void (*run)();
};

inline void RunNamed(const char* name, std::initializer_list<Scenario> scenarios) {
  for (const Scenario& scenario : scenarios) {
    if (strcmp(scenario.name, name) == 0) return scenario.run();
  }
  CHECK(!"no such scenario");
}

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_PLUGINS_SCENARIO_H_
