// Hosts that make, replace and end processes.

#include <link.h>
#include <pty.h>
#include <sched.h>
#include <spawn.h>

#include "testing/hosts/harness.h"

namespace profrt::hosts {

// fork from a thread that is not the main one.
CASE(fork_thread) {
  InThread([] { Burn(0.1), InChild([] { Burn(0.2); }); });
}

// fork while other threads hold the malloc, stdio and loader locks.
CASE(fork_locks) {
  static std::atomic<bool> held, stop;
  std::thread heap([] {
    while (!stop) {
      void* volatile p = malloc(50000);
      free(p);
    }
  });
  std::thread locks([] {
    flockfile(stdout), flockfile(stderr);
    dl_iterate_phdr(
        [](dl_phdr_info*, size_t, void*) { return held = true, Await([] { return +stop; }), 1; },
        nullptr);
    funlockfile(stderr), funlockfile(stdout);
  });
  Await([] { return +held; });
  for (int i = 0; i < 30; i++) Forked(fork(), [&] { i % 10 ? Spin(0.002) : Burn(0.1); });
  stop = true;
  heap.join(), locks.join();
}

// A classic daemon: fork, setsid, fork, close every descriptor.
CASE(double_fork) {
  CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  Forked(fork(), [] {
    CHECK(setsid() > 0);
    if (fork() != 0) return;
    if (close_range(0, ~0u, 0) != 0)
      for (int fd = 0; fd < 1024; fd++) close(fd);
    Burn(0.3);
    CHECK(open("/dev/null", O_RDWR) == 0);
    exit(0);
  });
  int status;
  CHECK(wait(&status) > 0 && status == 0);
}

// _Fork runs no atfork handlers.
CASE(fork_no_handlers) {
  static bool ran;
  pthread_atfork([] { ran = true; }, nullptr, nullptr);
  Forked(_Fork(), [] { Burn(0.3); });
  CHECK(!ran);
}

// The clone wrapper without CLONE_VM: a new process on a new stack, with its exit code and tid.
CASE(clone_wrapper) {
  auto body = [](void* arg) { return DieWithParent(), Burn(0.3), *static_cast<int*>(arg); };
  int code = 42;
  pid_t tid = 0;
  const pid_t pid =
      clone(body, MapBytes(1 << 18) + (1 << 18), CLONE_PARENT_SETTID | SIGCHLD, &code, &tid);
  CHECK(WaitStatus(pid) == W_EXITCODE(42, 0) && tid == pid);
}

// clone as a plain system call, which libc knows nothing about.
CASE(sys_clone) {
  Forked(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), [] { Burn(0.3); });
}

// fork as a plain system call.
CASE(sys_fork) {
#if defined(SYS_fork)
  Forked(syscall(SYS_fork), [] { Burn(0.3); });
#else
  Skip("no fork system call");
#endif
}

// clone3 as a plain system call.
CASE(sys_clone3) {
  uint64_t args[8] = {0, 0, 0, 0, /*exit_signal*/ SIGCHLD};
  const pid_t pid = syscall(SYS_clone3, args, sizeof args);
  if (pid < 0 && (errno == ENOSYS || errno == EPERM)) Skip("no clone3");
  Forked(pid, [] { Burn(0.3); });
}

// A vfork child resets its signals in the parent's memory and execs; the parent keeps its own.
CASE(vfork_exec) {
  if (stage) return Burn(0.15);
  Again again(1);
  static const sighandler_t mine = [](int) {};
  OnSignal(SIGRTMAX, mine);
  BlockAll();
  const pid_t pid = vfork();
  if (pid == 0) {
    EachSignal([](int s) { signal(s, SIG_DFL); });
    BlockAll(false);
    execv(self_path, again.argv);
    _exit(1);
  }
  Reap(pid);
  Burn(0.15);
  const sigset_t all = AllSignals();
  CHECK(sigwaitinfo(&all, nullptr) == SIGCHLD);
  CheckAllBlocked();
  CHECK(HandlerOf(SIGRTMAX) == mine);
}

// posix_spawn with every signal set to its default and blocked.
CASE(spawn) {
  if (stage) return Burn(0.15), CheckAllBlocked();
  Again again(1);
  const sigset_t all = AllSignals();
  posix_spawnattr_t attr;
  posix_spawnattr_init(&attr);
  posix_spawnattr_setsigdefault(&attr, &all);
  posix_spawnattr_setsigmask(&attr, &all);
  posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  pid_t pid;
  CHECK(posix_spawn(&pid, self_path, nullptr, &attr, again.argv, environ) == 0);
  Burn(0.15);
  Reap(pid);
}

