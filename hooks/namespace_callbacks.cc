#include "hooks/namespace_callbacks.h"

#include <array>
#include <atomic>

#include "hooks/signal.h"
#include "runtime/profiler/process_life.h"
#include "runtime/profiler/thread_life.h"

namespace profrt::hooks {
namespace {

constinit std::array<std::atomic<uintptr_t>, kCallbackDetours> callbacks = {};
constinit std::array<std::atomic<const sandbox::Filter*>, kCallbackDetours> filters = {};

}  // namespace

void RedirectCallback(sigevent& event, size_t first_detour) {
  const auto callback = reinterpret_cast<uintptr_t>(event.sigev_notify_function);
  if (event.sigev_notify != SIGEV_THREAD || callback == 0) return;
  EnsureCurrent();
  UseSignals(~uint64_t{0});
  for (size_t i = 0; i < kCallbackDetours; ++i) {
    const uintptr_t detour = NumberedDetour(first_detour + i);
    // A request that is used again holds its detour already.
    if (callback == detour) return;
    uintptr_t taken = 0;
    if (!callbacks[i].compare_exchange_strong(taken, callback) && taken != callback) continue;
    filters[i] = sandbox::ThreadFilters();
    event.sigev_notify_function = reinterpret_cast<void (*)(sigval)>(detour);
    return;
  }
}

Detour EnterCallback(size_t index) {
  sandbox::AdoptThreadFilters(filters[index]);
  EnterCurrentThread();
  return Detour::JumpTo(callbacks[index].load());
}

}  // namespace profrt::hooks
