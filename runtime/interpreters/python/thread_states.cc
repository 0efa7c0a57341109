#include "runtime/interpreters/python/thread_states.h"

#include <algorithm>

#include "runtime/base/guard.h"
#include "runtime/interpreters/python/frames.h"

namespace profrt::interpreters::python {
namespace {

constexpr size_t kMaxSteps = 1 << 16;

// What the last search found. It may have been freed since.
constinit thread_local uintptr_t last_state = 0;

bool IsListed(const Runtime& runtime, uintptr_t interpreter, uintptr_t state) {
  const uintptr_t previous = Load(state, runtime.layout.thread_previous);
  if (previous == 0) return runtime.first_thread(interpreter) == state;
  return IsPlausiblePointer(previous) && Load(previous, runtime.layout.thread_next) == state;
}

[[gnu::hot]] bool IsExecutedBy(const Layout& layout, uintptr_t state, const SampledThread& thread) {
  // Before 3.13, any thread may borrow the state that a subinterpreter was created with.
  if (layout.thread_call != 0 && thread.stack.Contains(thread.native_frames.front().sp))
    return thread.stack.Contains(InnermostCall(layout, state));
  return Load<pthread_t>(state, layout.thread_id) == thread.id && IsExecuting(layout, state);
}

// Another thread may free a state at any moment, so the caller holds a guard for this alone.
void Search(const Runtime& runtime, const SampledThread& thread, std::span<uintptr_t> states,
            size_t& count) {
  size_t steps = 0;
  for (uintptr_t interpreter = runtime.first_interpreter();
       IsPlausiblePointer(interpreter) && ++steps < kMaxSteps;
       interpreter = runtime.next_interpreter(interpreter)) {
    for (uintptr_t state = runtime.first_thread(interpreter);
         IsPlausiblePointer(state) && ++steps < kMaxSteps && count < states.size();
         state = Load(state, runtime.layout.thread_next)) {
      if (IsExecutedBy(runtime.layout, state, thread) &&
          std::ranges::count(states.first(count), state) == 0) {
        states[count++] = state;
      }
    }
  }
}

}  // namespace

[[gnu::hot]] std::span<uintptr_t> FindThreadStates(const Runtime& runtime,
                                                   const SampledThread& thread,
                                                   std::span<uintptr_t> states) {
  const uintptr_t interpreter = runtime.first_interpreter();
  if (interpreter == 0) return {};
  size_t count = 0;
  static_cast<void>(Guarded([&]() __attribute__((hot)) {
    const uintptr_t state = last_state;
    if (state != 0 && runtime.next_interpreter(interpreter) == 0 &&
        IsExecutedBy(runtime.layout, state, thread) && IsListed(runtime, interpreter, state)) {
      states[count++] = state;
    }
  }));
  if (count != 0) [[likely]]
    return states.first(count);

  static_cast<void>(Guarded([&] { Search(runtime, thread, states, count); }));
  const std::span<uintptr_t> found = states.first(count);
  for (auto next = found.begin(); found.end() - next > 1; ++next) {
    std::iter_swap(next, std::ranges::min_element(next, found.end(), {}, [&](uintptr_t state) {
                     return InnermostCall(runtime.layout, state);
                   }));
  }
  last_state = found.empty() ? 0 : found.front();
  return found;
}

}  // namespace profrt::interpreters::python