// system and popen go through a shell; exit codes and output arrive unchanged.
CASE(system_popen) {
  if (stage) return Burn(0.1), (void)puts("hello");
  Again again(1);
  setenv("HOSTS_SELF", self_path, 1);
  CHECK(system("exit 3") == W_EXITCODE(3, 0));
  const std::string command = std::string("\"$HOSTS_SELF\" system_popen ") + again.token;
  CHECK(system((command + " >/dev/null").c_str()) == 0);
  FILE* pipe = popen(command.c_str(), "r");
  char text[64] = {};
  CHECK(pipe && fread(text, 1, sizeof text - 1, pipe) == 6 && !strcmp(text, "hello\n"));
  CHECK(pclose(pipe) == 0);
  Burn(0.1);
}

// The program execs itself twice, keeping its environment.
CASE(exec_self) {
  Burn(0.1);
  if (stage == 2) return;
  CHECK(execv(self_path, Again(stage + 1).argv) == 0);
}

// exec with an empty environment while busy: no signal may be left for the new image.
CASE(exec_empty_env) {
  if (stage) {
    CHECK(!environ[0]);
    return BlockAll(false), Spin(0.02);
  }
  Again again(1);
  for (int i = 0; i < 12; i++)
    InChild([&] {
      BlockAll(i & 1);
      if (i & 2) std::thread(Spin, 2.0).detach();
      i % 4 ? Spin(0.01) : Burn(0.1);
      char* empty[] = {nullptr};
      CHECK(execve(self_path, again.argv, empty) == 0);
    });
}

// exec fails and the program carries on.
CASE(exec_fails) {
  BlockAll(false);
  for (int i = 0; i < 3; i++) {
    CHECK(execl("/dev/null/none", "none", nullptr) == -1 && errno == ENOTDIR);
    CHECK(execvp("/dev/null", host_argv) == -1 && errno == EACCES);
    Burn(0.1);
    CheckAllBlocked(false);
  }
}

// An atfork child handler starts a thread before fork has returned.
CASE(atfork_thread) {
  static std::thread* worker;
  pthread_atfork(nullptr, nullptr, [] { worker = new std::thread(Burn, 0.15); });
  InChild([] { Burn(0.15), worker->join(); });
}

// Busy children die by SIGKILL at any instruction; the parent carries on.
CASE(child_killed) {
  for (int i = 0; i < 20; i++) {
    const int64_t before = shared->burn_ns;
    const pid_t pid = fork();
    if (pid == 0) {
      DieWithParent();
      if (i < 2) Burn(0.1);
      Spin(2), _exit(1);
    }
    CHECK(pid > 0);
    if (i < 2) Await([&] { return shared->burn_ns > before; });
    usleep(500 * i);
    CHECK(kill(pid, SIGKILL) == 0 && WaitStatus(pid) == SIGKILL);
  }
  Burn(0.1);
}

// A child and then the first process leave by _exit, so no exit handler or destructor runs.
CASE(exit_no_handlers) {
  atexit([] { CHECK(!"exit handler ran"); });
  Forked(fork(), [] { Burn(0.15); });
  Burn(0.15);
  Report();
  _exit(0);
}

// A handler forks, having interrupted malloc or anything else, and the child returns from it.
CASE(fork_in_handler) {
  static std::atomic<int> forks;
  static std::atomic<bool> is_child;
  OnSignal(SIGALRM, [](int) {
    const pid_t pid = _Fork();
    if (pid != 0) Reap(pid), ++forks;
    is_child = pid == 0;
  });
  for (int i = 0; i < 20; ++i) {
    ualarm(500, 0);
    while (forks == i && !is_child) {
      void* volatile bytes = malloc(5000);
      free(bytes);
    }
    if (is_child) i % 10 != 0 ? Spin(0.002) : Burn(0.1), _exit(0);
  }
}

// A fork from a fiber, and one from a handler on an alternate stack.
CASE(fork_on_other_stacks) {
  static ucontext_t back, fiber;
  MakeFiber(&fiber, &back, 1 << 16, [] { InChild([] { Burn(0.1); }); });
  CHECK(swapcontext(&back, &fiber) == 0);
  const stack_t stack = {MapBytes(1 << 16), 0, 1 << 16};
  CHECK(sigaltstack(&stack, nullptr) == 0);
  OnSignal(
      SIGUSR1, [](int) { InChild([] { Burn(0.1); }); }, SA_ONSTACK);
  raise(SIGUSR1);
}

