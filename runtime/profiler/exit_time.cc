#include "runtime/profiler/exit_time.h"

#include "runtime/base/hash.h"
#include "runtime/profiler/remainder.h"
#include "runtime/profiler/sampler.h"
#include "runtime/signals/stacks.h"
#include "runtime/unwind/registers_x86_64.h"

namespace profrt {
namespace {

// An entry is a sample's id, below a check that it is this process's and of this generation.
uint64_t Entry(pid_t pid, SamplePlace place) { return Mix(place.salt, pid) << 32 | place.id; }

std::atomic_ref<uint64_t> EntryOf(const Store& store, pid_t pid) {
  return Shared(store.exits()[pid % store.exits().size()]);
}

}  // namespace

void LeaveExitStack(const Session& session, ExitCall call) {
  Thread* const thread = current_thread;
  if (call.function == nullptr || thread == nullptr || session.is_wall() || !process.is_hooked ||
      process.counted_in != session.store.run_token()) {
    return;
  }
  signals::RunOnOurStack([&] {
    const ucontext_t context =
        ContextAtEntry(reinterpret_cast<uintptr_t>(call.function), call.frame);
    const SamplePlace place = RecordSample(session, *thread, context, 0, format::kEmptyText);
    EntryOf(session.store, process.pid) = Entry(process.pid, place);
  });
}

void CountExitTime(const Session& session, pid_t child, int64_t nanoseconds) {
  const uint64_t entry = EntryOf(session.store, child);
  if (entry == 0) return;
  const SamplePlace place = {session.store.Current().salt(), static_cast<uint32_t>(entry)};
  if (entry != Entry(child, place)) return;
  EntryOf(session.store, child) = 0;
  const int64_t rounded_ns = RoundAtRandom(nanoseconds, session.store.period_ns());
  if (rounded_ns > 0) static_cast<void>(RepeatSample(session, place, rounded_ns));
}

}  // namespace profrt
