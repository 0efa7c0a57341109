#include "runtime/sources/sampling_timer.h"

#include <algorithm>

#include "runtime/base/placement.h"
#include "runtime/session/file_use.h"
#include "runtime/signals/host_signals.h"
#include "runtime/sources/hooked_call.h"

namespace profrt {
namespace {

PROFRT_CHILD_PAGE constinit std::atomic<bool> are_forbidden = false;

}  // namespace

PROFRT_FORK_PATH TimerSetting WantedTimer(Thread& thread, TimerSetting::Clock clock) {
  const SessionUse session;
  if (!session || are_forbidden) return {};
  const int64_t period_ns =
      session->counts_cpu_time ? session->cpu_timer_period_ns() : session->tick_ns;
  return {signals::SamplingSignal(),
          clock,
          SamplingTimer::Of(thread).Slowed(period_ns),
          session->tick_ns,
          kTimerCookie << 32 | thread.slot,
          thread_registry.size()};
}

void SamplingTimer::ForbidAll() { are_forbidden = true; }
bool SamplingTimer::AreForbidden() { return are_forbidden; }

PROFRT_FORK_PATH void SamplingTimer::Reset(pid_t tid) {
  timer_.Reset(tid);
  set_paused(false);
  is_refused_.store(false, std::memory_order_relaxed);
}

PROFRT_FORK_PATH void SamplingTimer::Arm(Thread& thread, TimerSetting::Clock clock) {
  if (!IsProfiling()) {
    is_refused_.store(false, std::memory_order_relaxed);
    set_paused(false);
  }
  if (are_forbidden) CountRefusal(format::kSandboxRefused, EPERM);
  const int error = timer_.Match([&] { return WantedTimer(thread, clock); });
  // An adopted thread may have ended unseen.
  if (error != 0 && (error != EINVAL || !HasEnded(thread.tid)))
    CountRefusal(format::kTimerRefused, error);
}

PROFRT_FORK_PATH int64_t SamplingTimer::Slowed(int64_t period_ns) const {
  return is_paused() ? std::max(period_ns, kPausedPeriodNs) : period_ns;
}

bool SamplingTimer::IsPausedLookDue(int64_t now_ns) {
  constexpr uint32_t kBetweenLooksMs = 100;
  constexpr int kMaxCalls = 63;
  const auto now_ms = static_cast<uint32_t>(now_ns / 1'000'000);
  const bool is_due = now_ms - last_look_ms_ >= kBetweenLooksMs;
  if (is_due) last_look_ms_ = now_ms;
  // A busy thread reads the clock at few of its calls.
  paused_calls_ = is_due ? 0 : std::min(2 * paused_calls_ + 1, kMaxCalls);
  calls_until_watched = paused_calls_;
  return is_due;
}

bool SamplingTimer::Surrender() {
  if (!timer_.Surrender()) return false;
  CountRefusal(format::kTimerRefused, EAGAIN);
  return true;
}

PROFRT_FORK_PATH std::optional<format::Refusal> SamplingTimer::refusal() const {
  if (!is_refused_) return std::nullopt;
  return are_forbidden ? format::kSandboxRefused : format::kTimerRefused;
}

void SamplingTimer::CountRefusal(format::Refusal refusal, int error) {
  WithFile([&](const Session& session) {
    if (!is_refused_.exchange(true)) session.store.CountRefusal(refusal, error);
  });
}

}  // namespace profrt
