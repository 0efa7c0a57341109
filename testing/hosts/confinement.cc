// Hosts that confine themselves.

#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>

#include <cstddef>
#include <vector>

#include "testing/hosts/harness.h"

namespace profrt::hosts {

namespace {

enum class Threads { kThisOne, kAll };

// Gives the `listed` calls one verdict and all others another.
void InstallFilter(const std::vector<int>& listed, uint32_t verdict, uint32_t otherwise,
                   Threads threads = Threads::kThisOne) {
  std::vector<sock_filter> rules = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const int number : listed) {
    rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(number), 0, 1));
    rules.push_back(BPF_STMT(BPF_RET | BPF_K, verdict));
  }
  rules.push_back(BPF_STMT(BPF_RET | BPF_K, otherwise));
  const sock_fprog filter = {static_cast<uint16_t>(rules.size()), rules.data()};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  const bool is_installed =
      threads == Threads::kAll
          ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0
          : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
  if (!is_installed) Skip("no seccomp");
}

// Any other call kills the process.
void AllowOnly(const std::vector<int>& allowed, Threads threads = Threads::kThisOne) {
  InstallFilter(allowed, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, threads);
}

// What glibc needs for threads and children, and `more`.
std::vector<int> ThreadAndForkCalls(std::vector<int> more = {}) {
  more.insert(more.end(), {SYS_clock_gettime, SYS_rt_sigreturn, SYS_exit, SYS_exit_group, SYS_write,
                           SYS_mmap, SYS_mprotect, SYS_munmap, SYS_madvise, SYS_brk, SYS_clone,
                           SYS_clone3, SYS_rseq, SYS_set_robust_list, SYS_rt_sigprocmask,
                           SYS_rt_sigaction, SYS_futex, SYS_wait4, SYS_prctl});
  return more;
}

// What the loader and this program need.
std::vector<int> ExecCalls() {
  return {
    SYS_execve, SYS_brk,

#if defined(__x86_64__)
        SYS_arch_prctl,
#endif
        SYS_mmap, testing::kSysAccess, SYS_openat, SYS_newfstatat, SYS_fstat, SYS_close, SYS_read,
        SYS_pread64, SYS_mprotect, SYS_munmap, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq,
        SYS_prlimit64, SYS_getrandom, SYS_futex, testing::kSysReadlink, SYS_clock_gettime,
        SYS_getpid, SYS_exit_group, SYS_rt_sigreturn, SYS_rt_sigaction
  };
}

}  // namespace

// A worker with a second thread gives up root, then forks.
CASE(drop_uid) {
  InChild([] {
    std::thread other(Burn, 0.1);
    if (setgroups(0, nullptr) || setgid(65534) || setuid(65534)) Skip("cannot change user");
    DieWithParent();
    Burn(0.1), other.join();
    InChild([] { Burn(0.1), CHECK(geteuid() == 65534); });
  });
}

// The program leaves its directory, and a worker confines itself to an empty root with no /proc.
CASE(chroot_chdir) {
  EnterEmptyDir();
  InChild([] {
    if (chroot(".") && (unshare(CLONE_NEWUSER) || chroot("."))) Skip("cannot chroot");
    InThread([] { Burn(0.1); }), InChild([] { Burn(0.1); });
  });
  Burn(0.1);
}

// Reading the processor's counter faults, as some sandboxes have it, and the vDSO's clocks with it.
CASE(no_cycle_counter) {
  // By now a profiler has read a clock often enough to prefer the vDSO.
  Burn(0.1);
  if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0) Skip("the counter cannot be turned off");
  for (int i = 0; i < 50; ++i) {
    InThread([] { usleep(200); });
    for (int call = 0; call < 100; ++call) usleep(0), Compute(10'000, 1);
  }
  CHECK(prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0);
  Burn(0.1);
}

// The argv and environment strings are overwritten, as for a process title, then cleared.
CASE(wiped_environ) {
  for (char** list : {host_argv, environ})
    for (; *list; list++) memset(*list, 'x', strlen(*list));
  CHECK(clearenv() == 0);
  Burn(0.15), InChild([] { Burn(0.15), CHECK(!environ); });
}

// As a common setproctitle does, everything from argv[0] to the end of the last variable is
// cleared.
CASE(title_over_environ) {
  char** last = environ;
  while (last[1] != nullptr) ++last;
  memset(host_argv[0], 0, *last + strlen(*last) - host_argv[0]);
  CHECK(clearenv() == 0);
  Burn(0.15);
}

