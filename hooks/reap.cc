// A parent learns what its child really used, which completes the tree's CPU time.

#include <sys/resource.h>

#include "hooks/next.h"
#include "runtime/exec/handover.h"
#include "runtime/libc/threads.h"
#include "runtime/lifecycle/exit.h"
#include "runtime/lifecycle/fork.h"

namespace profrt::hooks {
namespace {

[[gnu::constructor]] void PrepareReaping() { NoteExitFunction(Next()._exit); }

pid_t Wait4Cancellably(pid_t pid, int* status, int options, rusage* usage) {
  int type = 0;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);  // NOLINT(cert-pos47-c, concurrency-*)
  const pid_t child = Next().wait4(pid, status, options, usage);
  pthread_setcanceltype(type, nullptr);
  return child;
}

auto CancellableWait4() { return libc::IsWait4Cancellable() ? Next().wait4 : Wait4Cancellably; }

// Only wait4 tells what the child used.
pid_t Reap(pid_t (*wait4)(pid_t, int*, int, rusage*), pid_t pid, int* status, int options,
           rusage* usage) {
  if (!IsProfiling()) return wait4(pid, status, options, usage);
  cpu_reporter.ExpectReaping();
  int own_status = 0;
  rusage own_usage;
  if (status == nullptr) status = &own_status;
  if (usage == nullptr) usage = &own_usage;
  const pid_t child = wait4(pid, status, options, usage);
  if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
    NoteReaped(child, format::UsedNs(*usage));
  return child;
}

}  // namespace

PROFRT_EXPORT pid_t wait(int* status) { return Reap(CancellableWait4(), -1, status, 0, nullptr); }

PROFRT_EXPORT pid_t waitpid(pid_t pid, int* status, int options) {
  return Reap(CancellableWait4(), pid, status, options, nullptr);
}

PROFRT_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return Reap(Next().wait4, -1, status, options, usage);
}

PROFRT_EXPORT pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  return Reap(Next().wait4, pid, status, options, usage);
}

PROFRT_EXPORT int system(const char* command) {
  int status = 0;
  HandOverToShell(ShellCall::kReturnsAtItsEnd, [&] { status = Next().system(command); });
  NoteShellReaped();
  return status;
}

PROFRT_EXPORT FILE* popen(const char* command, const char* mode) {
  FILE* stream = nullptr;
  HandOverToShell(ShellCall::kReturnsAtOnce, [&] { stream = Next().popen(command, mode); });
  if (stream == nullptr) NoteShellReaped();
  return stream;
}

PROFRT_EXPORT int pclose(FILE* stream) {
  const int status = Next().pclose(stream);
  NoteShellReaped();
  return status;
}

PROFRT_EXPORT int waitid(idtype_t kind, id_t id, siginfo_t* info, int options) {
  const bool may_reap = (options & (WEXITED | WNOWAIT)) == WEXITED;
  if (!IsProfiling() || !may_reap) return Next().waitid(kind, id, info, options);
  cpu_reporter.ExpectReaping();
  siginfo_t own_info;
  if (info == nullptr) info = &own_info;
  rusage usage;
  // Until a child is still there at the second call: another thread may take it meanwhile.
  for (;;) {
    // libc's call can be cancelled, and only the raw one gives the child's usage.
    const int result = Next().waitid(kind, id, info, options | WNOWAIT);
    if (result != 0 || info->si_pid == 0) return result;
    const int error =
        ErrorOf(Syscall(SYS_waitid, P_PID, info->si_pid, info, options | WNOHANG, &usage));
    if (error == 0 && info->si_pid != 0) break;
    if (error != 0 && error != ECHILD) return Next().waitid(kind, id, info, options);
  }
  if (info->si_code <= CLD_DUMPED) NoteReaped(info->si_pid, format::UsedNs(usage));
  return 0;
}

}  // namespace profrt::hooks
