// Tells the programs that this process executes what it is doing, through the variable PROFRT_RUN.
//
// Unless marked, not for a fresh child. Like getenv, these must not race with the host's setenv.
#ifndef PROFRT_RUNTIME_SETTINGS_RUN_VARIABLE_H_
#define PROFRT_RUNTIME_SETTINGS_RUN_VARIABLE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/base/text.h"

namespace profrt {

// `entry` is NAME=VALUE, and must last. It is left out if the environment holds nothing else.
void PutVariable(const char* entry);

struct InheritedRun {
  uint64_t tree;
  uint64_t filters;  // How many seccomp filters the tree began with, which are taken to be safe.
  std::string_view path;  // Empty if profiling was off.
  bool is_quiet = false;  // That the file cannot be joined has been said.
};

inline constexpr std::string_view kRunVariable = "PROFRT_RUN";
using RunEntry = FixedText<4200>;

// What an ancestor announced, unless the user has since changed `asked_path`, the value of
// `variable`, which is PROFRT_OUT or stands in for it.
std::optional<InheritedRun> FindInheritedRun(char** environment, std::string_view variable,
                                             std::string_view asked_path);

// For a program whose Go launcher has passed on the descriptor and no PROFRT_RUN: puts that back.
// Call after FindInheritedRun().
std::optional<InheritedRun> RecoverRun(std::string_view asked_path);
// What such a launcher must leave in the file.
uint64_t LauncherMark();

// Makes a relative `asked_path` absolute in the environment, for descendants that change directory.
void PinAskedPath(std::string_view variable, std::string_view asked_path);

// Calls must not overlap.
void AnnounceRun(const InheritedRun& run);
// For one that the environment holds already.
void RememberRun(const InheritedRun& run);

// These may be called in a handler or a fresh child.

// The last one announced or remembered. Its path ends in a NUL. Empty if profiling was off.
std::optional<InheritedRun> CurrentRun();
// Whether a program that loads the library in `environment` would try to join the current run.
bool AsksForCurrentRun(char** environment);
// As NAME=VALUE.
void FormatRun(const InheritedRun& run, RunEntry& entry);
// Makes the current run quiet in this process's own environment.
void QuietenRun();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SETTINGS_RUN_VARIABLE_H_
