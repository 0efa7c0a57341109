#include "runtime/lifecycle/start_stop.h"

#include <cerrno>
#include <mutex>

#include "runtime/accounting/load_and_exit.h"
#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/base/kept_text.h"
#include "runtime/base/placement.h"
#include "runtime/clock/signal_quota.h"
#include "runtime/clock/thread_timer.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/libc/program.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/sample/code_locations.h"
#include "runtime/sample/commit.h"
#include "runtime/sample/program_path.h"
#include "runtime/session/file_use.h"
#include "runtime/settings/own_config.h"
#include "runtime/signals/host_signals.h"
#include "runtime/signals/kernel_traits.h"
#include "runtime/sources/sources.h"
#include "runtime/threads/fork_safe_lock.h"
#include "runtime/unwind/libunwind_engine.h"
#include "runtime/unwind/unwinder.h"

namespace profrt {
namespace {

constinit ForkSafeLock control_lock;
constinit uint64_t tree_token = 0;
constinit uint16_t files_started = 0;
constinit bool is_prepared = false;
PROFRT_LARGE constinit Path long_session_path{absl::kConstInit};
constinit KeptText<long_session_path> session_path;
constinit int64_t session_start_ns = 0;
constinit uint64_t first_filters = 0;  // Of the process that made the file.

std::unique_lock<ForkSafeLock> LockControl(Wait wait) {
  return wait == Wait::kNever ? std::unique_lock(control_lock, std::try_to_lock)
                              : std::unique_lock(control_lock);
}

struct FilterCount {
  uint64_t at_least;
  bool is_exact;
};

FilterCount CountSeccompFilters() {
  constexpr char kStatus[] = "/proc/thread-self/status";
  if (const std::optional<uint64_t> count = ReadStatusField(kStatus, "Seccomp_filters", 10))
    return {*count, true};
  // Before Linux 5.9, and under gVisor, it tells only whether there are any.
  const std::optional<uint64_t> mode = ReadStatusField(kStatus, "Seccomp", 10);
  return {mode.value_or(0) != 0 ? 1U : 0U, mode == 0};
}

format::Header NewFileSettings(int& period_error) {
  format::Header header = {};
  header.mode = config.mode;
  header.file_size = config.file_size;
  header.start_time_ns = ReadClock(CLOCK_REALTIME);
  if (config.starts_paused) header.paused_since_ns = header.start_time_ns;
  header.run_token = TreeToken() | (Mix(header.start_time_ns, ++files_started) & ~kTreeMask);
  header.inherited_filters = CountSeccompFilters().at_least;
  const int64_t asked_ns = kNanosPerSecond / config.hz;
  const Period period =
      GrantPeriod(asked_ns, SessionHolder::session().tick_ns, header.inherited_filters != 0);
  header.requested_period_ns = asked_ns;
  if (config.mode == format::Mode::kFaults) header.fault_period = config.fault_period;
  header.period_ns = period.nanoseconds;
  period_error = period.error;
  if (period_error != 0)
    header.losses[format::kFastClockRefused] = {1, static_cast<uint64_t>(period_error), 0};
  return header;
}

Result PrepareOnce() {
  if (is_prepared) return {};
  if (!PrepareUnwinder())
    return Failure(ENOTSUP, "the dynamic loader is not one that profrt knows");
  if (SignalMayCutWaits() && !hooking.is_hooked) {
    return Failure(ENOTSUP, "wall mode needs the library linked or preloaded, not loaded later");
  }
  if (!hooking.is_hooked && signals::ReadKernelTraits(true).exec_keeps_timer_signals) {
    return Failure(ENOTSUP, "this kernel needs the library linked or preloaded, not loaded later");
  }
  if (!IsAllowed(SYS_rt_sigreturn))
    return Failure(EPERM, "a seccomp filter forbids signal handlers");
  // It makes system calls of its own, so under a filter it is neither loaded nor used.
  if (config.uses_libunwind && !sandbox::IsActive()) {
    std::string_view cause;
    signals::KeepMask([&] { cause = LoadLibunwind(); });
    if (!cause.empty()) return Failure(ELIBACC, cause);
    // It blocks every signal around its locks, which is best met outside the handler.
    signals::LeaveToHost(~uint64_t{0});
  }
  SessionHolder::session().tick_ns = KernelTickNs();
  SessionHolder::session().program_hash = PrepareCodeLocations();
  // With no hooks, nothing would warn us of a chroot, or that the counter is turned off.
  if (!hooking.is_hooked) KeepProgramPath();
  if (!hooking.is_hooked || libc::BeganWithoutCounter()) may_counter_fault = true;
  PrepareVdsoClock();
  is_prepared = true;
  return {};
}

// What every session needs, before any file is touched.
Result Prepare() {
  if (const Result result = PrepareOnce(); result.error != 0) return result;
  SiteCache*& cache = SessionHolder::session().cache;
  if (cache == nullptr) cache = SiteCache::Create();
  return cache != nullptr ? Result{} : Failure(ENOMEM);
}

// Leaves the session's addresses taken if a thread is stopped in the handler, and may yet use them.
void ReleaseFile() {
  Store& store = SessionHolder::session().store;
  if (store.mapping().data() == nullptr) return;
  if (SessionHolder::ShutOutUsers()) store.Unmap();
  store = {};
  SessionHolder::LetUsersIn();
}

// The first writes to the session's file. False if it has failed already.
bool EnterFile(const StartOptions& options) {
  const Session& session = SessionHolder::session();
  const signals::FaultWindow window;
  return FileSurvives(session.store, [&] {
    first_filters = Shared(session.store.header().inherited_filters);
    if (!session.store.is_inherited()) AddProgramMapping(session.store.Current());
    if (options.counts_from_process_start) {
      CountLoadTime(session, cpu_reporter.StartAtLoad(session.store, OwnPid()));
    } else {
      cpu_reporter.StartNow(session.store, OwnPid());
    }
  });
}

// Takes over `store`.
Result Begin(Store store, std::string_view path, const StartOptions& options) {
  // That of a session which was abandoned.
  ReleaseFile();
  Session& session = SessionHolder::session();
  session.store = store;
  session.predicate = options.predicate;
  session.counts_cpu_time = current_mode.counts_cpu_time;
  session.on_abandoned = ArmAllThreads;
  Result result;
  if (store.mode() != config.mode) {
    result = Failure(EINVAL, "it is in use with another PROFRT_MODE");
  } else if (const int error = signals::OwnSamplingSignals(); error != 0) {
    result = Failure(error);
  } else if (!EnterFile(options)) {
    result = Failure(EIO, kFileTrouble);
  }
  if (result.error != 0) {
    ReleaseFile();
    return result;
  }
  session_path.Assign(path);
  ExpectFileTrouble(session_path.view());
  session_start_ns = ReadClock(CLOCK_REALTIME);
  ClearCommittedSamples();
  ReadSignalQuota();
  if (!hooking.is_hooked) AdoptRunningThreads();
  SessionHolder::SetProfiling(true);
  ArmAllThreads();
  return {};
}

// A joined file keeps its own rate and size.
Result OpenFile(const char* path, const StartOptions& options, Store& store) {
  if (!options.counts_from_process_start && !options.replaces_own_file) {
    const Result own = JoinOwnFile(
        path, tree_token, [](const Store&) {}, store);
    if (own.error == 0) return own;
  }
  int period_error = 0;
  const Result opened = JoinOrCreateFile(
      path, [&] { return NewFileSettings(period_error); }, store);
  if (opened.error != 0) return opened;
  if (period_error != 0) {
    FixedText<20> asked;
    FixedText<20> real;
    Complain({"perf events are denied (", Describe(period_error), "), so sampling at the kernel's ",
              real.AppendNumber(kNanosPerSecond / store.period_ns()).view(), " Hz and not at ",
              asked.AppendNumber(config.hz).view(), ". Times stay right."});
  }
  return opened;
}

Result Start(std::string_view path, const StartOptions& options) {
  if (IsProfiling() || hooking.is_second_copy) return Failure(EALREADY);
  if (path.empty() || !config.problem.variable.empty()) return Failure(EINVAL);
  Path absolute;
  if (const int error = MakeAbsolute(path, absolute); error != 0) return Failure(error);
  if (const Result prepared = Prepare(); prepared.error != 0) return prepared;
  Store store;
  const Result opened = OpenFile(absolute.c_str(), options, store);
  if (opened.error != 0) return opened;
  // Programs that we execute find the file by its own token, whoever started it.
  const uint64_t tree = store.run_token() & kTreeMask;
  if (options.counts_from_process_start) tree_token = tree;
  const Result result = Begin(store, path, options);
  if (result.error == 0) AnnounceRun({tree, first_filters, absolute.view()});
  return result;
}

}  // namespace

uint64_t TreeToken() {
  if (tree_token == 0) {
    // This makes no system call, as it runs with profiling off too.
    timespec now = {};
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t unique = Mix(Mix(ToNanos(now), OwnPid()), reinterpret_cast<uintptr_t>(&now));
    tree_token = (unique | uint64_t{1} << 63) & kTreeMask;
  }
  return tree_token;
}

Result PrepareProfiling() {
  const std::scoped_lock lock(control_lock);
  const Result result = PrepareOnce();
  KeepProgramPath();
  return result;
}

Result StartProfiling(std::string_view path, const StartOptions& options) {
  EnsureSetUp();
  const std::unique_lock<ForkSafeLock> lock = LockControl(options.wait);
  if (!lock) return Failure(EBUSY);
  Result result;
  signals::RunOnOurStack([&] { result = Start(path, options); });
  return result;
}

bool WithSessionSuspended(absl::FunctionRef<void(Session&)> work) {
  EnsureSetUp();
  const std::unique_lock<ForkSafeLock> lock = LockControl(Wait::kNever);
  if (!lock) return false;
  // This thread's own sample then waits for the end, and counts the time of the work.
  const signals::FaultWindow window;
  Session& session = SessionHolder::session();
  const bool is_unused = SessionHolder::ShutOutUsers();
  const bool was_profiling = SessionHolder::SetProfiling(false);
  if (is_unused) work(session);
  const bool is_whole = session.cache != nullptr && session.store.mapping().data() != nullptr;
  SessionHolder::SetProfiling(was_profiling && is_whole);
  SessionHolder::LetUsersIn();
  if (was_profiling && !is_whole)
    Complain({"stopped writing ", session_path.view(), ": ", Describe(ENOMEM), "."});
  if (was_profiling) ArmAllThreads();
  return is_unused;
}

int StopProfiling(Wait wait) {
  EnsureSetUp();
  const std::unique_lock<ForkSafeLock> lock = LockControl(wait);
  if (!lock) return EBUSY;
  if (!IsProfiling()) return EINVAL;
  SettleAllThreads(Ending::kSamplingStops);
  WithFile([](const Session& session) {
    cpu_reporter.SettleChildren(session.store);
    cpu_reporter.Settle(session.store, 0);
  });
  SessionHolder::SetProfiling(false);
  ReleaseFile();
  ArmAllThreads();
  AnnounceRun({tree_token, first_filters, ""});
  return 0;
}

Result OpenInheritedFile(const InheritedRun& run, Store& store) {
  tree_token = run.tree;
  const auto may_be_confined = [&] {
    const FilterCount count = CountSeccompFilters();
    return !count.is_exact || count.at_least > run.filters;
  };
  // An empty program allows nothing.
  const auto obey = [](std::span<const sock_filter> program) {
    sandbox::Add(program, sandbox::Scope::kProcess);
  };
  const auto obey_kept = [&](const Store& copy) {
    // Which of the tree's filters are ours cannot be known, so we obey them all.
    if (may_be_confined() && !copy.ForEachFilter(obey)) obey({});
  };
  const Result opened =
      run.path.empty() ? Failure(ENOENT)
                       : JoinAncestorsFile(Path({run.path}).c_str(), run.tree, obey_kept, store);
  if (opened.error != 0 && CountSeccompFilters().at_least > run.filters) obey({});
  return opened;
}

Result JoinInheritedFile(const Store& store, std::string_view path) {
  const Result prepared = Prepare();
  const Result result =
      prepared.error != 0
          ? prepared
          : Begin(store, path, {.predicate = {}, .counts_from_process_start = true});
  if (prepared.error != 0 && sandbox::IsActive())
    store.CountRefusal(format::kSandboxRefused, prepared.error);
  return result;
}

SessionState CurrentSessionState() {
  EnsureSetUp();
  const std::scoped_lock lock(control_lock);
  if (!IsProfiling()) return {};
  return {true, session_start_ns, CommittedSamples(), {session_path.view()}};
}

}  // namespace profrt
