// Tells a wait that no signal interrupts, such as one for a disk, from work in the kernel.
//
// Wall mode's signal reaches a thread only when such a wait is over, and the thread then looks like
// one that was busy in a system call. But its CPU clock has stood still. The balance is the time
// that the thread spent off the processor and that no sample has accounted for yet.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_CLOCK_SLEEP_BALANCE_H_
#define PROFRT_RUNTIME_CLOCK_SLEEP_BALANCE_H_

#include <algorithm>
#include <cstdint>

namespace profrt {

class SleepBalance {
 public:
  struct Usage {
    int64_t now_ns;
    int64_t cpu_ns;
    int64_t sleeps;  // Voluntary context switches.
  };

  void Start(const Usage& usage) { *this = {}, last_ = usage; }

  // For a sample that found the thread waiting, for an event or for a processor.
  void Explain(int64_t nanoseconds) { balance_ns_ -= nanoseconds; }

  // How many of `samples`, each `interval_ns` long, that came late out of the kernel were asleep.
  // With no samples it only keeps the balance fresh.
  int64_t Take(const Usage& usage, int64_t samples, int64_t interval_ns) {
    // Samples explain other waits only on average. Some credit keeps that noise from hiding these,
    // and a bound keeps it from adding up.
    constexpr int64_t kCredit = 2;
    constexpr int64_t kBound = 8;
    balance_ns_ += (usage.now_ns - last_.now_ns) - (usage.cpu_ns - last_.cpu_ns);
    const bool has_slept = usage.sleeps != last_.sleeps;
    last_ = usage;
    const int64_t asleep =
        has_slept ? std::clamp<int64_t>(balance_ns_ / interval_ns + kCredit, 0, samples) : 0;
    balance_ns_ -= asleep * interval_ns;
    // With no sleep, the thread has been waiting for a processor.
    balance_ns_ = std::clamp(balance_ns_, -kBound * interval_ns, kBound * interval_ns);
    if (!has_slept) balance_ns_ = std::min<int64_t>(balance_ns_, 0);
    return asleep;
  }

 private:
  Usage last_ = {};
  int64_t balance_ns_ = 0;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_SLEEP_BALANCE_H_
