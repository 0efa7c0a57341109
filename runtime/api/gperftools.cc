#include "runtime/api/gperftools.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "runtime/api/export.h"
#include "runtime/base/files.h"
#include "runtime/base/placement.h"
#include "runtime/libc/functions.h"
#include "runtime/lifecycle/start_stop.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/settings/own_config.h"
#include "runtime/signals/stacks.h"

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
};
constinit Switch toggle;
PROFRT_LARGE constinit Path toggle_base{absl::kConstInit};

// While the profile is the one that PROFRT_OUT asked for, the program's own calls leave it running.
constinit std::atomic<bool> is_overruled = false;

// A real gperftools that we cannot see (linked statically, loaded later, or in a program that we
// execute) would truncate the file in CPUPROFILE, and so end our profile. We
// leave it a path with this ending, which descendants that load us take off again.
constexpr std::string_view kDiversion = ".by-gperftools";
constinit bool owns_path = false;

// `path` may be the present value.
void SetPathVariable(std::string_view path, std::string_view ending) {
  PROFRT_LARGE static constinit FixedText<4200> entry{absl::kConstInit};
  entry = {"CPUPROFILE=", path, ending};
  PutVariable(entry.c_str());
}

std::optional<std::string_view> Variable(std::string_view name) {
  return FindVariable(getauxval(AT_SECURE) == 0 ? environ : nullptr, name);
}

void* Lookup(void* scope, const char* name) {
  void* const address = dlsym(scope, name);
  // The host must not find our failure in dlerror().
  if (address == nullptr) dlerror();
  return address;
}

