#include "hooks/callbacks.h"

#include <array>
#include <atomic>
#include <utility>

#include "hooks/signal.h"
#include "runtime/base/placement.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/thread.h"

namespace profrt::hooks {
namespace {

using Callback = void (*)(sigval);

struct Target {
  std::atomic<Callback> callback;
  std::atomic<const sandbox::Filter*> filters;
};
constexpr size_t kStubCount = 64;
PROFRT_LARGE constinit std::array<Target, kStubCount> targets = {};

[[gnu::noinline]] void Notify(sigval value, const Target& target) {
  sandbox::AdoptThreadFilters(target.filters);
  EnterCurrentThread();
  target.callback.load()(value);
}

template <size_t... kIndex>
constexpr std::array<Callback, kStubCount> MakeStubs(std::index_sequence<kIndex...>) {
  return {[](sigval value) { Notify(value, targets[kIndex]); }...};
}
constexpr std::array<Callback, kStubCount> kStubs =
    MakeStubs(std::make_index_sequence<kStubCount>());

}  // namespace

void RedirectCallback(sigevent& event) {
  if (event.sigev_notify != SIGEV_THREAD || event.sigev_notify_function == nullptr) return;
  EnsureSetUp();
  // Such threads start with every signal blocked.
  UseSignals(~uint64_t{0});
  for (size_t i = 0; i < kStubCount && event.sigev_notify_function != kStubs[i]; ++i) {
    Callback taken = nullptr;
    if (targets[i].callback.compare_exchange_strong(taken, event.sigev_notify_function) ||
        taken == event.sigev_notify_function) {
      targets[i].filters = sandbox::ThreadFilters();
      event.sigev_notify_function = kStubs[i];
      return;
    }
  }
}

}  // namespace profrt::hooks