// With RLIMIT_SIGPENDING at 0 no new timer can be made; threads and children must still start.
CASE(no_sigpending) {
  if (!IsWallMode()) ExpectUnseen(format::kTimerRefused, 0.2);
  ExpectRefusal(format::kTimerRefused);
  SetLimit(RLIMIT_SIGPENDING, 0);
  Burn(0.1), InThread([] { Burn(0.1); }), InChild([] { Burn(0.1); });
}

// A worker may open nothing more.
CASE(few_files) {
  InChild([] {
    SetLimit(RLIMIT_NOFILE, 3);
    Burn(0.1), InThread([] { Burn(0.1); }), InChild([] { Burn(0.1); });
  });
}

// Two descendants are each pid 1 of a new pid namespace.
CASE(pid_namespace) {
  for (int i = 0; i < 2; i++)
    InChild([] {
      if (unshare(CLONE_NEWPID) && unshare(CLONE_NEWUSER | CLONE_NEWPID)) Skip("no pid namespaces");
      InChild([] { CHECK(getpid() == 1), Burn(0.075), InThread([] { Burn(0.075); }); });
    });
}

// A worker's seccomp filter answers EPERM to timer_create, open and openat.
CASE(seccomp_eperm) {
  ExpectUnseen(format::kTimerRefused, 0.1);
  InChild([] {
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timer_create, 3, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, testing::kSysOpen, 2, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 1, 0),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
    const sock_fprog filter = {std::size(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
      Skip("no seccomp");
    CHECK(open("/dev/null", O_RDONLY) == -1 && errno == EPERM);
    Burn(0.1), InThread([] { Burn(0.1); }), InChild([] { Burn(0.1); });
  });
}

// An allowlist that kills leaves a running thread sampled.
CASE(seccomp_allowlist) {
  InChild([] {
    AllowOnly({SYS_clock_gettime, SYS_rt_sigreturn, SYS_exit_group});
    Burn(0.2);
  });
}

NAMED_FUNCTION void ComputeBlindly() { Compute(200'000'000, 3); }

// One that forbids even reading a clock.
CASE(seccomp_no_clock) {
  const int64_t start = Nanos();
  rusage usage;
  const pid_t pid = fork();
  if (pid == 0) {
    Spin(0.01);
    AllowOnly({SYS_rt_sigreturn, SYS_exit_group});
    ComputeBlindly(), _exit(0);
  }
  int status = 0;
  CHECK(wait4(pid, &status, 0, &usage) == pid && status == 0);
  if (IsWallMode()) return ExpectRefusal(format::kSandboxRefused);
  const double used = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                      (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
  ExpectFunction("ComputeBlindly", used - 0.01, (Nanos() - start) / 1e9);
}

// One that forbids returning from a handler, so that no sample can be taken.
CASE(seccomp_no_sigreturn) {
  ExpectUnseen(format::kSandboxRefused, 0.14);
  InChild([] {
    Spin(0.01);
    AllowOnly({SYS_clock_gettime, SYS_exit_group});
    Burn(0.15);
  });
}

// Strict mode allows four calls, and takes away the time-stamp counter.
CASE(seccomp_strict) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  Forked(fork(), [&] {
    Spin(0.01);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) Skip("no strict mode");
    Compute(30'000'000, 1);
    char byte = 0;
    syscall(SYS_exit, write(ends[1], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1 ? 0 : 1);
  });
}

// Threads that are being sampled come under another thread's allowlist.
CASE(seccomp_all_threads) {
  static std::atomic<int> done;
  for (int i = 0; i < 20; ++i) {
    Forked(fork(), [=] {
      static std::atomic<bool> is_running;
      std::thread([=] {
        is_running = true;
        i == 0 ? Burn(0.2) : Spin(0.008);
        for (++done;;) poll(nullptr, 0, -1);
      }).detach();
      Await([] { return +is_running; });
      usleep(200 * i);
      AllowOnly({SYS_clock_gettime, SYS_rt_sigreturn, SYS_exit_group, SYS_clock_nanosleep,
                 testing::kSysPoll},
                Threads::kAll);
      Await([] { return done != 0; });
    });
  }
}

// Threads and children start under an allowlist that has no timers.
CASE(seccomp_then_threads) {
  ExpectUnseen(format::kTimerRefused, 0.1);
  InChild([] {
    InThread([] {});
    AllowOnly(ThreadAndForkCalls());
    InThread([] { Burn(0.1); }), InChild([] { Burn(0.1); });
  });
}

// With the calls that a new thread and a child need, all are sampled.
CASE(seccomp_with_timers) {
  InChild([] {
    InThread([] {});
    AllowOnly(ThreadAndForkCalls({SYS_timer_create, SYS_timer_settime, SYS_timer_delete, SYS_getpid,
                                  SYS_gettid, SYS_sigaltstack}));
    InThread([] { Burn(0.1); }), InChild([] { Burn(0.1); });
  });
}

// A new image starts under an allowlist of just what it and the loader need.
CASE(seccomp_then_exec) {
  if (stage != 0) return Burn(0.15);
  ExpectRefusal(format::kTimerRefused);
  const Again again(1);
  InChild([&] {
    AllowOnly(ExecCalls());
    execv(self_path, again.argv), abort();
  });
}

// The same when the new image cannot open the profile, which is where it would find the filter.
CASE(seccomp_then_exec_blind) {
  if (stage != 0) return Spin(0.02);
  const Again again(1);
  const char* const path = getenv("PROFRT_OUT");
  const std::string shown = path != nullptr ? path : "";
  const std::string hidden = shown + ".hidden";
  CHECK(path == nullptr || rename(path, hidden.c_str()) == 0 || errno == ENOENT);
  InChild([&] { AllowOnly(ExecCalls()), execv(self_path, again.argv), abort(); });
  rename(hidden.c_str(), shown.c_str());
}

// A filter traps a call, and the host's handler answers it.
CASE(seccomp_trap) {
  OnSignalInfo(SIGSYS, [](int, siginfo_t* info, void* context) {
    CHECK(info->si_syscall == SYS_getppid);
    testing::ResultRegister(*static_cast<ucontext_t*>(context)) = 42;
  });
  InstallFilter({SYS_getppid, SYS_getpid, SYS_gettid, SYS_prctl, SYS_madvise, SYS_getrusage},
                SECCOMP_RET_TRAP, SECCOMP_RET_ALLOW);
  Churn(0.03, [] { CHECK(getppid() == 42); });
  Burn(0.2);
  ReportBurns();
  _exit(0);
}

// The kernel refuses a filter, which then counts for nothing.
CASE(seccomp_refused) {
  sock_filter rules[] = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  const sock_fprog filter = {1, rules};
  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 1 << 30, &filter) == -1 && errno == EINVAL);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr) == -1 && errno == EFAULT);
  Burn(0.1), InThread([] { Burn(0.1); });
}

