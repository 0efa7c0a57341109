// Programs for faults_test.cc.
//
//   victim HABIT COMMAND   takes up the habit and works in three processes of two threads, while
//                          an unprofiled shell runs the command. Prints "done" if all is well.
//   victim crash           works, and then writes to address 0x1234 in Crash
//   victim lock HOW        locks its memory as `root`, or as a `user`: also with `threads`, `blind`
//                          to /proc, or before a `later` profile. Prints the CPU seconds of Burn
//                          and the locked KiB.
//   victim depth           prints how many bytes of its stack were used before main

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>

#include "testing/support/burn.h"
#include "testing/support/unseen_action.h"

PROFRT_DEFINE_BURNER(Burn)

extern "C" [[gnu::weak]] void Crash(volatile char* address) { *address = 1; }

namespace {

// The kernel hands over 128 KiB of zeroed stack.
size_t StackUsedBelow(const void* top) {
  size_t depth = 64 << 10;
  while (*(static_cast<const volatile char*>(top) - depth) == 0) --depth;
  return depth;
}

void TakeUp(std::string_view habit) {
  if (habit == "blocks") {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
  } else if (habit == "handles") {
    for (const int signo : {SIGSEGV, SIGBUS}) signal(signo, [](int) { _exit(3); });
  } else if (habit == "ignores") {
    for (const int signo : {SIGSEGV, SIGBUS}) signal(signo, SIG_IGN);
  } else if (habit == "resets-unseen") {
    profrt::testing::SetActionUnseen(SIGBUS, SIG_DFL);
    Burn(0.25);
  } else if (habit == "handles-unseen") {
    profrt::testing::SetActionUnseen(SIGBUS, [](int) { _exit(3); });
    Burn(0.25);
  } else if (habit == "reuses-stderr") {
    close(STDERR_FILENO);
    if (open(getenv("VICTIM_DATA"), O_RDWR | O_CREAT | O_APPEND, 0600) != STDERR_FILENO) exit(4);
  } else if (habit != "plain") {
    errx(2, "no such habit");
  }
}

void Work() {
  std::thread other(Burn, 0.08);
  Burn(0.08);
  other.join();
}

void Lock(std::string_view how) {
  constexpr rlimit kUsualLimit = {8 << 20, 8 << 20};
  if (setrlimit(RLIMIT_MEMLOCK, &kUsualLimit) != 0) exit(77);
  // Unlike setuid, this leaves the profile within reach.
  __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct none[2] = {};
  if (how != "root" && syscall(SYS_capset, &header, none) != 0) err(1, "capset");
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 32 << 10);
  for (int i = 0; i < (how == "threads" ? 20 : 0); ++i) {
    pthread_t thread;
    pthread_create(
        &thread, &small, [](void*) -> void* { return pause(), nullptr; }, nullptr);
  }
  // With no descriptor to be had, /proc is out of reach.
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit no_files = {0, files.rlim_max};
  if (how == "blind") setrlimit(RLIMIT_NOFILE, &no_files);
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) err(1, "mlockall");
  setrlimit(RLIMIT_NOFILE, &files);
  const auto start = reinterpret_cast<int (*)(const char*)>(dlsym(RTLD_DEFAULT, "profrt_start"));
  if (how == "later" && start(getenv("VICTIM_DATA")) != 0) errx(1, "cannot start");
  printf("%f ", Burn(0.2));
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmLck:";) {
  }
  int kib = 0;
  status >> kib;
  printf("%d\n", kib);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "crash") {
    Burn(0.1);
    Crash(reinterpret_cast<char*>(0x1234));
  }
  if (argc == 2) return printf("%zu\n", StackUsedBelow(argv)), 0;
  if (std::string_view(argv[1]) == "lock") return Lock(argv[2]), 0;
  TakeUp(argv[1]);
  Burn(0.02);
  for (int i = 0; i < 2; ++i) {
    if (fork() == 0) Work(), exit(0);
  }
  unsetenv("LD_PRELOAD");
  if (system(argv[2]) != 0) errx(1, "the command failed");
  Work();
  if (fork() == 0) Work(), exit(0);
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) errx(1, "a worker ended with status %d", status);
  }
  puts("done");
}
