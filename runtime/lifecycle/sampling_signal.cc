#include "runtime/lifecycle/sampling_signal.h"

#include <optional>

#include "runtime/lifecycle/thread.h"
#include "runtime/lifecycle/unseen_threads.h"
#include "runtime/sample/sampler.h"
#include "runtime/session/file_use.h"
#include "runtime/signals/host_signals.h"
#include "runtime/sources/sampling_timer.h"
#include "runtime/sources/sources.h"

namespace profrt {
namespace {

[[gnu::hot]] void Sample(const EventSource& source, Thread& thread, const siginfo_t& info,
                         const ucontext_t& context) {
  UseFile([&](const Session& session) {
    // Inline assembly may replace the handler of a fault, but few programs have any such.
    if (SampleCount(thread) % kSamplesPerCheck == 0 && !KeepGuardInPlace()) return;
    SampleOrStayPaused(source, session, thread, info, context);
    LookForUnseenThreads();
  });
}

}  // namespace

[[gnu::hot]] bool TakeSignal(int signo, const siginfo_t& info, ucontext_t& context) {
  Thread* thread = current_thread;
  if (thread == nullptr) [[unlikely]] {
    const std::optional<uint32_t> slot = SlotOfTimer(info);
    if (!slot) return false;
    thread = BindAdoptedThread(*slot, context);
    if (thread == nullptr) return true;
  }
  const EventSource* const source = ClaimingSource(*thread, signo, info);
  if (source == nullptr) return false;
  // One that was on its way when we left that signal to the host may have come under the host's
  // action. A window stays open to samples where a sandbox forbids blocking them.
  if (signo != signals::SamplingSignal() || signals::FaultWindow::IsOpen()) return true;

  SessionHolder::session().Prefetch();
  const signals::FaultWindow window(context);
  source->HideSignal(*thread, context);
  if (!window.is_safe()) return true;
  const auto sample = [&] { Sample(*source, *thread, info, context); };
  signals::IsOnOurStack() ? sample() : signals::RunOnOurStack(sample);
  return true;
}

}  // namespace profrt
