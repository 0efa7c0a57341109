// The test program's scenarios for profrt/zygote.h.

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <mutex>
#include <thread>

#include "profrt/profrt.hpp"
#include "testing/api/host.h"
#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(burn_recreated)

namespace profrt::testing {
namespace {

constexpr int kPatience = 30'000;

// A letter for each event, from any thread.
std::mutex events_mutex;
std::string events;
void Log(char event) {
  const std::scoped_lock lock(events_mutex);
  events += event;
}
std::string Events() {
  const std::scoped_lock lock(events_mutex);
  return events;
}

[[noreturn]] void Idle(void* = nullptr) {
  for (;;) {
    profrt_zygote_checkpoint();
    usleep(1000);
  }
}

void InSpawnedChild(const std::function<void()>& body) {
  pid_t child = -1;
  REQUIRE(profrt_zygote_spawn(&child) == 0);
  if (child != 0) return AwaitSuccess(child);
  body();
  _exit(0);
}

// By the kernel's count.
size_t ThreadCount() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "Threads:";) {
  }
  size_t count = 0;
  status >> count;
  return count;
}

std::string ThreadName() {
  std::array<char, 16> name = {};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

struct Worker {
  void Run() {
    Log('e');
    if (tid == 0) {
      tid = gettid();
      pthread_setname_np(pthread_self(), name.c_str());
      profrt_set_label("worker", name.c_str());
      profrt_set_label("spawner", nullptr);
      sigset_t mask;
      sigemptyset(&mask);
      sigaddset(&mask, blocked_signal);
      pthread_sigmask(SIG_BLOCK, &mask, nullptr);
    }
    // In each child this is a repeat.
    REQUIRE(AddThreadConstructor([this] { Construct(); }) == 0);
    Idle();
  }

  void Construct() {
    Log('<');
    REQUIRE(ThreadName() == name && LabelOf("worker") == name && LabelOf("spawner") == "none");
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    for (const int signo : {SIGHUP, SIGINT, SIGTERM}) {
      REQUIRE((sigismember(&mask, signo) == 1) == (signo == blocked_signal));
    }
    tid = gettid();
    usleep(2000);  // Time for any thread that is not held to show itself.
    Log('>');
  }

  std::string name;
  int blocked_signal;
  std::atomic<pid_t> tid = 0;
};
std::array<Worker, 3> workers = {{{"one", SIGHUP}, {"two", SIGINT}, {"three", SIGTERM}}};
std::atomic<pid_t> signalled = 0;

void CheckGenerations(int remaining) {
  REQUIRE(profrt_zygote_freeze(kPatience) == 0);
  const std::set<pid_t> stale = ListedThreads();
  events.clear();
  for (int sibling = 0; sibling < 2; ++sibling) {
    InSpawnedChild([&] {
      REQUIRE(Events() == "pq<><><>eeef");
      std::set<pid_t> tids = {gettid()};
      for (const Worker& worker : workers) {
        tids.insert(worker.tid);
        REQUIRE(profrt_signal_thread(worker.tid, SIGUSR1) == 0);
        AwaitTrue([&] { return signalled == worker.tid; });
        signalled = 0;
        REQUIRE(tgkill(getpid(), worker.tid, SIGUSR1) == 0);
        AwaitTrue([&] { return signalled == worker.tid; });
      }
      REQUIRE(ListedThreads() == tids && ThreadCount() == 4 && tids.size() == 4);
      for (const pid_t tid : stale) REQUIRE(profrt_signal_thread(tid, SIGUSR1) == ESRCH);
      REQUIRE(profrt_zygote_thaw() == EINVAL);
      if (remaining > 1) CheckGenerations(remaining - 1);
    });
  }
  REQUIRE(profrt_zygote_thaw() == 0);
  REQUIRE(Events().empty() && ListedThreads() == stale);
}

const Scenario kGenerations("generations", [](const Arguments&) {
  signal(SIGUSR1, [](int) { signalled = gettid(); });
  profrt_set_label("spawner", "yes");
  for (int repeat = 0; repeat < 2; ++repeat) {
    REQUIRE(AddFinalConstructor([] {
              // It may wait on the threads, as they run.
              AwaitTrue([] { return Events().find("eee") != std::string::npos; });
              Log('f');
            }) == 0);
    REQUIRE(AddThreadConstructor([] { Log('q'); }) == 0);
    REQUIRE(profrt_add_process_constructor([](void*) { Log(ThreadCount() == 1 ? 'p' : '!'); },
                                           nullptr) == 0);
  }
  for (Worker& worker : workers) REQUIRE(StartZygoteThread([&worker] { worker.Run(); }) == 0);
  // One that has returned does not come back.
  REQUIRE(StartZygoteThread([] { Log('!'); }) == 0);
  REQUIRE(profrt_zygote_freeze(kPatience) == 0 && profrt_zygote_thaw() == 0);
  AwaitTrue([] { return ListedThreads().size() == 4; });
  CheckGenerations(3);
});

const Scenario kRecreatedTime("recreated_time", [](const Arguments&) {
  static const pid_t first = getpid();
  static std::atomic<int> done = 0;
  for (const double seconds : {0.3, 0.5}) {
    REQUIRE(StartZygoteThread([seconds] {
              if (getpid() == first) {
                pthread_setname_np(pthread_self(), "managed");
                profrt_set_label("pool", "warm");
              } else {
                PrintTime(burn_recreated(seconds));
                ++done;
              }
              Idle();
            }) == 0);
  }
  REQUIRE(profrt_zygote_freeze(kPatience) == 0);
  InSpawnedChild([] {
    REQUIRE(profrt_zygote_freeze(kPatience) == 0);
    InSpawnedChild([] { AwaitTrue([] { return done == 4; }); });
  });
});

const Scenario kSpawns("spawns", [](const Arguments& arguments) {
  static std::atomic<int> constructed = 0;
  for (int i = 0; i < 8; ++i) {
    REQUIRE(StartZygoteThread([] {
              AddThreadConstructor([] { ++constructed; });
              Idle();
            }) == 0);
  }
  REQUIRE(profrt_zygote_freeze(kPatience) == 0);
  int round = 0;
  RepeatWithoutLeaks(std::stoi(arguments[0]), [&] {
    InSpawnedChild([] { REQUIRE(constructed == 8 && ListedThreads().size() == 9); });
    if (++round % 10 == 0) REQUIRE(profrt_zygote_thaw() + profrt_zygote_freeze(kPatience) == 0);
  });
});

const Scenario kZygoteBadUse("zygote_bad_use", [](const Arguments&) {
  for (const auto add : {profrt_add_process_constructor, profrt_add_thread_constructor,
                         profrt_add_final_constructor, profrt_zygote_thread}) {
    REQUIRE(add(nullptr, nullptr) == EINVAL);
  }
  pid_t child = -1;
  REQUIRE(profrt_zygote_spawn(&child) == EINVAL && profrt_zygote_thaw() == EINVAL);

  static std::atomic<int> rounds = 0;
  static std::atomic<bool> is_stubborn = true;
  REQUIRE(StartZygoteThread([] {
            REQUIRE(profrt_zygote_freeze(0) == EDEADLK);
            for (;; usleep(1000), ++rounds) profrt_zygote_checkpoint();
          }) == 0);
  REQUIRE(StartZygoteThread([] { AwaitTrue([] { return !is_stubborn; }); }) == 0);
  const auto await_progress = [] { AwaitTrue([seen = rounds + 2] { return rounds > seen; }); };
  await_progress();
  const double start = ClockSeconds(CLOCK_MONOTONIC);
  REQUIRE(profrt_zygote_freeze(50) == ETIMEDOUT && ClockSeconds(CLOCK_MONOTONIC) - start >= 0.05);
  await_progress();
  REQUIRE(profrt_zygote_spawn(&child) == EINVAL);

  is_stubborn = false;
  REQUIRE(profrt_zygote_freeze(-1) == 0);
  const int held_at = rounds;
  REQUIRE(profrt_zygote_freeze(0) == EALREADY && profrt_zygote_thread(Idle, nullptr) == EBUSY);
  REQUIRE(profrt_zygote_spawn(nullptr) == EINVAL);
  profrt_zygote_checkpoint();  // Holds only managed threads.
  // A plain fork's child is not frozen, and has no managed threads.
  InChild([&] { REQUIRE(profrt_zygote_spawn(&child) == EINVAL && profrt_zygote_freeze(0) == 0); });
  usleep(10'000);
  REQUIRE(rounds == held_at && child == -1 && wait(nullptr) == -1);
  REQUIRE(profrt_zygote_thaw() == 0);
  await_progress();

  int error = 0;
  static std::array<char, 2000> identities;
  for (char& identity : identities) error = profrt_add_final_constructor([](void*) {}, &identity);
  REQUIRE(error == ENOSPC);
});

void LeaveRoomForOneThread() {
  constexpr size_t kStackSize = 256 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackSize);
  pthread_setattr_default_np(&attributes);
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit = {pages * getpagesize() + kStackSize * 3 / 2, RLIM_INFINITY};
  REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
}

const Scenario kFailingChild("failing_child", [](const Arguments&) {
  static auto& steps = *static_cast<std::atomic<int>*>(
      mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  static void (*trouble)() = LeaveRoomForOneThread;
  AddProcessConstructor([] { trouble(); });
  AddFinalConstructor([] { ++steps; });
  for (int i = 0; i < 2; ++i) {
    StartZygoteThread([] {
      ++steps;
      AddThreadConstructor([] { ++steps; });
      Idle();
    });
  }
  REQUIRE(profrt_zygote_freeze(kPatience) == 0);
  steps = 0;
  pid_t child = -1;
  REQUIRE(profrt_zygote_spawn(&child) == EAGAIN);
  REQUIRE(child == -1 && steps == 0 && wait(nullptr) == -1);

  trouble = [] { _exit(7); };
  int status = 0;
  REQUIRE(profrt_zygote_spawn(&child) == 0 && wait(&status) == child && WEXITSTATUS(status) == 7);

  trouble = [] {};
  InSpawnedChild([] { AwaitTrue([] { return steps == 5; }); });
});

const Scenario kForkingConstructor("forking_constructor", [](const Arguments&) {
  AddProcessConstructor([] {
    Log('p');
    REQUIRE(events == "p");  // Which also ends a chain of forks.
    InChild([] {});
  });
  InChild([] {});
  REQUIRE(profrt_zygote_freeze(0) == 0);
  InSpawnedChild([] { REQUIRE(events == "p"); });
});

const Scenario kNoConstructors("no_constructors", [](const Arguments&) {
  for (int i = 0; i < 8; ++i) REQUIRE(profrt_zygote_thread(Idle, nullptr) == 0);
  REQUIRE(profrt_zygote_freeze(kPatience) == 0);
  for (int i = 0; i < 20; ++i) InSpawnedChild([] { REQUIRE(ListedThreads().size() == 9); });
});

const Scenario kPlainForks("plain_forks", [](const Arguments&) {
  AddFinalConstructor([] { Log('f'); });
  AddThreadConstructor([] { Log('m'); });
  AddProcessConstructor([] { Log('p'); });
  AddProcessConstructor([text = std::string("q")] { Log(text[0]); });
  REQUIRE(profrt_zygote_thread(Idle, nullptr) == 0);
  static const auto expect = [](const std::string& wanted) {
    REQUIRE(events == wanted && ListedThreads() == std::set<pid_t>{gettid()});
  };
  InChild([] {
    expect("pqmf");
    InChild([] { expect("pqmfpqmf"); });
  });
  std::thread([] {
    AddThreadConstructor([] { Log('t'); });
    InChild([] { expect("pqtf"); });
  }).join();

  std::array<int, 2> ends;
  REQUIRE(pipe(ends.data()) == 0);
  InChild([&] {
    REQUIRE(daemon(1, 1) == 0);
    expect("pqmfpqmf");
    REQUIRE(write(ends[1], "y", 1) == 1);
  });
  close(ends[1]);
  char reply = 0;
  REQUIRE(read(ends[0], &reply, 1) == 1);

  const auto expect_none = [](void*) -> int {
    expect("");
    _exit(0);
  };
  const auto check = [&](pid_t child) { AwaitSuccess(child != 0 ? child : expect_none(nullptr)); };
  check(_Fork());
  check(static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)));
  alignas(16) static std::array<char, 1 << 16> stack;
  check(clone(expect_none, stack.end(), SIGCHLD, nullptr));
  REQUIRE(system("true") == 0 && events.empty());
});

}  // namespace
}  // namespace profrt::testing
