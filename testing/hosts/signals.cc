// Hosts that block, ignore, reset, wait for and take over signals.

#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "testing/hosts/harness.h"

namespace profrt::hosts {

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace {

constexpr int kPreferred = 60;  // In the setting of hosts_test.cc that prefers one.

constexpr uint64_t Bit(int signo) { return uint64_t{1} << (signo - 1); }
constexpr uint64_t kEverySignal = ~uint64_t{0};
constexpr uint64_t kBlockable = ~(Bit(SIGKILL) | Bit(SIGSTOP));

bool RawAction(int signo, sighandler_t handler, uint32_t flags = 0) {
  const KernelAction action = {handler, flags | kHasRestorer, ReturnFromSignal, kEverySignal};
  return syscall(SYS_rt_sigaction, signo, &action, nullptr, 8) == 0;
}

sighandler_t RawHandlerOf(int signo) {
  KernelAction action;
  CHECK(syscall(SYS_rt_sigaction, signo, nullptr, &action, 8) == 0);
  return action.handler;
}

// Returns the old one.
uint64_t RawMask(int how, uint64_t mask) {
  CHECK(syscall(SYS_rt_sigprocmask, how, &mask, &mask, 8) == 0);
  return mask;
}

uint64_t RawPending() {
  uint64_t pending = 0;
  CHECK(syscall(SYS_rt_sigpending, &pending, 8) == 0);
  return pending;
}

}  // namespace

// Every signal is blocked; threads and children inherit that, and nothing is ever pending.
CASE(all_blocked) {
  const sigset_t all = AllSignals();
  CHECK(sigprocmask(SIG_SETMASK, &all, nullptr) == 0);
  auto body = [] { Burn(0.1), CheckAllBlocked(); };
  body(), InThread(body), InChild(body);
}

// sigwait on the full set sees the host's own signal and no other.
CASE(sigwait_all) {
  const sigset_t all = AllSignals();
  const timespec now = {};
  BlockAll();
  for (int i = 0; i < 10; i++) {
    Burn(0.03);
    CHECK(sigtimedwait(&all, nullptr, &now) == -1 && errno == EAGAIN);
    int s;
    CHECK(kill(getpid(), SIGUSR1) == 0 && sigwait(&all, &s) == 0 && s == SIGUSR1);
  }
}

// A signalfd on the full set yields the host's own signal and no other.
CASE(signalfd_all) {
  const sigset_t all = AllSignals();
  BlockAll();
  const int fd = signalfd(-1, &all, SFD_NONBLOCK);
  for (int i = 0; i < 10; i++) {
    Burn(0.03);
    signalfd_siginfo got[4];
    CHECK(raise(SIGUSR1) == 0);
    CHECK(read(fd, got, sizeof got) == sizeof got[0] && got[0].ssi_signo == SIGUSR1);
  }
}

// Every signal is reset to its default action, which for most is death.
CASE(all_default) {
  EachSignal([](int s) { OnSignal(s, SIG_DFL); });
  Burn(0.15), InChild([] { Burn(0.15); });
  EachSignal([](int s) { CHECK(HandlerOf(s) == SIG_DFL); });
}

// Every signal is ignored.
CASE(all_ignored) {
  EachSignal([](int s) { CHECK(signal(s, SIG_IGN) != SIG_ERR); });
  Burn(0.3);
  EachSignal([](int s) { CHECK(HandlerOf(s) == SIG_IGN); });
}

// The host profiles itself with SIGPROF and setitimer, and finds both unused.
CASE(own_sigprof) {
  static std::atomic<int> ticks;
  CHECK(HandlerOf(SIGPROF) == SIG_DFL);
  OnSignal(SIGPROF, [](int) { ticks++; });
  itimerval every = {{0, 10000}, {0, 10000}}, off = {}, old;
  CHECK(setitimer(ITIMER_PROF, &every, &old) == 0 && !timerisset(&old.it_interval));
  Burn(0.3);
  setitimer(ITIMER_PROF, &off, nullptr);
  CHECK(ticks >= 10 && ticks <= 50);
}

// The host handles every real-time signal and gets just what it queued, and only when unblocked.
CASE(own_rt_signals) {
  static std::atomic<int> count[NSIG];
  struct sigaction sa = {};
  sa.sa_flags = SA_SIGINFO;
  sa.sa_sigaction = [](int s, siginfo_t* info, void*) {
    CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == s);
    count[s]++;
  };
  auto each = [](auto f) {
    for (int s = SIGRTMIN; s <= SIGRTMAX; s++) f(s);
  };
  auto send = [](int s) { CHECK(sigqueue(getpid(), s, sigval{s}) == 0); };
  each([&](int s) { CHECK(sigaction(s, &sa, nullptr) == 0); });
  each(send), Burn(0.15);
  BlockAll(), each(send), Burn(0.15);
  each([](int s) { CHECK(count[s] == 1); });
  BlockAll(false);
  each([](int s) { CHECK(count[s] == 2); });
}

