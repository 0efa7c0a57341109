// Hosts that live close to a resource limit which the profiler shares.

#include <sched.h>
#include <sys/resource.h>

#include <mutex>
#include <vector>

#include "testing/hosts/harness.h"

namespace profrt::hosts {
namespace {

// Its limits are then its own, and so is its count of queued signals.
void BecomeUnusedUser() {
  if (setuid(40'000 + getpid() % 10'000) != 0) Skip("cannot change user");
  DieWithParent();
}

template <typename Body>
void AmongThreads(int count, Body body) {
  static std::atomic<int> started;
  static std::atomic<bool> is_over;
  std::vector<std::thread> threads(count);
  for (std::thread& thread : threads) {
    thread = std::thread([] { ++started, Await([] { return +is_over; }); });
  }
  Await([=] { return started == count; });
  body();
  is_over = true;
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

// Memory is locked again and again while other threads are sampled, start and fork.
CASE(locks_memory_at_any_moment) {
  static std::atomic<bool> is_over;
  std::thread other([] {
    while (!is_over) InThread([] { Spin(0.001); }), InChild([] { Spin(0.005); });
  });
  Churn(0.1, [] {
    if (mlockall(MCL_CURRENT | MCL_ONFAULT) != 0) Skip("cannot lock memory");
  });
  is_over = true;
  other.join();
  Burn(0.2);
}

// With more threads than it may have timers, the host still gets every one that its limit allows.
CASE(few_queued_signals) {
  constexpr int kLimit = 16;
  if (getenv("LD_PRELOAD") != nullptr) ExpectRefusal(format::kTimerRefused);
  InChild([] {
    BecomeUnusedUser();
    SetLimit(RLIMIT_SIGPENDING, kLimit);
    BlockAll();
    AmongThreads(2 * kLimit, [] {
      // No hook sees this one.
      for (int i = 0; i < kLimit / 4; ++i) CHECK(raise(SIGRTMIN) == 0);
      for (int i = 0; i < kLimit / 4; ++i) {
        sigevent event = {};
        event.sigev_notify = SIGEV_NONE;
        timer_t timer;
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        CHECK(sigqueue(getpid(), SIGRTMIN, {}) == 0);
      }
      CHECK(sigqueue(getpid(), SIGRTMIN, {}) == -1 && errno == EAGAIN);
    });
  });
  Burn(0.2);
}

// The limit is lowered when the threads have their timers already.
CASE(few_queued_signals_later) {
  if (getenv("LD_PRELOAD") != nullptr) ExpectRefusal(format::kTimerRefused);
  InChild([] {
    BecomeUnusedUser();
    BlockAll();
    AmongThreads(20, [] {
      SetLimit(RLIMIT_SIGPENDING, 16);
      for (int i = 0; i < 8; ++i) CHECK(raise(SIGRTMIN) == 0);
    });
  });
  Burn(0.2);
}

// In wall mode a thread that has long been waiting has a second timer.
CASE(few_queued_signals_idle) {
  if (getenv("LD_PRELOAD") != nullptr) ExpectRefusal(format::kTimerRefused);
  InChild([] {
    BecomeUnusedUser();
    BlockAll();
    static std::mutex gate;
    std::vector<std::jthread> threads(20);
    const std::lock_guard closed(gate);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] { const std::lock_guard passing(gate); });
    }
    usleep(300'000);
    SetLimit(RLIMIT_SIGPENDING, 16);
    for (int i = 0; i < 16; ++i) CHECK(sigqueue(getpid(), SIGRTMIN, {}) == 0);
  });
  Burn(0.2);
}

// The threads wait for the processor, with signals of their timers still queued.
CASE(few_queued_signals_crowded) {
  constexpr int kLimit = 16;
  if (getenv("LD_PRELOAD") != nullptr) ExpectRefusal(format::kTimerRefused);
  for (int round = 0; round < 5; ++round) {
    InChild([] {
      BecomeUnusedUser();
      BlockAll();
      cpu_set_t one = {};
      CPU_SET(sched_getcpu(), &one);
      const sched_param none = {};
      CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
      if (sched_setscheduler(0, SCHED_BATCH, &none) != 0) Skip("cannot change the scheduling");
      AmongThreads(2 * kLimit, [] {
        Spin(0.005);
        SetLimit(RLIMIT_SIGPENDING, kLimit);
        for (int i = 0; i < kLimit / 2; ++i) CHECK(raise(SIGRTMIN) == 0);
        Spin(0.005);
        for (int i = 0; i < kLimit / 2; ++i) CHECK(sigqueue(getpid(), SIGRTMIN, {}) == 0);
      });
    });
  }
  Burn(0.2);
}

}  // namespace profrt::hosts
