#include "runtime/exec/handover.h"

#include <alloca.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <optional>

#include "runtime/accounting/owed_time.h"
#include "runtime/base/files.h"
#include "runtime/base/syscall.h"
#include "runtime/exec/spawn_turn.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/session/file_use.h"
#include "runtime/settings/preloading.h"
#include "runtime/settings/run_variable.h"
#include "runtime/signals/host_signals.h"
#include "runtime/signals/kernel_traits.h"
#include "runtime/store/kept_descriptor.h"
#include "runtime/store/profile_file.h"

namespace profrt {
namespace {

using format::Obstacle;

constinit bool is_preloaded_by_variable = false;
constinit bool is_go_launcher = false;

// Calls of system() whose shell is to get the descriptor, and may not have started yet.
constinit std::atomic<int> waiting_shells = 0;

void WithStore(absl::FunctionRef<void(const Store&)> work) {
  if (!IsInVfork()) return WithFile([&](const Session& session) { work(session.store); });
  // A child of vfork may have reset our handler, so it first asks whether the pages are there. It
  // leaves any trouble to its parent, whose session it is.
  const signals::FaultWindow window;
  const SessionUse session;
  if (!session || !window.is_safe()) return;
  const std::span<uint8_t> file = session->store.mapping();
  const uint32_t size = format::Layout(static_cast<uint32_t>(file.size())).cpu_reports.end;
  if (Syscall(SYS_madvise, file.data(), size, MADV_POPULATE_WRITE) == -EFAULT) return;
  static_cast<void>(FileSurvives(session->store, [&] { work(session->store); }));
}

// What to do for one program.
struct Plan {
  std::optional<Obstacle> obstacle;
  bool passes_descriptor = false;
  bool finds_file = false;  // By its path, and it closes a descriptor that reaches it by chance.
  bool is_quiet = false;    // It is to be told that it need not complain.
};

// Returns whether this is the first time in the tree.
bool NoteObstacle(Obstacle obstacle) {
  bool is_first = false;
  WithStore([&](const Store& store) {
    const uint64_t bit = format::BitOf(obstacle);
    is_first = (Shared(store.header().obstacles).fetch_or(bit) & bit) == 0;
  });
  return is_first;
}

Plan Blocked(Obstacle obstacle) {
  NoteObstacle(obstacle);
  return {.obstacle = obstacle};
}

Plan LockedOut(const ProgramName& name, std::string_view file, int error) {
  if (NoteObstacle(Obstacle::kNoAccess)) {
    Complain({name.path[0] != 0 ? name.path : "the next program", " cannot open ", file, ": ",
              Describe(error), ". Not profiling it, nor others that cannot."});
  }
  return {.obstacle = Obstacle::kNoAccess, .is_quiet = true};
}

// faccessat judges by the real user, and without the capabilities that an exec would drop.
int AccessError(const InheritedRun& run) {
  return ErrorOf(Syscall(SYS_faccessat, AT_FDCWD, run.path.data(), R_OK | W_OK));
}

bool IsAtItsPath(int fd, const InheritedRun& run) {
  const struct stat kept = StatusOf(fd);
  const struct stat named = StatusOf(run.path.data());
  return kept.st_mode != 0 && kept.st_dev == named.st_dev && kept.st_ino == named.st_ino;
}

// An exec answers a bad pointer with EFAULT, and so must our hook.
bool IsReadable(char* const* environment) {
  if (environment == nullptr || environment == environ) return true;
  const auto check = [](const void* address, uintptr_t& last_page) {
    const uintptr_t page = reinterpret_cast<uintptr_t>(address) & -PageSize();
    return std::exchange(last_page, page) == page || ProbePage(page) != Readability::kUnreadable;
  };
  uintptr_t list_page = 1;
  uintptr_t text_page = 1;
  for (; check(environment, list_page); ++environment) {
    if (*environment == nullptr) return true;
    if (!check(*environment, text_page)) break;
  }
  return false;
}

Plan PlanForStatic(const InheritedRun& run, char* const* argv, char** environment,
                   bool is_preloaded) {
  if (!is_preloaded && is_preloaded_by_variable) {
    return Blocked(Obstacle::kEnvironment);
  }
  Plan plan = Blocked(Obstacle::kStatic);
  plan.passes_descriptor = (kept_descriptor::Find() || Syscall(SYS_geteuid) == 0) &&
                           IsReadable(argv) && NamesProgram(argv, environment) &&
                           KeepOwnFile(run.path.data(), run.tree);
  return plan;
}

Plan PlanFor(const std::optional<InheritedRun>& run, const ProgramName& name,
             char* const* given_environment) {
  if (!IsReadable(given_environment)) return {};
  char** const environment = const_cast<char**>(given_environment);
  if (!AsksForCurrentRun(environment)) return Blocked(Obstacle::kEnvironment);
  // The session has met trouble, and has said so.
  if (!IsProfiling()) return {.obstacle = {}, .is_quiet = true};

  const bool is_preloaded = IsPreloaded(environment);
  const ProgramKind kind = InspectProgram(name, is_preloaded ? "" : kLibraryStem);
  if (kind == ProgramKind::kMissing) return {};
  if (kind == ProgramKind::kPrivileged) return Blocked(Obstacle::kPrivileged);
  if (kind == ProgramKind::kStatic)
    return PlanForStatic(*run, name.argv, environment, is_preloaded);
  if (kind != ProgramKind::kLinked && !is_preloaded) {
    return Blocked(Obstacle::kEnvironment);
  }
  const int error = kept_descriptor::Find() ? EACCES : AccessError(*run);
  // A seccomp filter that refuses the question says nothing of the file.
  if (error == 0 || error == EPERM || error == ENOSYS) return {.obstacle = {}, .finds_file = true};
  if (const auto library = UnreadablePreload(environment)) {
    return LockedOut(name, library->path, library->error);
  }
  if (!KeepOwnFile(run->path.data(), run->tree)) return LockedOut(name, run->path, error);
  return {.obstacle = {}, .passes_descriptor = true};
}

// Paths take more stack than a crash handler or a cloned child may have left.
Plan MakePlan(const ProgramName& name, char* const* environment) {
  const std::optional<InheritedRun> run = CurrentRun();
  Plan plan;
  if (!run) return plan;
  const signals::FaultWindow window;
  // A child that shares our memory may be running beside the thread whose stack it is.
  (IsInVfork() ? signals::RunOnSpareStack
               : signals::RunOnOurStack)([&] { plan = PlanFor(run, name, environment); });
  return plan;
}

// Not inlined, as the entry takes a page of a stack that may be small.
[[gnu::noinline]] int64_t RunQuietly(char* const* environment,
                                     absl::FunctionRef<int64_t(char* const*)> run) {
  InheritedRun quiet = CurrentRun().value_or(InheritedRun{});
  quiet.is_quiet = true;
  RunEntry entry;
  FormatRun(quiet, entry);
  const std::string_view prefix(entry.c_str(), kRunVariable.size() + 1);
  size_t count = 0;
  while (environment[count] != nullptr) ++count;
  auto** const copy = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  std::replace_copy_if(
      environment, environment + count + 1, copy,
      [&](const char* old) { return old != nullptr && BoundedText(old, prefix.size()) == prefix; },
      const_cast<char*>(entry.c_str()));
  return run(copy);
}

void SetInheritable(bool is_inheritable) {
  if (const std::optional<int> fd = kept_descriptor::Find()) {
    kept_descriptor::SetInheritable(*fd, is_inheritable);
  }
}

void ReviewAfterSpawns() {
  if (waiting_shells == 0) ReviewAccess();
}

// The child is made inside libc, so the descriptor has to be inheritable in this process meanwhile.
void SpawnWith(const Plan& plan, absl::FunctionRef<void()> spawn) {
  if (plan.finds_file) return spawn();
  SpawnTurn turn(plan.passes_descriptor ? SpawnTurn::kPasses : SpawnTurn::kWithholds);
  // Another thread's spawn may have closed it since the plan was made.
  const std::optional<InheritedRun> run = CurrentRun();
  const bool passes =
      plan.passes_descriptor && turn.is_held() && run && KeepOwnFile(run->path.data(), run->tree);
  SetInheritable(passes);
  spawn();
  if (plan.passes_descriptor) turn.EndAndIfLast(ReviewAfterSpawns);
}

}  // namespace

void NotePreloading(char** environment) {
  is_preloaded_by_variable = IsInPreloadVariable(environment);
}

void KeepAccess() {
  const std::optional<InheritedRun> run = CurrentRun();
  // A worker that has cleared its environment, as nginx's do, runs no program that could join.
  if (run && IsProfiling() && AsksForCurrentRun(environ)) {
    KeepOwnFile(run->path.data(), run->tree);
  }
}

void ReviewAccess() {
  const std::optional<int> fd = kept_descriptor::Find();
  if (!fd) return;
  const std::optional<InheritedRun> run = CurrentRun();
  const bool is_needed = run && IsProfiling() &&
                         (is_go_launcher || Syscall(SYS_geteuid) != Syscall(SYS_getuid) ||
                          AccessError(*run) != 0 || !IsAtItsPath(*fd, *run));
  if (!is_needed || !kept_descriptor::SetInheritable(*fd, is_go_launcher)) kept_descriptor::Close();
}

void ReviewAccessAtLoad(char* const* argv) {
  is_go_launcher = IsProfiling() && IsGoProgram() &&
                   (kept_descriptor::Find() || Syscall(SYS_geteuid) == 0) &&
                   NamesProgram(argv, environ);
  if (is_go_launcher) {
    KeepAccess();
    WithStore([](const Store& store) { Shared(store.header().launcher_mark) = LauncherMark(); });
  }
  ReviewAccess();
}

void SpareGoExec() {
  if (!signals::kernel_traits.exec_keeps_timer_signals || !IsGoProgram() || !HasGoExec()) return;
  signals::PauseSampling();
  if (IsProfiling()) {
    Complain(
        {"on this kernel a sample could end a Go program as it executes another. Not sampling this "
         "one."});
  }
}

int64_t HandOverByExec(const ProgramName& name, char* const* environment,
                       absl::FunctionRef<int64_t(char* const*)> exec) {
  const bool is_in_vfork = IsInVfork();
  if (!is_in_vfork) EnsureSetUp();
  const Plan plan = MakePlan(name, environment);
  // Any other process has an entry of its own, which it marks as it executes.
  const auto child = static_cast<pid_t>(is_in_vfork && plan.obstacle ? Syscall(SYS_getpid) : 0);
  if (child > 0) WithStore([&](const Store& store) { CpuReporter::NoteSpawned(store, child); });
  // Later threads' clocks do not begin with the process.
  if (!is_in_vfork && current_thread != nullptr && current_thread->tid == OwnPid()) {
    cpu_reporter.LeaveToNextProgram(std::max<int64_t>(BalanceOf(*current_thread).since_ns(), 0));
  }
  SetInheritable(plan.passes_descriptor);
  const int64_t result = plan.is_quiet ? RunQuietly(environment, exec) : exec(environment);
  if (plan.passes_descriptor) ReviewAccess();
  WithStore([&](const Store& store) {
    if (child > 0) CpuReporter::NoteFailedSpawn(store, child);
    if (!is_in_vfork) cpu_reporter.ResumeAfterFailedExec(store);
  });
  return result;
}

void HandOverBySpawn(const ProgramName& name, char* const* environment,
                     absl::FunctionRef<pid_t(char* const*)> spawn) {
  const Plan plan = MakePlan(name, environment);
  pid_t child = 0;
  SpawnWith(plan, [&] {
    child = plan.is_quiet ? static_cast<pid_t>(RunQuietly(environment, spawn)) : spawn(environment);
  });
  if (child <= 0 || !plan.obstacle) return;
  WithStore([&](const Store& store) {
    CpuReporter::NoteSpawned(store, child);
    // A handler of SIGCHLD may have reaped it already.
    if (Syscall(SYS_kill, child, 0) == -ESRCH) CpuReporter::NoteFailedSpawn(store, child);
  });
}

void HandOverToShell(ShellCall call, absl::FunctionRef<void()> start) {
  const Plan plan = MakePlan({"/bin/sh"}, environ);
  if (plan.is_quiet) QuietenRun();
  if (IsProfiling() && !IsInVfork()) {
    EnsureSetUp();
    WithStore([&](const Store& store) { cpu_reporter.ExpectShell(store, !plan.obstacle); });
  }
  if (call == ShellCall::kReturnsAtOnce) return SpawnWith(plan, start);
  // Other threads must not wait for the whole command, so the turn ends just before it starts.
  if (plan.passes_descriptor) ++waiting_shells;
  SpawnWith(plan, [] {});
  start();
  if (!plan.passes_descriptor) return;
  --waiting_shells;
  SpawnTurn(SpawnTurn::kPasses).EndAndIfLast(ReviewAfterSpawns);
}

void NoteShellReaped() {
  if (!IsProfiling() || IsInVfork()) return;
  EnsureSetUp();
  WithStore([](const Store& store) { cpu_reporter.NoteShellReaped(store); });
}

}  // namespace profrt