// Timer ids restart in a child, so a stale id from the parent would name one of the host's timers.
CASE(own_timers) {
  static timer_t timers[8];
  pthread_atfork(nullptr, nullptr, [] {
    for (timer_t& t : timers) {
      sigevent event = {};
      event.sigev_notify = SIGEV_NONE;
      const itimerspec far = {{1000, 0}, {1000, 0}};
      CHECK(timer_create(CLOCK_MONOTONIC, &event, &t) == 0 &&
            timer_settime(t, 0, &far, nullptr) == 0);
    }
  });
  auto body = [] {
    Burn(0.1), InThread([] { Burn(0.05); });
    for (timer_t t : timers) {
      itimerspec now;
      CHECK(timer_gettime(t, &now) == 0 && now.it_interval.tv_sec == 1000 && timer_delete(t) == 0);
    }
  };
  InChild(body), InThread([&] { InChild(body); });
}

// The host finds no alternate signal stack, installs one, works on it, then unmaps it.
CASE(own_altstack) {
  constexpr size_t size = 1 << 16;
  static char* const base = MapBytes(size);
  stack_t mine = {base, 0, size}, off = {nullptr, SS_DISABLE, 0}, old;
  CHECK(sigaltstack(&mine, &old) == 0 && old.ss_flags == SS_DISABLE);
  OnSignal(
      SIGUSR1,
      [](int) {
        CHECK(size_t(static_cast<char*>(__builtin_frame_address(0)) - base) < size);
        Burn(0.1);
      },
      SA_ONSTACK);
  Burn(0.1), raise(SIGUSR1);
  CHECK(sigaltstack(&off, &old) == 0 && old.ss_sp == base && munmap(base, size) == 0);
  Burn(0.1);
}

// The work happens inside a signal handler whose sa_mask is full.
CASE(in_handler) {
  BlockAll(false);
  OnSignal(SIGUSR1, [](int) { Burn(0.3), CheckAllBlocked(); });
  raise(SIGUSR1);
  CheckAllBlocked(false);
}

// The calls of System V and BSD.
CASE(legacy_signal_calls) {
  static std::atomic<int> got;
  static const sighandler_t count = [](int) { ++got; };
  EachSignal([](int signo) { CHECK(sighold(signo) == 0); });
  Burn(0.05), CheckAllBlocked();
  EachSignal([](int signo) { CHECK(sigset(signo, count) == SIG_HOLD); });
  Burn(0.05), CheckAllBlocked(false);
  EachSignal(
      [](int signo) { CHECK(sigignore(signo) == 0 && sysv_signal(signo, count) == SIG_IGN); });
  Burn(0.05);
  CHECK(got == 0);
  for (const int signo : {SIGPROF, SIGIO, kPreferred}) {
    got = 0;
    CHECK(raise(signo) == 0 && got == 1 && HandlerOf(signo) == SIG_DFL);
    CHECK(ssignal(signo, count) == SIG_DFL && siginterrupt(signo, 1) == 0);
    CHECK(sighold(signo) == 0 && raise(signo) == 0 && got == 1);
    CHECK(sigpause(signo) == -1 && errno == EINTR && got == 2 && sigrelse(signo) == 0);
  }
  CHECK(sigblock(~0) == 0);
  Burn(0.05);
  CHECK((sigsetmask(0) & 1 << (SIGPROF - 1)) != 0);
}

