#include "runtime/restrictions/confinement.h"

#include <linux/seccomp.h>
#include <sys/mman.h>

#include <array>
#include <cstddef>

#include "runtime/lifecycle/fork.h"
#include "runtime/sample/program_path.h"
#include "runtime/session/file_use.h"
#include "runtime/signals/host_signals.h"
#include "runtime/sources/sources.h"

namespace profrt {
namespace {

// Does now what the filter would forbid later.
void ActWhileAllowed(std::span<const sock_filter> program) {
  signals::LeaveToHost(~uint64_t{0});
  KeepProgramPath();
  if (!sandbox::Allows(program, SYS_madvise, {0, PageSize(), MADV_POPULATE_WRITE}))
    WithFile([](const Session& session) { session.store.AllocateFully(); });
}

// Other threads come under a filter of process scope the moment that it is installed, so it is
// obeyed first, and no sample may be between checking a call and making it.
sandbox::Filter* Obey(std::span<const sock_filter> program, sandbox::Scope scope) {
  if (scope == sandbox::Scope::kThread || thread_registry.size() <= 1)
    return sandbox::Add(program, scope);
  SessionHolder::ShutOutUsers();
  sandbox::Filter* const filter = sandbox::Add(program, scope);
  SessionHolder::LetUsersIn();
  ArmAllThreads();
  return filter;
}

bool ObeyAndInstall(std::span<const sock_filter> program, sandbox::Scope scope,
                    absl::FunctionRef<bool()> install) {
  const bool ends_sampling = !CanSampleUnder(program);
  if (ends_sampling) signals::PauseSampling();
  ActWhileAllowed(program);
  sandbox::Filter* const filter = Obey(program, scope);
  const bool is_installed = install();
  if (!is_installed) sandbox::Withdraw(filter);
  if (ends_sampling && is_installed) StopSourcesForSandbox();
  if (ends_sampling) signals::ResumeSampling();
  return is_installed;
}

}  // namespace

void Confine(std::span<const sock_filter> program, sandbox::Scope scope,
             absl::FunctionRef<bool()> install) {
  const bool is_installed = IsInVfork() ? install() : ObeyAndInstall(program, scope, install);
  if (is_installed) WithFile([&](const Session& session) { session.store.KeepFilter(program); });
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
