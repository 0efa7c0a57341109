// The settings that users give in the environment. They are copied at load, because servers
// overwrite their environment with their title.
//
// Signal safety: may be called in a handler.
#ifndef PROFRT_RUNTIME_SETTINGS_CONFIG_H_
#define PROFRT_RUNTIME_SETTINGS_CONFIG_H_

#include <csignal>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/base/text.h"
#include "runtime/format/layout.h"
#include "runtime/libc/signals.h"
#include "runtime/threads/labels.h"

namespace profrt {

inline constexpr uint32_t kMaxHz = 10'000;

// Without surrounding space. Empty if unset.
std::optional<std::string_view> FindVariable(char** environment, std::string_view name);

struct Config {
  // Nothing, or the first variable that is wrong.
  struct Problem {
    std::string_view variable;
    FixedText<127> value{absl::kConstInit};
    std::string_view allowed;
  };

  // `labels` must be empty. An empty variable counts as unset.
  void Read(char** environment);
  // Prints the problem, if there is one, and says whether there was.
  bool ReportProblem() const;

  uint32_t hz = 250;
  uint32_t fault_period = 127;
  uint64_t file_size = uint64_t{32} << 20;
  bool has_ids = true;
  bool reads_interpreters = true;
  bool starts_paused = false;
  bool uses_libunwind = false;
  int signo = libc::kReservedSignal;
  format::Mode mode = format::Mode::kCpu;
  Labels labels;
  Problem problem;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SETTINGS_CONFIG_H_