// Flags and masks read back as they were set, and handlers can be saved and chained.
CASE(actions_read_back) {
  EachSignal([](int signo) {
    for (const int flags :
         {0, SA_RESTART | SA_NODEFER, SA_ONSTACK | SA_SIGINFO, int(SA_RESETHAND)}) {
      for (const sighandler_t handler : {SIG_DFL, SIG_IGN, +[](int) {}}) {
        struct sigaction wanted = {}, got;
        wanted.sa_handler = handler;
        wanted.sa_flags = flags;
        sigaddset(&wanted.sa_mask, signo);
        CHECK(sigaction(signo, &wanted, nullptr) == 0 && sigaction(signo, nullptr, &got) == 0);
        CHECK(got.sa_handler == handler && (got.sa_flags & ~kHasRestorer) == flags);
        CHECK(reinterpret_cast<const uint64_t&>(got.sa_mask) == Bit(signo));
      }
    }
  });
  struct sigaction once;
  CHECK(raise(SIGUSR1) == 0 && sigaction(SIGUSR1, nullptr, &once) == 0);
  CHECK(once.sa_handler == SIG_DFL && (once.sa_flags & SA_SIGINFO) == 0);
  Burn(0.2);
}

// Queued signals keep their order and values, however they are taken.
CASE(queue_order) {
  BlockAll();
  const sigset_t all = AllSignals();
  const int fd = signalfd(-1, &all, 0);
  for (int value = 0; value < 6; ++value) {
    for (const int signo : {kPreferred + 1, kPreferred})
      CHECK(sigqueue(getpid(), signo, {value}) == 0);
    Burn(0.035);
  }
  for (const int signo : {kPreferred, kPreferred + 1}) {
    for (int value = 0; value < 6; value += 2) {
      siginfo_t info;
      signalfd_siginfo record;
      CHECK(sigwaitinfo(&all, &info) == signo && info.si_value.sival_int == value);
      CHECK(read(fd, &record, sizeof record) == sizeof record && record.ssi_int == value + 1);
    }
  }
  CheckAllBlocked();
}

// The default action of each signal that a profiler may use still kills.
CASE(default_still_kills) {
  for (const int signo : {kPreferred, 32, SIGPROF, SIGIO}) {
    const int status = FateOf([=] {
      CHECK(RawAction(signo, SIG_DFL));
      Burn(0.05), kill(getpid(), signo);
    });
    CHECK(status == signo);
  }
}

// The host's own timers use the same signal and clock as a profiler's.
CASE(own_cpu_timer) {
  static std::atomic<int> ticks;
  OnSignalInfo(kPreferred, [](int, siginfo_t* info, void*) {
    CHECK(info->si_code == SI_TIMER && info->si_value.sival_int == 9);
    ticks += 1 + info->si_overrun;
  });
  sigevent event = {};
  event.sigev_signo = kPreferred;
  event.sigev_value.sival_int = 9;
  timer_t timer;
  const itimerspec every = {{0, 10'000'000}, {0, 10'000'000}};
  CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
  CHECK(timer_settime(timer, 0, &every, nullptr) == 0);
  Burn(0.2);
  CHECK(timer_delete(timer) == 0 && ticks >= 10 && ticks <= 21);
}

// The host's own timer fires on the same tick as a profiler's. Its empty handler takes no time.
CASE(own_timer_on_each_tick) {
  OnSignal(SIGPROF, [](int) {});
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGPROF;
  event.sigev_notify_thread_id = gettid();
  timer_t timer;
  const itimerspec every = {{0, 1'000'000}, {0, 1'000'000}};
  CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
  CHECK(timer_settime(timer, 0, &every, nullptr) == 0);
  Burn(0.15);
  SetActionUnseen(SIGPROF, [](int) {});
  Burn(0.15);
  dprintf(STDOUT_FILENO, "leaf\n");
}

