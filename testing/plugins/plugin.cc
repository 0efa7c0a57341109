// A plugin that calls whichever libc the loader binds it to.

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstddef>
#include <cstdint>

#include "testing/plugins/scenario.h"

PROFRT_DEFINE_BURNER(Burn)

namespace profrt::testing {
namespace {

void PosixThread() {
  const int timers = CountTimers();
  RunAndJoin(BurnInThread);
  RunAndJoin([](void*) -> void* { pthread_exit(nullptr); });
  CHECK(CountTimers() == timers);
}

void C11Thread() {
  const auto body = [](void*) {
    BurnAndTell();
    return 7;
  };
  thrd_t thread;
  int result = 0;
  CHECK(thrd_create(&thread, body, nullptr) == thrd_success);
  CHECK(thrd_join(thread, &result) == thrd_success && result == 7);
}

void Fork() {
  InChild([] {
    BurnAndTell();
    RunAndJoin(BurnInThread);
  });
}

// The child's calls must leave the parent's actions alone.
void Vfork() {
  static volatile sig_atomic_t was_handled = 0;
  signal(SIGUSR1, [](int) { was_handled = 1; });
  const pid_t child = vfork();
  if (child == 0) {
    signal(SIGUSR1, [](int) { _exit(2); });
    _exit(0);
  }
  CHECK(waitpid(child, nullptr, 0) == child);
  raise(SIGUSR1);
  CHECK(was_handled == 1);
  BurnAndTell();
}

void Cancel() {
  static std::atomic<int> cleanups = 0;
  struct Cleanup {
    ~Cleanup() { ++cleanups; }
  };
  const auto sleeper = [](void* delay_us) -> void* {
    const Cleanup cleanup;
    // With a delay, the cancellation is pending when the wait begins.
    if (delay_us != nullptr) Burn(0.004);
    for (;;) poll(nullptr, 0, -1);
  };
  for (const bool is_pending : {true, false}) {
    pthread_t thread;
    void* result = nullptr;
    CHECK(pthread_create(&thread, nullptr, sleeper, is_pending ? &thread : nullptr) == 0);
    if (!is_pending) usleep(20'000);
    CHECK(pthread_cancel(thread) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
  }
  CHECK(cleanups == 2);
  BurnAndTell(0.2);
}

void ResetSignals() {
  for (int signo = 1; signo < NSIG; ++signo) {
    const sighandler_t old = signal(signo, SIG_DFL);
    CHECK(old == SIG_DFL || old == SIG_IGN || old == SIG_ERR);
  }
  errno = 0;
  CHECK(signal(SIGKILL, SIG_IGN) == SIG_ERR && errno == EINVAL);
  errno = EDOM;
  CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL && errno == EDOM);
  BurnAndTell();
}

// libc's own functions refuse its reserved signals, so programs that reset all go round them.
void ResetSignalsRaw() {
  const auto reset = [] {
    const uint64_t default_action[4] = {};
    for (int signo = 1; signo < NSIG; ++signo)
      syscall(SYS_rt_sigaction, signo, default_action, nullptr, sizeof(uint64_t));
  };
  reset();
  BurnAndTell();
  Cancel();
  const pid_t child = vfork();
  if (child == 0) reset(), _exit(0);
  CHECK(waitpid(child, nullptr, 0) == child);
  pthread_t thread;
  const auto sleeper = [](void*) -> void* {
    for (;;) pause();
  };
  CHECK(pthread_create(&thread, nullptr, sleeper, nullptr) == 0 && usleep(20'000) == 0);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, nullptr) == 0);
}

// The fortified jump aborts if it does not know that it leaves an alternate stack.
void AlternateStack() {
  static sigjmp_buf target;
  static char* area = nullptr;
  constexpr size_t kSize = 64 << 10;
  char above_the_target[kSize];
  area = above_the_target;
  const stack_t wanted = {area, 0, kSize};
  stack_t old;
  CHECK(sigaltstack(&wanted, &old) == 0 && old.ss_flags == SS_DISABLE);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    const auto* const here = static_cast<char*>(__builtin_frame_address(0));
    CHECK(area < here && here < area + kSize);
    siglongjmp(target, 1);
  };
  CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
  if (sigsetjmp(target, 1) == 0) raise(SIGSEGV);
  CHECK(sigaltstack(&old, nullptr) == 0);
  BurnAndTell();
}

void Keys() {
  static pthread_key_t key;
  static std::atomic<void*> destroyed = nullptr;
  CHECK(pthread_key_create(&key, [](void* value) { destroyed = value; }) == 0);
  CHECK(pthread_getspecific(key) == nullptr);
  const int timers = CountTimers();
  RunAndJoin([](void*) {
    CHECK(pthread_getspecific(key) == nullptr && pthread_setspecific(key, &key) == 0);
    return BurnInThread(nullptr);
  });
  CHECK(destroyed == &key && CountTimers() == timers);
}

void Forbid(uint32_t call, uint32_t action, bool uses_prctl) {
  sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program = {sizeof filter / sizeof filter[0], filter};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK((uses_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)
                    : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program)) == 0);
}

// A timer for the new thread would be fatal.
void ForbidTimers(bool uses_prctl) {
  Forbid(SYS_timer_create, SECCOMP_RET_KILL_PROCESS, uses_prctl);
  RunAndJoin([](void*) -> void* { return nullptr; });
  InChild([] {});
  BurnAndTell();
}

// The first filter takes away the usual way to tell the parent from its child.
void FiltersAroundVfork() {
  Forbid(SYS_getpid, SECCOMP_RET_ERRNO | EPERM, true);
  const pid_t child = vfork();
  if (child == 0) _exit(0);
  CHECK(waitpid(child, nullptr, 0) == child);
  ForbidTimers(true);
}

extern "C" [[gnu::noinline]] void* Wait(void*) {
  const double start = ClockSeconds(CLOCK_MONOTONIC);
  CHECK(poll(nullptr, 0, 100) == 0 && usleep(100'000) == 0);
  dprintf(STDOUT_FILENO, "%f\n", ClockSeconds(CLOCK_MONOTONIC) - start);
  char byte = 0;
  CHECK(read(-1, &byte, 1) == -1 && errno == EBADF);
  return nullptr;
}

[[gnu::constructor]] void OnLoad() {
  if (getenv("IN_CONSTRUCTOR") != nullptr) RunAndJoin(BurnInThread);
}

}  // namespace

extern "C" void RunScenario(const char* name) {
  RunNamed(name, {{"nothing", [] {}},
                  {"thread", PosixThread},
                  {"c11_thread", C11Thread},
                  {"fork", Fork},
                  {"vfork", Vfork},
                  {"cancel", Cancel},
                  {"reset_signals", ResetSignals},
                  {"reset_signals_raw", ResetSignalsRaw},
                  {"alternate_stack", AlternateStack},
                  {"keys", Keys},
                  {"prctl_filter", [] { ForbidTimers(true); }},
                  {"seccomp_filter", [] { ForbidTimers(false); }},
                  {"filters_around_vfork", FiltersAroundVfork},
                  {"waits", [] { RunAndJoin(Wait); }}});
}

// Whether $ORIGIN and RTLD_NEXT mean this file, in the namespace that it is in.
extern "C" bool ResolvesByCaller() {
  void* const self = dlopen("$ORIGIN/libplugin.so", RTLD_NOW | RTLD_NOLOAD);
  return self != nullptr && dlsym(self, "Burn") != nullptr && dlsym(RTLD_NEXT, "Burn") == nullptr;
}

}  // namespace profrt::testing
