// The POSIX timer that each thread has for its samples, in CPU mode and in wall mode alike.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_SAMPLING_TIMER_H_
#define PROFRT_RUNTIME_SOURCES_SAMPLING_TIMER_H_

#include <atomic>
#include <csignal>
#include <cstdint>
#include <optional>

#include "runtime/clock/thread_timer.h"
#include "runtime/format/layout.h"
#include "runtime/threads/thread.h"

namespace profrt {

// How often a paused thread looks for a resume.
inline constexpr int64_t kPausedPeriodNs = 200'000'000;

// What the session now wants of a timer of the thread's on that clock.
TimerSetting WantedTimer(Thread& thread, TimerSetting::Clock clock);

// The upper half of a timer's si_value. The lower is the thread's slot.
inline constexpr uint64_t kTimerCookie = 0x70726f66;

// The registry's slot of the thread that a timer of ours is for. Empty for any other signal.
inline std::optional<uint32_t> SlotOfTimer(const siginfo_t& info) {
  const auto value = reinterpret_cast<uintptr_t>(info.si_value.sival_ptr);
  if (info.si_code != SI_TIMER || value >> 32 != kTimerCookie) return std::nullopt;
  return static_cast<uint32_t>(value);
}

class SamplingTimer {
 public:
  static SamplingTimer& Of(Thread& thread) { return thread.timer.As<SamplingTimer>(); }

  // For a sandbox that would kill us for taking a sample.
  static void ForbidAll();
  static bool AreForbidden();

  void Reset(pid_t tid);
  // Makes it match WantedTimer(), and notes a refusal in the file.
  void Arm(Thread& thread, TimerSetting::Clock clock);
  // Deletes it for the host's sake, which counts as a refusal. False if there was none.
  bool Surrender();

  // Whether the thread has found the run paused, and has yet to find it resumed.
  bool is_paused() const { return is_paused_.load(std::memory_order_relaxed); }
  void set_paused(bool is_paused) { is_paused_.store(is_paused, std::memory_order_relaxed); }
  // For a paused thread at a watched call: whether to look at the file. It also says which call is
  // watched next.
  bool IsPausedLookDue(int64_t now_ns);
  // `period_ns`, or longer while it is paused.
  int64_t Slowed(int64_t period_ns) const;

  ThreadTimer& timer() { return timer_; }
  // Why the thread is not sampled in this session.
  std::optional<format::Refusal> refusal() const;

 private:
  void CountRefusal(format::Refusal refusal, int error);

  ThreadTimer timer_;
  std::atomic<bool> is_refused_;
  std::atomic<bool> is_paused_;
  uint16_t paused_calls_;  // To forward before the next that is watched.
  uint32_t last_look_ms_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_SAMPLING_TIMER_H_