// Copying the page tables of 4 GiB takes many periods, and a signal makes a fork start again.
CASE(fork_gigabytes) {
  constexpr size_t kSize = size_t{4} << 30;
  void* const bytes = mmap(nullptr, kSize, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) Skip("no room");
  madvise(bytes, kSize, MADV_NOHUGEPAGE);
  *static_cast<char*>(bytes) = 1;
  if (madvise(bytes, kSize, MADV_POPULATE_READ) != 0) Skip("cannot populate");
  for (int i = 0; i < 2; ++i) InChild([] { Burn(0.15); });
}

// daemon and forkpty fork inside libc.
CASE(daemon_and_forkpty) {
  CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  Forked(fork(), [] { CHECK(daemon(0, 0) == 0), Burn(0.1); });
  int status = 0;
  CHECK(wait(&status) > 0 && status == 0);
  int terminal = 0;
  const pid_t pid = forkpty(&terminal, nullptr, nullptr, nullptr);
  if (pid < 0) Skip("no terminals");
  Forked(pid, [] { Burn(0.1); });
}

// A child shares our memory and thread-local storage for good, and changes its own signals.
CASE(clone_shared_memory) {
  static const sighandler_t mine = [](int) {};
  OnSignal(SIGUSR1, mine);
  const auto body = [](void*) {
    EachSignal([](int signo) { signal(signo, SIG_IGN); });
    BlockAll();
    Spin(0.05);
    _exit(7);
    return 0;
  };
  const pid_t pid = clone(body, MapBytes(1 << 18) + (1 << 18), CLONE_VM | SIGCHLD, nullptr);
  Burn(0.1);
  CHECK(WaitStatus(pid) == W_EXITCODE(7, 0));
  CHECK(HandlerOf(SIGUSR1) == mine && HandlerOf(SIGRTMAX - 4) == SIG_DFL);
  CheckAllBlocked(false);
  Burn(0.1);
}

// Several threads fork, vfork and spawn at once.
CASE(forks_from_all_threads) {
  const auto loop = [] {
    char* const argv[] = {const_cast<char*>("true"), nullptr};
    for (int i = 0; i < 15; ++i) {
      InChild([] {});
      Reap(VforkExec("true", argv, environ));
      pid_t pid = 0;
      CHECK(posix_spawnp(&pid, "true", nullptr, nullptr, argv, environ) == 0);
      Reap(pid);
    }
    Burn(0.1);
  };
  std::thread first(+loop), second(+loop);
  first.join(), second.join();
}

// One image after another, from the main thread and from others, while a further thread runs.
CASE(exec_loop) {
  constexpr int kImages = 60;
  if (stage == kImages) return Burn(0.2);
  const Again again(stage + 1);
  std::thread(Spin, 2.0).detach();
  Spin(0.0001 * stage);
  const auto replace = [&] { CHECK(execv(self_path, again.argv) == 0); };
  stage % 2 == 0 ? replace() : InThread(replace);
}

// The work is in exit handlers of the process.
CASE(exit_handlers) {
  InChild([] { atexit([] { Burn(0.1); }); });
  InChild([] { at_quick_exit([] { Burn(0.1); }), quick_exit(0); });
}

// A worker overwrites every file that it shares, the profile included, and the others run on.
CASE(scribbled_file) {
  dprintf(STDOUT_FILENO, "unreadable\n");
  Spin(0.02);
  for (const int pattern : {0x00, 0xff, -1}) {
    InChild([=] {
      FILE* const maps = fopen("/proc/self/maps", "r");
      for (char line[4096]; fgets(line, sizeof line, maps) != nullptr;) {
        char *begin, *end;
        if (strstr(line, " rw-s ") == nullptr || strstr(line, "profile") == nullptr) continue;
        CHECK(sscanf(line, "%p-%p", reinterpret_cast<void**>(&begin),
                     reinterpret_cast<void**>(&end)) == 2);
        for (; begin < end; ++begin) *begin = static_cast<char>(pattern < 0 ? random() : pattern);
      }
    });
    Spin(0.02), InThread([] { Spin(0.02); }), InChild([] { Spin(0.02); });
    CHECK(system("exit 0") == 0);
  }
}

}  // namespace profrt::hosts
