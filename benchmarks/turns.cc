#include "benchmarks/turns.h"

#include <atomic>
#include <chrono>
#include <latch>
#include <thread>
#include <utility>

namespace profrt::benchmarks {
namespace {

// Long enough that few samples meet the caches that another arm has left.
constexpr std::chrono::milliseconds kTurn(50);

class Circle {
 public:
  explicit Circle(int size) : size_(size), arrivals_(size) {}

  int size() const { return size_; }
  std::latch& arrivals() { return arrivals_; }

  // A mutex would go back to whoever has just had it.
  void AwaitTurn() {
    const int ticket = tickets_++;
    for (int now; (now = serving_) != ticket;) serving_.wait(now);
  }
  void EndTurn() {
    ++serving_;
    serving_.notify_all();
  }

 private:
  int size_;
  std::latch arrivals_;
  std::atomic<int> tickets_ = 0;
  std::atomic<int> serving_ = 0;
};

// The caller's, until it has had its turns.
thread_local Circle* own_circle = nullptr;

}  // namespace

void TakeTurns(const std::vector<std::function<void()>>& takers) {
  Circle circle(takers.size());
  std::vector<std::jthread> threads;
  threads.reserve(takers.size());
  for (const std::function<void()>& taker : takers) {
    threads.emplace_back([&] {
      own_circle = &circle;
      taker();
      // It has failed early, and the others must not wait for it.
      if (std::exchange(own_circle, nullptr) != nullptr) circle.arrivals().count_down();
    });
  }
}

int TurnTakers() { return own_circle != nullptr ? own_circle->size() : 1; }

absl::StatusOr<Outcome> RunInTurns(const Command& command, const std::string& directory) {
  Circle* const circle = std::exchange(own_circle, nullptr);
  if (circle == nullptr) return Run(command, directory);
  circle->arrivals().arrive_and_wait();
  circle->AwaitTurn();
  Process process(command, directory);
  while (process.StillRunsAfter(kTurn)) {
    if (!process.Suspend()) continue;
    circle->EndTurn();
    circle->AwaitTurn();
    process.Resume();
  }
  circle->EndTurn();
  return process.Wait();
}

}  // namespace profrt::benchmarks
