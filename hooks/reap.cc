// A parent learns what its child really used, which completes the tree's CPU time.

#include <sys/resource.h>

#include "hooks/next.h"
#include "runtime/profiler/process_life.h"

namespace profrt::hooks {
namespace {

// glibc's wait, waitpid and wait3 are all wait4.
pid_t Reap(pid_t pid, int* status, int options, rusage* usage) {
  if (!process.is_profiling) return Next().wait4(pid, status, options, usage);
  int own_status = 0;
  rusage own_usage;
  if (status == nullptr) status = &own_status;
  if (usage == nullptr) usage = &own_usage;
  const pid_t child = Next().wait4(pid, status, options, usage);
  if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
    NoteReaped(child, Ledger::UsedNs(*usage));
  return child;
}

}  // namespace

PROFRT_EXPORT pid_t wait(int* status) { return Reap(-1, status, 0, nullptr); }

PROFRT_EXPORT pid_t waitpid(pid_t pid, int* status, int options) {
  return Reap(pid, status, options, nullptr);
}

PROFRT_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return Reap(-1, status, options, usage);
}

PROFRT_EXPORT pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  return Reap(pid, status, options, usage);
}

PROFRT_EXPORT int system(const char* command) {
  const int status = Next().system(command);
  NoteReapedByLibc();
  return status;
}

PROFRT_EXPORT int pclose(FILE* stream) {
  const int status = Next().pclose(stream);
  NoteReapedByLibc();
  return status;
}

PROFRT_EXPORT int waitid(idtype_t kind, id_t id, siginfo_t* info, int options) {
  if (!process.is_profiling || info == nullptr) return Next().waitid(kind, id, info, options);
  const int64_t before_ns = Ledger::ReapedChildrenNs();
  const int result = Next().waitid(kind, id, info, options);
  const bool has_reaped =
      result == 0 && info->si_pid > 0 && (options & WNOWAIT) == 0 && info->si_code <= CLD_DUMPED;
  if (has_reaped) NoteReaped(info->si_pid, Ledger::ReapedChildrenNs() - before_ns);
  return result;
}

}  // namespace profrt::hooks