// No more memory can be mapped, but threads start on stacks that the host already has.
CASE(no_address_space) {
  constexpr size_t kSize = 1 << 16;
  static pthread_barrier_t barrier;
  pthread_t threads[8];
  char* const stacks = MapBytes(std::size(threads) * kSize);
  ExpectRefusal(format::kMemoryRefused);
  pthread_barrier_init(&barrier, nullptr, std::size(threads));
  SetLimit(RLIMIT_AS, 0);
  for (pthread_t& thread : threads) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks + (&thread - threads) * kSize, kSize);
    const auto body = [](void*) -> void* {
      return pthread_barrier_wait(&barrier), Burn(0.05), nullptr;
    };
    CHECK(pthread_create(&thread, &attributes, body, nullptr) == 0);
  }
  for (const pthread_t thread : threads) CHECK(pthread_join(thread, nullptr) == 0);
}

// No more threads or processes can be made.
CASE(no_more_processes) {
  InChild([] {
    if (geteuid() == 0 && setuid(65534) != 0) Skip("cannot change user");
    SetLimit(RLIMIT_NPROC, 0);
    for (int i = 0; i < 100; ++i) {
      pthread_t thread;
      CHECK(fork() == -1 && errno == EAGAIN);
      CHECK(pthread_create(
                &thread, nullptr, [](void* arg) { return arg; }, nullptr) == EAGAIN);
    }
    Burn(0.2);
  });
}

// The queue of signals fills up under a thread that is already being sampled.
CASE(signal_queue_full) {
  Burn(0.05);
  SetLimit(RLIMIT_SIGPENDING, 0);
  Burn(0.15);
}

// The host first uses the profiler's signal when no new timer can be made.
CASE(blocks_with_queue_full) {
  SetLimit(RLIMIT_SIGPENDING, 0);
  BlockAll();
  Burn(0.15), CheckAllBlocked();
  // Only a signal that the user has chosen must be left.
  if (getenv("PROFRT_SIGNAL") != nullptr) ExpectRefusal(format::kTimerRefused);
}

// Perf events are denied with an error, or on pain of death, so the tick has to do.
CASE(perf_events_denied) {
  for (const uint32_t verdict : {SECCOMP_RET_ERRNO | EACCES, SECCOMP_RET_KILL_PROCESS}) {
    InChild([=] {
      InstallFilter({SYS_perf_event_open}, verdict, SECCOMP_RET_ALLOW);
      Burn(0.06), InThread([] { Burn(0.06); });
    });
  }
}

}  // namespace profrt::hosts
