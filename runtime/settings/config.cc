#include "runtime/settings/config.h"

#include <algorithm>
#include <array>
#include <initializer_list>

namespace profrt {
namespace {

bool IsAnyOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return EqualsIgnoringCase(text, word); });
}

bool ConsumePrefix(std::string_view& text, std::string_view lower_case) {
  if (text.size() < lower_case.size() ||
      !EqualsIgnoringCase({text.data(), lower_case.size()}, lower_case)) {
    return false;
  }
  text.remove_prefix(lower_case.size());
  return true;
}

// A number that may have a fraction, times the unit that its suffix names, such as 1.5 kHz.
std::optional<uint64_t> ParseQuantity(std::string_view text, uint64_t unit_step,
                                      std::initializer_list<std::string_view> unit_names) {
  constexpr uint64_t kMaxDigits = uint64_t{1} << 32;
  std::optional<uint64_t> digits = ConsumeNumber(text);
  uint64_t divisor = 1;
  if (digits && ConsumePrefix(text, ".")) {
    for (; *digits < kMaxDigits && divisor < kMaxDigits && !text.empty() && text[0] >= '0' &&
           text[0] <= '9';
         text.remove_prefix(1)) {
      digits = *digits * 10 + (text[0] - '0');
      divisor *= 10;
    }
  }
  if (!digits || *digits >= kMaxDigits) return std::nullopt;
  text = Trim(text);
  uint64_t unit = 1;
  uint64_t candidate = 1;
  for (const std::string_view prefix : {"k", "m", "g"}) {
    candidate *= unit_step;
    if (unit == 1 && ConsumePrefix(text, prefix)) unit = candidate;
  }
  // "1.000" with no unit is more likely a thousand than one.
  if ((!text.empty() && !IsAnyOf(text, unit_names)) || (unit == 1 && divisor != 1))
    return std::nullopt;
  return *digits * unit / divisor;
}

bool ParseHz(std::string_view text, Config& config) {
  const uint64_t hz = ParseQuantity(text, 1000, {"hz"}).value_or(0);
  if (hz < 1 || hz > kMaxHz) return false;
  config.hz = static_cast<uint32_t>(hz);
  return true;
}

bool ParseFaultPeriod(std::string_view text, Config& config) {
  const uint64_t period = ParseQuantity(text, 1000, {"faults"}).value_or(0);
  if (period < format::kMinFaultPeriod || period > format::kMaxFaultPeriod) return false;
  config.fault_period = static_cast<uint32_t>(period);
  return true;
}

bool ParseSize(std::string_view text, Config& config) {
  const uint64_t size = ParseQuantity(text, 1024, {"b", "ib"}).value_or(0);
  config.file_size = size - size % format::kSizeUnit;
  return size <= format::kMaxFileSize && format::IsValidFileSize(config.file_size);
}

template <bool Config::*kSetting>
bool ParseSwitch(std::string_view text, Config& config) {
  config.*kSetting = IsAnyOf(text, {"1", "true", "yes", "on"});
  return config.*kSetting || IsAnyOf(text, {"0", "false", "no", "off"});
}

bool ParseUnwinder(std::string_view text, Config& config) {
  config.uses_libunwind = EqualsIgnoringCase(text, "libunwind");
  return config.uses_libunwind || EqualsIgnoringCase(text, "builtin");
}

bool ParseMode(std::string_view text, Config& config) {
  config.mode = EqualsIgnoringCase(text, "wall") ? format::Mode::kWall : format::Mode::kCpu;
  if (EqualsIgnoringCase(text, "faults")) config.mode = format::Mode::kFaults;
  return IsAnyOf(text, {"cpu", "wall", "faults"});
}

// SIGRTMIN as applications see it, and as `kill -l` prints it.
constexpr int kFirstRealTime = libc::kFirstRealTimeSignal;
constexpr int kLastRealTime = 64;

// Those that neither report a fault nor control a job.
struct NamedSignal {
  std::string_view name;
  int signo;
};
constexpr std::array<NamedSignal, 9> kNamedSignals = {{{"usr1", SIGUSR1},
                                                       {"usr2", SIGUSR2},
                                                       {"alrm", SIGALRM},
                                                       {"stkflt", SIGSTKFLT},
                                                       {"urg", SIGURG},
                                                       {"vtalrm", SIGVTALRM},
                                                       {"prof", SIGPROF},
                                                       {"winch", SIGWINCH},
                                                       {"pwr", SIGPWR}}};

