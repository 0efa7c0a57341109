#include "runtime/profiler/session.h"

#include <cerrno>
#include <mutex>

#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/profiler/clocks.h"
#include "runtime/profiler/edge_time.h"
#include "runtime/profiler/process_life.h"
#include "runtime/profiler/remainder.h"
#include "runtime/profiler/sampler.h"
#include "runtime/profiler/thread_life.h"
#include "runtime/signals/host_signals.h"
#include "runtime/unwind/libunwind_engine.h"
#include "runtime/unwind/unwinder.h"

namespace profrt {
namespace {

constinit ForkSafeLock control_lock;
constinit uint64_t tree_token = 0;
constinit uint16_t files_started = 0;
constinit bool is_prepared = false;
constinit Path session_path{absl::kConstInit};
constinit int64_t session_start_ns = 0;

StartResult Failure(int error, std::string_view cause = {}) {
  return {error, cause.empty() ? Describe(error) : cause};
}

std::unique_lock<ForkSafeLock> LockControl(Wait wait) {
  return wait == Wait::kNever ? std::unique_lock(control_lock, std::try_to_lock)
                              : std::unique_lock(control_lock);
}

// Empty if unknown.
std::optional<uint64_t> SeccompFilterCount() {
  return ReadStatusField("/proc/thread-self/status", "Seccomp_filters", 10);
}

uint64_t FirstFilters(const Store& store) { return Shared(store.header().inherited_filters); }

format::Header NewFileSettings(int& fast_clock_error) {
  format::Header header = {};
  header.mode = config.mode;
  header.file_size = config.file_size;
  header.start_time_ns = ReadClock(CLOCK_REALTIME);
  header.run_token = TreeToken() | (Mix(header.start_time_ns, ++files_started) & ~kTreeMask);
  header.inherited_filters = SeccompFilterCount().value_or(0);
  const int64_t period_ns = kNanosPerSecond / config.hz;
  const int64_t tick_ns = process.session.tick_ns;
  if (config.mode == format::Mode::kCpu && period_ns < tick_ns) {
    // Under a filter that we have not seen, such as systemd's, asking could be fatal.
    fast_clock_error = header.inherited_filters != 0 ? EPERM : FastClock::Check(period_ns);
  }
  header.requested_period_ns = period_ns;
  header.period_ns = fast_clock_error != 0 ? tick_ns : period_ns;
  if (fast_clock_error != 0)
    header.losses[format::kFastClockRefused] = {1, static_cast<uint64_t>(fast_clock_error), 0};
  return header;
}

// What every session needs, done once and before any file is touched.
StartResult Prepare() {
  if (is_prepared) return {};
  if (!PrepareUnwinder()) return Failure(ENOTSUP, "the dynamic loader is not glibc's");
  if (config.mode == format::Mode::kWall && !process.is_hooked) {
    return Failure(ENOTSUP, "wall mode needs the library linked or preloaded, not loaded later");
  }
  if (!IsAllowed(SYS_rt_sigreturn))
    return Failure(EPERM, "a seccomp filter forbids signal handlers");
  // It makes system calls of its own, so under a filter it is neither loaded nor used.
  if (config.uses_libunwind && !sandbox::IsActive()) {
    std::string_view cause;
    signals::KeepMask([&] { cause = LoadLibunwind(); });
    if (!cause.empty()) return Failure(ELIBACC, cause);
    // It blocks every signal around its locks, which is best met outside the handler.
    signals::GiveWay(~uint64_t{0});
  }
  process.session.cache = SiteCache::Create();
  if (process.session.cache == nullptr) return Failure(ENOMEM);
  process.session.tick_ns = KernelTickNs();
  process.session.program_hash = HashText(0, PrepareSampler());
  is_prepared = true;
  return {};
}

// Takes over `store`.
StartResult Begin(Store store, std::string_view path, const StartOptions& options) {
  Session& session = process.session;
  int error = store.mode() == config.mode ? signals::OwnSamplingSignals() : EINVAL;
  session.store = store;
  if (error == 0 && session.is_fast()) error = signals::Own(SIGIO);
  if (error != 0) {
    store.Unmap();
    return Failure(error,
                   store.mode() != config.mode ? "it is in use with another PROFRT_MODE" : "");
  }
  session.filter = options.filter;
  session.wall_phase_ns = static_cast<int64_t>(store.run_token() >> 1) % store.period_ns();
  const bool has_unseen_filter =
      session.is_fast() && !sandbox::IsActive() && SeccompFilterCount().value_or(0) != 0;
  session.fast_clock_error = has_unseen_filter ? EPERM : 0;
  session_path.Assign(path);
  session_start_ns = ReadClock(CLOCK_REALTIME);
  process.samples = 0;
  if (options.counts_from_process_start) {
    CountLoadTime(session, process.ledger.StartAtLoad(store, process.pid));
  } else {
    process.ledger.StartNow(store, process.pid);
  }
  if (!process.is_hooked) AdoptRunningThreads();
  process.is_profiling = true;
  FollowSessionInAllThreads();
  return {};
}

// A joined file keeps its own rate and size.
OpenResult OpenFile(const char* path, const StartOptions& options) {
  if (!options.counts_from_process_start && !options.replaces_own_file) {
    const OpenResult own = JoinOwnFile(path, tree_token, [](const Store&) {});
    if (own.error == 0) return own;
  }
  int fast_clock_error = 0;
  const OpenResult opened =
      JoinOrCreateFile(path, [&] { return NewFileSettings(fast_clock_error); });
  if (opened.error != 0) return opened;
  AddProgramMapping(opened.store);
  if (fast_clock_error != 0) {
    FixedText<20> asked;
    FixedText<20> real;
    Complain({"perf events are denied (", Describe(fast_clock_error),
              "), so sampling at the kernel's ",
              real.AppendNumber(kNanosPerSecond / opened.store.period_ns()).view(),
              " Hz and not at ", asked.AppendNumber(config.hz).view(), ". Times stay right."});
  }
  return opened;
}

}  // namespace

uint64_t TreeToken() {
  if (tree_token == 0) {
    // This makes no system call, as it runs with profiling off too.
    timespec now = {};
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t unique = Mix(Mix(ToNanos(now), process.pid), reinterpret_cast<uintptr_t>(&now));
    tree_token = (unique | uint64_t{1} << 63) & kTreeMask;
  }
  return tree_token;
}

StartResult StartProfiling(std::string_view path, const StartOptions& options) {
  EnsureCurrent();
  const std::unique_lock<ForkSafeLock> lock = LockControl(options.wait);
  if (!lock) return Failure(EBUSY);
  if (process.is_profiling || process.is_second_copy) return Failure(EALREADY);
  if (path.empty() || !config.problem.variable.empty()) return Failure(EINVAL);
  Path absolute;
  if (const int error = MakeAbsolute(path, absolute); error != 0) return Failure(error);
  if (const StartResult prepared = Prepare(); prepared.error != 0) return prepared;
  const OpenResult opened = OpenFile(absolute.c_str(), options);
  if (opened.error != 0) return {opened.error, opened.cause};
  // Programs that we execute find the file by its own token, whoever started it.
  const uint64_t tree = opened.store.run_token() & kTreeMask;
  if (options.counts_from_process_start) tree_token = tree;
  const StartResult result = Begin(opened.store, path, options);
  if (result.error == 0) AnnounceRun({tree, FirstFilters(opened.store), absolute.view()});
  return result;
}

int StopProfiling(Wait wait) {
  EnsureCurrent();
  const std::unique_lock<ForkSafeLock> lock = LockControl(wait);
  if (!lock) return EBUSY;
  if (!process.is_profiling) return EINVAL;
  Store& store = process.session.store;
  SettleAllThreads(Ending::kSamplingStops);
  process.is_profiling = false;
  const bool is_unused = process.session_gate.Close();
  FollowSessionInAllThreads();
  process.elected = nullptr;
  process.ledger.SettleChildren(store);
  process.ledger.Settle(store, 0);
  AnnounceRun({tree_token, FirstFilters(store), ""});
  // A thread that is stopped in the handler may yet write to it.
  if (is_unused) store.Unmap();
  process.session_gate.Reopen();
  return 0;
}

OpenResult OpenInheritedFile(const InheritedRun& run) {
  tree_token = run.tree;
  const auto may_be_confined = [&] {
    const std::optional<uint64_t> count = SeccompFilterCount();
    return !count || *count > run.filters;
  };
  // An empty program allows nothing.
  const auto obey = [](std::span<const sock_filter> program) {
    sandbox::Add(program, sandbox::Scope::kProcess);
  };
  const auto obey_kept = [&](const Store& store) {
    // Which of the tree's filters are ours cannot be known, so we obey them all.
    if (store.has_filters() && may_be_confined() && !store.ForEachFilter(obey)) obey({});
  };
  const OpenResult opened = run.path.empty()
                                ? OpenResult{{}, ENOENT, {}}
                                : JoinOwnFile(Path({run.path}).c_str(), run.tree, obey_kept);
  if (opened.error != 0 && SeccompFilterCount().value_or(0) > run.filters) obey({});
  return opened;
}

StartResult JoinInheritedFile(const Store& store, std::string_view path) {
  const StartResult prepared = Prepare();
  const StartResult result =
      prepared.error != 0 ? prepared
                          : Begin(store, path, {.filter = {}, .counts_from_process_start = true});
  if (prepared.error != 0 && sandbox::IsActive())
    store.CountRefusal(format::kSandboxRefused, prepared.error);
  return result;
}

SessionState CurrentSessionState() {
  EnsureCurrent();
  const std::scoped_lock lock(control_lock);
  if (!process.is_profiling) return {};
  return {true, session_start_ns, process.samples, session_path};
}

}  // namespace profrt