// The base of the first module in `scope` that defines `name`, or null.
void* Definer(void* scope, const char* name) {
  Dl_info info = {};
  const void* const address = Lookup(scope, name);
  return address != nullptr && dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

// Whether the first gperftools interface in `scope` is the real one, and not a copy of this
// library. A program would seem to define a function whose address it takes, so these two are
// seldom used.
bool IsRealFirstIn(void* scope) {
  const void* const module = Definer(scope, "ProfilerDisable");
  return module != nullptr && module != Definer(scope, "profrt_get_label");
}

// To the real gperftools, when it comes after us. When it comes first, it gets the calls anyway.
// The first answer stands, so that a stop goes where its start went.
bool IsForwarding() {
  enum class Answer { kUnknown, kNo, kYes };
  static constinit std::atomic<Answer> answer = Answer::kUnknown;
  if (answer == Answer::kUnknown) answer = IsRealFirstIn(RTLD_NEXT) ? Answer::kYes : Answer::kNo;
  return answer == Answer::kYes;
}

template <typename Function>
Function* Real(Function*, const char* name) {
  return IsForwarding() ? reinterpret_cast<Function*>(Lookup(RTLD_NEXT, name)) : nullptr;
}
#define PROFRT_FORWARD(name, ...) \
  if (const auto real = Real(name, #name)) return real(__VA_ARGS__)

std::optional<uint64_t> Number(std::string_view text) {
  const std::optional<uint64_t> number = ConsumeNumber(text);
  return text.empty() ? number : std::nullopt;
}

void StartNextProfile() {
  Path path = {toggle_base.view(), "."};
  path.AppendNumber(toggle.profiles++);
  const Result result = StartProfiling(path.view(), {.predicate = {}, .wait = Wait::kNever});
  if (result.error != 0) {
    Complain({"cannot write ", path.view(), ": ", result.cause, ". Not profiling."});
  }
}

void OnSwitch(int) {
  const int saved_errno = errno;
  if (StopProfiling(Wait::kNever) == EINVAL) signals::RunOnOurStack(StartNextProfile);
  errno = saved_errno;
}

// False if the signal cannot be caught, or a library has taken it.
bool Catch(int signo) {
  struct sigaction action = {};
  if (sigaction(signo, nullptr, &action) != 0) return false;
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) return false;
  action = {};
  action.sa_handler = OnSwitch;
  action.sa_flags = SA_RESTART;
  return sigaction(signo, &action, nullptr) == 0;
}

}  // namespace

std::string_view ApplyVariables() {
  is_overruled = !Variable("PROFRT_OUT").value_or("").empty();
  std::string_view path = Variable("CPUPROFILE").value_or("");
  const std::optional<std::string_view> frequency = Variable("CPUPROFILE_FREQUENCY");
  const bool is_wall = Variable("CPUPROFILE_REALTIME").has_value();
  const bool is_wanted = !path.empty() || frequency || is_wall;
  if (!is_wanted || IsRealFirstIn(RTLD_DEFAULT) || IsForwarding()) return "PROFRT_OUT";

  // gperftools ignores a rate that is not a positive number, and caps one that is too high.
  if (const uint64_t hz = Number(frequency.value_or("")).value_or(0); hz != 0) {
    config.hz = static_cast<uint32_t>(std::min<uint64_t>(hz, kMaxHz));
  }
  if (is_wall) config.mode = format::Mode::kWall;
  if (path.empty() || is_overruled) return "PROFRT_OUT";
  owns_path = true;
  if (path.ends_with(kDiversion)) {
    path.remove_suffix(kDiversion.size());
    SetPathVariable(path, "");
  }
  const std::string_view signal = Variable("CPUPROFILESIGNAL").value_or("");
  if (signal.empty()) return "CPUPROFILE";
  toggle.signo = static_cast<int>(std::min<uint64_t>(Number(signal).value_or(NSIG), NSIG));
  if (toggle.signo == 0) toggle.signo = NSIG;
  if (MakeAbsolute(path, toggle_base) != 0) toggle_base.Assign(path);
  return {};
}

void InstallSwitch() {
  if (owns_path) SetPathVariable(Variable("CPUPROFILE").value_or(""), kDiversion);
  if (toggle.signo == 0 || config.ReportProblem()) return;
  // The handler cannot load a library, nor look one up.
  if (const Result prepared = PrepareProfiling(); prepared.error != 0) {
    return Complain(
        {"cannot write ", toggle_base.view(), ": ", prepared.cause, ". Not profiling."});
  }
  if (Catch(toggle.signo)) return;
  Complain({"CPUPROFILESIGNAL=", Variable("CPUPROFILESIGNAL").value_or(""),
            " is not valid; use the number of a free signal that can be caught. Not profiling."});
}

// ProfilerOptions has the layout of SamplePredicate.
PROFRT_EXPORT int ProfilerStartWithOptions(const char* path, const SamplePredicate* options) {
  PROFRT_FORWARD(ProfilerStartWithOptions, path, options);
  if (path == nullptr || config.ReportProblem()) return 0;
  const int error =
      StartProfiling(path, {.predicate = options != nullptr ? *options : SamplePredicate{},
                            .replaces_own_file = true})
          .error;
  if (error != 0) {
    errno = error;
    return 0;
  }
  is_overruled = false;
  return 1;
}

PROFRT_EXPORT int ProfilerStart(const char* path) {
  return ProfilerStartWithOptions(path, nullptr);
}

PROFRT_EXPORT void ProfilerStop() {
  PROFRT_FORWARD(ProfilerStop);
  if (!is_overruled) StopProfiling(Wait::kUntilFree);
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
  return IsProfiling() ? 1 : 0;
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

// Called in the host's handlers, where looking for the real one is not safe. It has no state to
// share.
PROFRT_EXPORT int ProfilerGetStackTrace(void** result, int max_depth, int skip_count, const void*) {
  std::array<void*, 256> frames;
  const int depth = backtrace(frames.data(), frames.size());
  const int first = std::clamp(skip_count, 0, std::max(depth - 1, 0)) + 1;
  const int count = std::max(std::min(depth - first, max_depth), 0);
  std::copy_n(frames.begin() + first, count, result);
  return count;
}

}  // namespace profrt::gperftools
