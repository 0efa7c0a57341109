// Makes threads that no hook sees.
//
//   unseen_host SCENARIO [LIBRARY]

#include <aio.h>
#include <dlfcn.h>
#include <linux/io_uring.h>
#include <netdb.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <csignal>

#include "testing/plugins/scenario.h"

PROFRT_DEFINE_BURNER(Burn)
PROFRT_DEFINE_BURNER(BeSampled)

namespace profrt::testing {
namespace {

const char* library = nullptr;

// Asking for a version passes over profrt's hook, which has none.
pthread_t StartUnseen(void* (*body)(void*), const pthread_attr_t* attributes = nullptr) {
  const auto create = reinterpret_cast<decltype(&pthread_create)>(
      dlvsym(RTLD_NEXT, "pthread_create", "GLIBC_2.34"));
  pthread_t thread;
  CHECK(create(&thread, attributes, body, nullptr) == 0);
  return thread;
}

void BeSampledUntilTimersAre(int count) {
  for (int i = 0; CountTimers() != count; ++i) {
    CHECK(i < 300);
    BeSampled(0.01);
  }
}

std::atomic<bool> may_go_on = false;

void* AwaitLeave(void*) {
  while (!may_go_on) CHECK(usleep(1000) == 0);
  return nullptr;
}

// It has the smallest stack there is, and sees no alternate one.
void Unseen() {
  pthread_attr_t tiny;
  pthread_attr_init(&tiny);
  CHECK(pthread_attr_setstacksize(&tiny, PTHREAD_STACK_MIN) == 0);
  static double burned = 0;
  const auto body = [](void*) -> void* {
    AwaitLeave(nullptr);
    burned = Burn(0.2);
    stack_t stack;
    CHECK(sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    return nullptr;
  };
  const int lowest_descriptor = dup(0);
  close(lowest_descriptor);
  const pthread_t thread = StartUnseen(body, &tiny);
  BeSampledUntilTimersAre(2);
  may_go_on = true;
  CHECK(pthread_join(thread, nullptr) == 0 && CountTimers() == 1);
  CHECK(dup(0) == lowest_descriptor);
  dprintf(STDOUT_FILENO, "%f\n", burned);
}

// They end before their first sample, so with no word to anyone.
void IdleUnseen() {
  pthread_t threads[8];
  for (pthread_t& thread : threads) thread = StartUnseen(AwaitLeave);
  BeSampledUntilTimersAre(9);
  may_go_on = true;
  for (const pthread_t thread : threads) CHECK(pthread_join(thread, nullptr) == 0);
  BeSampledUntilTimersAre(1);
}

// Hooked threads on their way in and out must not be adopted as well.
void UnseenAmidChurn() {
  const pthread_t unseen = StartUnseen(AwaitLeave);
  for (int i = 0; i < 300; ++i) {
    RunAndJoin([](void*) -> void* {
      BeSampled(0.0005);
      CHECK(CountTimers() <= 3);
      return nullptr;
    });
  }
  BeSampledUntilTimersAre(2);
  may_go_on = true;
  CHECK(pthread_join(unseen, nullptr) == 0);
}

// Prints the time of all other threads, while this one only waits.
void AioWorker() {
  static char buffer[8 << 20];
  aiocb request = {};
  request.aio_fildes = open("/dev/urandom", O_RDONLY);
  request.aio_buf = buffer;
  request.aio_nbytes = sizeof buffer;
  request.aio_sigevent.sigev_notify = SIGEV_NONE;
  const aiocb* const list[] = {&request};
  const auto others = [] { return ClockSeconds(CLOCK_PROCESS_CPUTIME_ID) - ThreadCpuSeconds(); };
  while (others() < 0.2) {
    CHECK(aio_read(&request) == 0 && CountTimers() == 2);
    CHECK(aio_suspend(list, 1, nullptr) == 0 && aio_return(&request) > 0);
  }
  dprintf(STDOUT_FILENO, "%f\n", others());
}

void LookupWorker() {
  static addrinfo hints = {};
  hints.ai_flags = AI_NUMERICHOST;
  static gaicb request = {};
  request.ar_name = "127.0.0.1";
  request.ar_request = &hints;
  gaicb* list[] = {&request};
  CHECK(getaddrinfo_a(GAI_NOWAIT, list, 1, nullptr) == 0 && CountTimers() == 2);
}

// Once an unseen thread has a timer, all others have been looked at.
void ExpectOthersLeftAlone() {
  StartUnseen(AwaitLeave);
  BeSampledUntilTimersAre(2);
  BeSampled(0.05);
  CHECK(CountTimers() == 2);
}

// A signal would find neither a thread block nor room on the stack.
void BareClone() {
  alignas(16) static char stack[256];
  const auto spin = [](void*) -> int {
    for (;;) asm volatile("");
  };
  constexpr int kFlags = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_FILES | CLONE_SETTLS;
  CHECK(clone(spin, stack + sizeof stack, kFlags, nullptr, nullptr, nullptr, nullptr) > 0);
  if (library != nullptr) CHECK(dlopen(library, RTLD_NOW) != nullptr);
  ExpectOthersLeftAlone();
}

void KernelWorker() {
  io_uring_params parameters = {};
  parameters.flags = IORING_SETUP_SQPOLL;
  if (syscall(SYS_io_uring_setup, 1, &parameters) < 0) {
    dprintf(STDOUT_FILENO, "no io_uring\n");
    return;
  }
  LookupWorker();
}

// pthread_create is bound before the library is there.
void LoadedLate() {
  RunAndJoin([](void*) -> void* { return nullptr; });
  CHECK(dlopen(library, RTLD_NOW) != nullptr);
  RunAndJoin(BurnInThread);
  const auto sleeper = [](void*) -> void* {
    for (;;) pause();
  };
  pthread_t thread;
  CHECK(pthread_create(&thread, nullptr, sleeper, nullptr) == 0);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, nullptr) == 0);
  BurnAndTell();
  CHECK(CountTimers() == 1);
}

// The library then finds its own hooks first, as it does when such a plugin is linked with it.
void LoadedDeepBound() {
  CHECK(environ != nullptr);
  void* const handle = dlopen(library, RTLD_NOW | RTLD_DEEPBIND);
  CHECK(handle != nullptr);
  RunAndJoin(BurnInThread,
             reinterpret_cast<decltype(&pthread_create)>(dlsym(handle, "pthread_create")));
}

void LoadedInNamespace() {
  CHECK(dlmopen(LM_ID_NEWLM, library, RTLD_NOW) != nullptr);
  BurnAndTell();
  CHECK(CountTimers() == 1);
}

}  // namespace
}  // namespace profrt::testing

int main(int argc, char** argv) {
  using namespace profrt::testing;  // NOLINT(google-build-using-namespace)
  CHECK(argc >= 2);
  library = argv[2];
  RunNamed(argv[1], {{"unseen", Unseen},
                     {"unseen_in_child", [] { InChild(Unseen); }},
                     {"idle", IdleUnseen},
                     {"churn", UnseenAmidChurn},
                     {"aio", AioWorker},
                     {"lookup", LookupWorker},
                     {"bare_clone", BareClone},
                     {"io_uring", KernelWorker},
                     {"late", LoadedLate},
                     {"late_deep", LoadedDeepBound},
                     {"in_namespace", LoadedInNamespace}});
}