// Sets filled by memset name glibc's reserved signals too.
CASE(memset_sets) {
  sigset_t all;
  memset(&all, 0xff, sizeof all);
  struct sigaction action = {};
  action.sa_handler = [](int) { Burn(0.07); };
  action.sa_mask = all;
  CHECK(sigaction(SIGUSR1, &action, nullptr) == 0 && raise(SIGUSR1) == 0);

  if (kIsGlibc) {
    static ucontext_t back, fiber;
    MakeFiber(&fiber, &back, 1 << 16, [] { Burn(0.1), CheckAllBlocked(); });
    fiber.uc_sigmask = all;
    CHECK(swapcontext(&back, &fiber) == 0);
  }

  CHECK(sigprocmask(SIG_SETMASK, &all, nullptr) == 0);
  const int fd = signalfd(-1, &all, SFD_NONBLOCK);
  Burn(0.07);
  const timespec brief = {0, 20'000'000};
  signalfd_siginfo record;
  CHECK(read(fd, &record, sizeof record) == -1 && errno == EAGAIN);
  CHECK(sigtimedwait(&all, nullptr, &brief) == -1 && errno == EAGAIN);
  CHECK(ppoll(nullptr, 0, &brief, &all) == 0);
}

// A thread starts with every signal blocked by its attributes.
CASE(mask_in_attributes) {
  pthread_attr_t attributes;
  const sigset_t all = AllSignals();
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setsigmask_np(&attributes, &all) == 0);
  InPthread(&attributes, [](void*) -> void* { return Burn(0.2), CheckAllBlocked(), nullptr; });
}

// Processes block everything at the very moment that a profiler may be signalling them.
CASE(block_at_any_moment) {
  for (int i = 0; i < 40; ++i) {
    InChild([=] {
      std::thread other([=] { Spin(0.0001 * i), BlockAll(), usleep(300), CheckAllBlocked(); });
      other.join();
    });
  }
  Burn(0.2);
}

// All 64 signals are blocked by system call. The mask reads back, and nothing is ever pending.
CASE(raw_block_all) {
  const auto body = [](uint64_t expected) {
    Burn(0.07);
    const timespec now = {};
    CHECK(RawMask(SIG_BLOCK, 0) == expected && RawPending() == 0);
    CHECK(syscall(SYS_rt_sigtimedwait, &kEverySignal, nullptr, &now, 8) == -1 && errno == EAGAIN);
  };
  // glibc unblocks its own two with the first thread, and one of them in each new thread.
  RawMask(SIG_SETMASK, kEverySignal);
  InThread([] {});
  CHECK(RawMask(SIG_SETMASK, kEverySignal) == (kBlockable & ~Bit(32) & ~Bit(33)));
  body(kBlockable), InThread([&] { body(kBlockable & ~Bit(32)); });
  InChild([&] { body(kBlockable); });
  CHECK(RawMask(SIG_SETMASK, 0) == kBlockable && RawMask(SIG_BLOCK, 0) == 0);
  CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, nullptr, 8) == -1 && errno == EFAULT);
}

// All 64 are reset, ignored and handled by system call.
CASE(raw_actions) {
  static std::atomic<int> got;
  for (const sighandler_t handler : {SIG_DFL, SIG_IGN, +[](int) { ++got; }}) {
    for (int signo = 1; signo <= 64; ++signo) {
      CHECK(RawAction(signo, handler) == (signo != SIGKILL && signo != SIGSTOP));
    }
    Burn(0.07);
    for (const int signo : {32, 33, kPreferred}) CHECK(RawHandlerOf(signo) == handler);
  }
  CHECK(got == 0);
  for (const int signo : {32, 33, kPreferred}) CHECK(kill(getpid(), signo) == 0);
  CHECK(got == 3);
  CHECK(RawAction(
            32, [](int) {}, SA_RESETHAND) &&
        kill(getpid(), 32) == 0);
  CHECK(RawHandlerOf(32) == SIG_DFL);
}

// The host sends itself glibc's reserved signals while it blocks them by system call.
CASE(raw_pending) {
  static std::atomic<int> got;
  for (const int signo : {32, 33, kPreferred}) {
    got = 0;
    RawMask(SIG_SETMASK, kEverySignal);
    CHECK(RawAction(signo, [](int) { ++got; }));
    for (int value = 0; value < 3; ++value) CHECK(sigqueue(getpid(), signo, {value}) == 0);
    Burn(0.07);
    CHECK(got == 0 && RawPending() == Bit(signo));
    siginfo_t info;
    const timespec now = {};
    CHECK(syscall(SYS_rt_sigtimedwait, &kEverySignal, &info, &now, 8) == signo);
    CHECK(info.si_value.sival_int == 0 && info.si_code == SI_QUEUE && info.si_pid == getpid());
    InChild([] { CHECK(RawPending() == 0); });
    RawMask(SIG_SETMASK, Bit(SIGCHLD));
    CHECK(got == 2);
    RawMask(SIG_SETMASK, 0);
  }
}

