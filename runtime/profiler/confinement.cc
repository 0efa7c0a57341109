#include "runtime/profiler/confinement.h"

#include <linux/seccomp.h>
#include <sys/mman.h>

#include <array>
#include <cstddef>

#include "runtime/profiler/clocks.h"
#include "runtime/profiler/process_life.h"
#include "runtime/signals/host_signals.h"

namespace profrt {
namespace {

// Does now what the filter would forbid later.
void ActWhileAllowed(std::span<const sock_filter> program) {
  signals::GiveWay(~uint64_t{0});
  if (!sandbox::Allows(program, SYS_rt_sigreturn, {})) {
    process.is_confined = true;
    FollowSessionInAllThreads();
  }
  const SessionUse session;
  if (session && !sandbox::Allows(program, SYS_madvise, {0, kPageSize, MADV_POPULATE_WRITE})) {
    session->store.AllocateFully();
  }
}

}  // namespace

void Confine(std::span<const sock_filter> program, sandbox::Scope scope,
             absl::FunctionRef<bool()> install) {
  bool is_installed = false;
  if (IsInVfork()) {
    is_installed = install();
  } else {
    ActWhileAllowed(program);
    // Obeyed first, as other threads come under it the moment that it is installed.
    sandbox::Filter* const filter = sandbox::Add(program, scope);
    is_installed = install();
    if (!is_installed) sandbox::Withdraw(filter);
  }
  if (const SessionUse session; session && is_installed) session->store.KeepFilter(program);
}

std::span<const sock_filter> StrictModeProgram() {
  static constexpr std::array<sock_filter, 7> kProgram = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 4, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  return kProgram;
}

}  // namespace profrt
