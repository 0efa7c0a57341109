#include "runtime/profiler/confinement.h"

#include <linux/seccomp.h>
#include <sys/mman.h>

#include <array>
#include <cstddef>

#include "runtime/profiler/clocks.h"
#include "runtime/profiler/file_use.h"
#include "runtime/profiler/process_life.h"
#include "runtime/profiler/watched_call.h"
#include "runtime/signals/host_signals.h"

namespace profrt {
namespace {

bool AllowsSampling(std::span<const sock_filter> program) {
  const bool needs_clock = config.mode == format::Mode::kWall;
  return sandbox::Allows(program, SYS_rt_sigreturn, {}) &&
         (!needs_clock || sandbox::Allows(program, SYS_clock_gettime, {CLOCK_MONOTONIC}));
}

// Does now what the filter would forbid later.
void ActWhileAllowed(std::span<const sock_filter> program) {
  signals::GiveWay(~uint64_t{0});
  if (!sandbox::Allows(program, SYS_madvise, {0, kPageSize, MADV_POPULATE_WRITE}))
    WithFile([](const Session& session) { session.store.AllocateFully(); });
}

// Other threads come under a filter of process scope the moment that it is installed, so it is
// obeyed first, and no sample may be between checking a call and making it.
sandbox::Filter* Obey(std::span<const sock_filter> program, sandbox::Scope scope) {
  if (scope == sandbox::Scope::kThread || process.threads.size() <= 1)
    return sandbox::Add(program, scope);
  process.session_gate.Close();
  sandbox::Filter* const filter = sandbox::Add(program, scope);
  process.session_gate.Reopen();
  FollowSessionInNewThreads();
  return filter;
}

bool ObeyAndInstall(std::span<const sock_filter> program, sandbox::Scope scope,
                    absl::FunctionRef<bool()> install) {
  const bool ends_sampling = !AllowsSampling(program);
  if (ends_sampling) signals::PauseSampling();
  ActWhileAllowed(program);
  sandbox::Filter* const filter = Obey(program, scope);
  const bool is_installed = install();
  if (!is_installed) sandbox::Withdraw(filter);
  if (ends_sampling && is_installed) {
    process.is_confined = true;
    // No signal will come, and reading a clock may be fatal.
    may_be_woken = false;
  }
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