// Every way to start a program hands on the mask and the ignored actions, and nothing pending.
CASE(inherited_by_programs) {
  constexpr int kChecked[] = {SIGPROF, SIGIO, 32, kPreferred};
  if (stage != 0) {
    CHECK(RawMask(SIG_BLOCK, 0) == (stage == 1 ? kBlockable : 0) && RawPending() == 0);
    for (const int signo : kChecked) {
      // glibc's posix_spawn ignores its reserved signals by itself.
      if (stage == 2 || signo != 32) CHECK(RawHandlerOf(signo) == (stage == 2 ? SIG_IGN : SIG_DFL));
    }
    return;
  }
  for (const int next : {1, 2}) {
    const Again again(next);
    char* const* const argv = again.argv;
    RawMask(SIG_SETMASK, next == 1 ? kEverySignal : 0);
    for (const int signo : kChecked) CHECK(RawAction(signo, next == 2 ? SIG_IGN : SIG_DFL));
    char* no_variables[] = {nullptr};
    for (char** const variables : {environ, +no_variables}) {
      InChild([&] { execve(self_path, argv, variables), abort(); });
      InChild([&] { execle(self_path, argv[0], argv[1], argv[2], nullptr, variables), abort(); });
      InChild([&] { execvpe(self_path, argv, variables), abort(); });
      InChild([&] { fexecve(open(self_path, O_RDONLY), argv, variables), abort(); });
      InChild([&] { execveat(AT_FDCWD, self_path, argv, variables, 0), abort(); });
      InChild([&] { syscall(SYS_execve, self_path, argv, variables), abort(); });
      Reap(VforkExec(self_path, argv, variables));
      pid_t pid = 0;
      CHECK(posix_spawn(&pid, self_path, nullptr, nullptr, argv, variables) == 0);
      Reap(pid);
    }
    CHECK(execv("/dev/null", argv) == -1 && errno == EACCES);
    Burn(0.15);
  }
}

// A handler blocks every signal by editing the context that it returns to.
CASE(mask_edited_in_context) {
  OnSignalInfo(SIGUSR1, [](int, siginfo_t*, void* context) {
    sigfillset(&static_cast<ucontext_t*>(context)->uc_sigmask);
  });
  raise(SIGUSR1);
  Burn(0.2), CheckAllBlocked();
}

// Leaves junk where the next signal frame will be.
NAMED_FUNCTION void LitterStack() {
  char junk[8192];
  memset(junk, 0x55, sizeof junk);
  asm volatile("" : : "r"(junk) : "memory");
}

// Handlers of both kinds replace each other while signals keep coming.
CASE(handlers_swapped) {
  static std::atomic<bool> is_done;
  const auto plain = [](int) {};
  signal(SIGUSR1, plain);
  std::thread target([] {
    while (!is_done) LitterStack(), raise(SIGUSR1);
  });
  Churn(0.1, [&] {
    OnSignalInfo(SIGUSR1, [](int, siginfo_t* info, void*) { CHECK(info->si_signo == SIGUSR1); });
    signal(SIGUSR1, plain);
  });
  is_done = true;
  target.join();
  Burn(0.2);
}

// Under a storm of signals with no SA_RESTART, calls that cannot block never fail with EINTR.
CASE(signal_storm) {
  OnSignal(SIGALRM, [](int) {});
  const int file = memfd_create("storm", 0);
  ualarm(50, 50);
  Churn(0.3, [&] {
    for (const int64_t number : {SYS_getppid, SYS_read}) {
      for (int i = 0; i < 100; ++i) {
        CHECK(testing::UnseenSyscall(number, file, &i, 1) >= 0);
      }
    }
  });
  ualarm(0, 0);
  Burn(0.2);
}

}  // namespace profrt::hosts