// The number that ends `text` after `sign`: 0 if `text` is empty, and too large if it is malformed.
int Offset(std::string_view text, std::string_view sign) {
  text = Trim(text);
  if (text.empty()) return 0;
  if (!ConsumePrefix(text, sign)) return kLastRealTime + 1;
  text = Trim(text);
  const std::optional<uint64_t> number = ConsumeNumber(text);
  return number && text.empty() && *number <= kLastRealTime ? static_cast<int>(*number)
                                                            : kLastRealTime + 1;
}

bool ParseSignal(std::string_view text, Config& config) {
  ConsumePrefix(text, "sig");
  int signo = Offset(text, "");
  for (const NamedSignal& named : kNamedSignals) {
    if (signo == named.signo || EqualsIgnoringCase(text, named.name)) {
      config.signo = named.signo;
      return true;
    }
  }
  if (ConsumePrefix(text, "rtmin")) {
    signo = kFirstRealTime + Offset(text, "+");
  } else if (ConsumePrefix(text, "rtmax")) {
    signo = kLastRealTime - Offset(text, "-");
  }
  if (signo < kFirstRealTime || signo > kLastRealTime) return false;
  config.signo = signo;
  return true;
}

bool ParseLabels(std::string_view text, Config& config) {
  while (!text.empty()) {
    std::string_view pair = Trim(ConsumeUntil(text, ','));
    if (pair.empty()) continue;
    if (pair.find('=') == std::string_view::npos) return false;
    const std::string_view key = Trim(ConsumeUntil(pair, '='));
    if (config.labels.Set(key, Trim(pair)) != 0) return false;
  }
  return true;
}

struct Variable {
  std::string_view name;
  bool (*parse)(std::string_view text, Config& config);
  std::string_view allowed;
};
constexpr std::array<Variable, 10> kVariables = {{
    {"PROFRT_HZ", ParseHz, "a whole number from 1 to 10000"},
    {"PROFRT_SIZE", ParseSize, "a size from 64K to 1G, such as 64M"},
    {"PROFRT_IDS", ParseSwitch<&Config::has_ids>, "0 or 1"},
    {"PROFRT_INTERPRETERS", ParseSwitch<&Config::reads_interpreters>, "0 or 1"},
    {"PROFRT_PAUSED", ParseSwitch<&Config::starts_paused>, "0 or 1"},
    {"PROFRT_SIGNAL", ParseSignal,
     "a real-time signal (34 to 64, but not 34 with musl; RTMIN+N, RTMAX-N), USR1, USR2, ALRM, "
     "VTALRM, PROF, URG, WINCH, "
     "STKFLT or PWR"},
    {"PROFRT_UNWINDER", ParseUnwinder, "builtin or libunwind"},
    {"PROFRT_LABELS", ParseLabels,
     "up to 16 of key=value between commas, with keys up to 63 bytes and values up to 255; not the "
     "keys process, thread, pid, tid or state"},
    {"PROFRT_MODE", ParseMode, "cpu, wall or faults"},
    {"PROFRT_FAULT_PERIOD", ParseFaultPeriod, "a whole number from 2 to 100000"},
}};

}  // namespace

std::optional<std::string_view> FindVariable(char** environment, std::string_view name) {
  for (char** entry = environment; entry != nullptr && *entry != nullptr; ++entry) {
    if (**entry != name[0] || BoundedText(*entry, name.size()) != name) continue;
    if ((*entry)[name.size()] == '=') return Trim(*entry + name.size() + 1);
  }
  return std::nullopt;
}

void Config::Read(char** environment) {
  for (const Variable& variable : kVariables) {
    const std::string_view text = FindVariable(environment, variable.name).value_or("");
    if (text.empty() || variable.parse(text, *this) || !problem.variable.empty()) continue;
    problem.variable = variable.name;
    problem.value.Assign(text);
    problem.allowed = variable.allowed;
  }
}

bool Config::ReportProblem() const {
  if (problem.variable.empty()) return false;
  Complain({problem.variable, "=", problem.value.view(), problem.value.was_cut() ? "..." : "",
            " is not valid; use ", problem.allowed, ". Not profiling."});
  return true;
}

}  // namespace profrt
