// The one way to touch the mapped profile, which may be truncated or overwritten, or lose its disk,
// at any instant. The work that meets that is abandoned, and the session ends in this process with
// one line on standard error. The host runs on.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SESSION_FILE_USE_H_
#define PROFRT_RUNTIME_SESSION_FILE_USE_H_

#include <string_view>

#include "runtime/base/guard.h"
#include "runtime/session/hooking.h"
#include "runtime/session/session.h"
#include "runtime/signals/faults.h"
#include "runtime/signals/stacks.h"

namespace profrt {

inline constexpr std::string_view kFileTrouble =
    "it was truncated or overwritten, or its disk has failed or is full";

// Notes the session's file, and what standard error is, for that line. Not for a handler.
void ExpectFileTrouble(std::string_view path);

// Whatever has that number from now on may be the host's data.
void NoteStandardErrorClosed();

// Ends the session without waiting. The caller holds a SessionUse.
void AbandonSession(std::string_view cause);

// Sees that faults still reach us first, or else ends the session and returns false.
bool KeepGuardInPlace();

// Runs `work` under the guard. False if the file failed it. The caller holds a FaultWindow.
template <typename Work>
[[nodiscard]] bool FileSurvives(const Store& store, const Work& work) {
  guard_state.fault_address = 0;
  static_cast<void>(Guarded(work));
  return !store.Contains(guard_state.fault_address);
}

// Calls `work(session)` if profiling is on. The caller holds a FaultWindow that is safe.
template <typename Work>
[[gnu::always_inline]] inline void UseFile(const Work& work) {
  const SessionUse session;
  if (!session || (MayMissCalls() && !KeepGuardInPlace())) return;
  if (!FileSurvives(session->store, [&] { work(*session); })) [[unlikely]]
    AbandonSession(kFileTrouble);
}

// The same with a window of its own.
template <typename Work>
void WithFile(const Work& work) {
  if (!IsProfiling()) return;
  if (const signals::FaultWindow window; window.is_safe()) UseFile(work);
}

// The same for work that records a sample, which needs more stack than the host may have left.
template <typename Work>
void WithFileOnOurStack(const Work& work) {
  if (!IsProfiling()) return;
  // The window also sees that no handler of the host's finds itself on that stack.
  if (const signals::FaultWindow window; window.is_safe())
    signals::RunOnOurStack([&] { UseFile(work); });
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SESSION_FILE_USE_H_
