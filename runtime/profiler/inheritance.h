// Tells the programs that this process executes what it is doing, through the variable PROFRT_RUN.
//
// Not for a fresh child. Like getenv, these must not race with the host's setenv.
#ifndef PROFRT_RUNTIME_PROFILER_INHERITANCE_H_
#define PROFRT_RUNTIME_PROFILER_INHERITANCE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace profrt {

// `entry` is NAME=VALUE, and must last. It is left out if the environment holds nothing else.
void PutVariable(const char* entry);

struct InheritedRun {
  uint64_t tree;
  uint64_t filters;  // How many seccomp filters the tree began with, which are taken to be safe.
  std::string_view path;  // Empty if profiling was off.
};

// What an ancestor announced, unless the user has since changed `asked_path`, the value of
// PROFRT_OUT.
std::optional<InheritedRun> FindInheritedRun(char** environment, std::string_view asked_path);

// Makes a relative `asked_path` absolute in the environment, for descendants that change directory.
void PinAskedPath(std::string_view variable, std::string_view asked_path);

// Calls must not overlap.
void AnnounceRun(const InheritedRun& run);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_INHERITANCE_H_
