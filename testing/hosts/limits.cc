// Hosts that live close to a resource limit which the profiler shares.

#include <sys/resource.h>

#include <fstream>
#include <vector>

#include "testing/hosts/harness.h"

namespace profrt::hosts {
namespace {

// In bytes.
int64_t StatusField(const std::string& key) {
  std::ifstream status("/proc/self/status");
  int64_t kib = 0;
  for (std::string word; status >> word && word != key;) {
  }
  CHECK(status >> kib);
  return kib << 10;
}

// Of the profile and the cache, which are shared and writable.
int64_t SharedBytes() {
  std::ifstream maps("/proc/self/maps");
  int64_t total = 0;
  for (std::string line; std::getline(maps, line);) {
    uint64_t begin = 0, end = 0;
    CHECK(sscanf(line.c_str(), "%lx-%lx", &begin, &end) == 2);
    if (line.find(" rw-s ") != line.npos) total += static_cast<int64_t>(end - begin);
  }
  return total;
}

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

// The limit has room for what the host has mapped, and none for the profile. Then as root, where
// the call succeeds anyway, the profile is not locked.
CASE(locks_memory) {
  for (const bool is_limited : {true, false}) {
    InChild([=] {
      const int64_t own = StatusField("VmSize:") - SharedBytes();
      const rlimit limit = {static_cast<rlim_t>(own) + (1 << 20), RLIM_INFINITY};
      if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0) Skip("cannot raise the limit");
      if (is_limited) BecomeUnusedUser();
      Burn(0.05);
      CHECK(is_limited ? mlockall(MCL_CURRENT | MCL_FUTURE) == 0
                       : syscall(SYS_mlockall, MCL_CURRENT | MCL_FUTURE) == 0);
      Burn(0.1), InChild([] { Burn(0.1); });
      CHECK(StatusField("VmLck:") > own / 2 && StatusField("VmLck:") < own + (1 << 20));
    });
  }
}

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
    const rlimit limit = {kLimit, kLimit};
    CHECK(setrlimit(RLIMIT_SIGPENDING, &limit) == 0);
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

}  // namespace profrt::hosts
