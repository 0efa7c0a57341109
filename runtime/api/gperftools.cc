#include "runtime/api/gperftools.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "runtime/api/export.h"
#include "runtime/base/files.h"
#include "runtime/profiler/session.h"
#include "runtime/profiler/thread_life.h"

namespace profrt::gperftools {
namespace {

// As in gperftools/profiler.h.
struct ProfilerState {
  int enabled;
  time_t start_time;
  std::array<char, 1024> profile_name;
  int samples_gathered;
};

struct Switch {
  int signo = 0;
  unsigned profiles = 0;
  Path base{absl::kConstInit};
};
constinit Switch toggle;

// A function that gperftools has and we do not.
constexpr const char* kTheirsAlone = "ProfilerGetStackTrace";

void* Lookup(void* scope, const char* name) {
  void* const address = dlsym(scope, name);
  // The host must not find our failure in dlerror().
  if (address == nullptr) dlerror();
  return address;
}

// The real gperftools, when it comes after us. When it comes first, it gets the calls anyway.
template <typename Function>
Function* Real(Function*, const char* name) {
  const bool is_loaded = Lookup(RTLD_NEXT, kTheirsAlone) != nullptr;
  return is_loaded ? reinterpret_cast<Function*>(Lookup(RTLD_NEXT, name)) : nullptr;
}
#define PROFRT_FORWARD(name, ...) \
  if (const auto real = Real(name, #name)) return real(__VA_ARGS__)

std::optional<uint64_t> Number(std::string_view text) {
  const std::optional<uint64_t> number = ConsumeNumber(text);
  return text.empty() ? number : std::nullopt;
}

void OnSwitch(int) {
  if (StopProfiling(Wait::kNever) != EINVAL) return;
  const int saved_errno = errno;
  Path path = {toggle.base.view(), "."};
  path.AppendNumber(toggle.profiles++);
  const StartResult result = StartProfiling(path.view(), {.filter = {}, .wait = Wait::kNever});
  if (result.error != 0)
    Complain({"cannot write ", path.view(), ": ", result.cause, ". Not profiling."});
  errno = saved_errno;
}

}  // namespace

std::string_view ApplyVariables() {
  const auto variable = [](std::string_view name) {
    return FindVariable(getauxval(AT_SECURE) == 0 ? environ : nullptr, name);
  };
  const std::string_view path = variable("CPUPROFILE").value_or("");
  const std::optional<std::string_view> frequency = variable("CPUPROFILE_FREQUENCY");
  const bool is_wall = variable("CPUPROFILE_REALTIME").has_value();
  const bool is_wanted = !path.empty() || frequency || is_wall;
  if (!is_wanted || Lookup(RTLD_DEFAULT, kTheirsAlone) != nullptr) return "PROFRT_OUT";

  // gperftools ignores a rate that is not a positive number, and caps one that is too high.
  if (const uint64_t hz = Number(frequency.value_or("")).value_or(0); hz != 0) {
    config.hz = static_cast<uint32_t>(std::min<uint64_t>(hz, kMaxHz));
  }
  if (is_wall) config.mode = format::Mode::kWall;
  if (path.empty() || !variable("PROFRT_OUT").value_or("").empty()) return "PROFRT_OUT";
  const std::string_view signal = variable("CPUPROFILESIGNAL").value_or("");
  if (signal.empty()) return "CPUPROFILE";
  toggle.signo = static_cast<int>(std::clamp<uint64_t>(Number(signal).value_or(NSIG), 0, NSIG));
  if (toggle.signo == 0) toggle.signo = NSIG;
  static_cast<void>(MakeAbsolute(path, toggle.base));
  return {};
}

void InstallSwitch() {
  if (toggle.signo == 0 || config.ReportProblem()) return;
  // Workers that are switched on one by one then know each other's file for their own.
  TreeToken();
  struct sigaction action = {};
  action.sa_handler = OnSwitch;
  action.sa_flags = SA_RESTART;
  if (sigaction(toggle.signo, &action, nullptr) == 0) return;
  Complain({"CPUPROFILESIGNAL=", FindVariable(environ, "CPUPROFILESIGNAL").value_or(""),
            " is not valid; use the number of a signal that can be caught. Not profiling."});
}

// ProfilerOptions has the layout of SampleFilter.
PROFRT_EXPORT int ProfilerStartWithOptions(const char* path, const SampleFilter* options) {
  PROFRT_FORWARD(ProfilerStartWithOptions, path, options);
  if (path == nullptr || config.ReportProblem()) return 0;
  const int error = StartProfiling(path, {.filter = options != nullptr ? *options : SampleFilter{},
                                          .replaces_own_file = true})
                        .error;
  if (error != 0) errno = error;
  return error == 0 ? 1 : 0;
}

PROFRT_EXPORT int ProfilerStart(const char* path) {
  return ProfilerStartWithOptions(path, nullptr);
}

PROFRT_EXPORT void ProfilerStop() {
  PROFRT_FORWARD(ProfilerStop);
  StopProfiling(Wait::kUntilFree);
}

// The file is always up to date.
PROFRT_EXPORT void ProfilerFlush() { PROFRT_FORWARD(ProfilerFlush); }

// These do nothing in gperftools either.
PROFRT_EXPORT void ProfilerEnable() {}
PROFRT_EXPORT void ProfilerDisable() {}

PROFRT_EXPORT void ProfilerRegisterThread() {
  PROFRT_FORWARD(ProfilerRegisterThread);
  EnterCurrentThread();
}

PROFRT_EXPORT int ProfilingIsEnabledForAllThreads() {
  PROFRT_FORWARD(ProfilingIsEnabledForAllThreads);
  return process.is_profiling ? 1 : 0;
}

PROFRT_EXPORT void ProfilerGetCurrentState(ProfilerState* state) {
  PROFRT_FORWARD(ProfilerGetCurrentState, state);
  const SessionState session = CurrentSessionState();
  *state = {session.is_profiling ? 1 : 0,
            session.start_time_ns / kNanosPerSecond,
            {},
            static_cast<int>(std::min<uint64_t>(session.samples, INT32_MAX))};
  std::ranges::copy(BoundedText(session.path.c_str(), state->profile_name.size() - 1),
                    state->profile_name.begin());
}

}  // namespace profrt::gperftools
