#include "runtime/sample/sampler.h"

#include <algorithm>
#include <array>

#include "runtime/base/guard.h"
#include "runtime/base/placement.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/sample/capture.h"
#include "runtime/sample/sample_state.h"
#include "runtime/sample/title.h"
#include "runtime/store/timeline.h"

namespace profrt {
namespace {

// The run token of the file whose process count includes this one.
PROFRT_CHILD_PAGE constinit std::atomic<uint64_t> process_counted_in = 0;

void CountFirstSample(const Store& store, SampleState& state) {
  state.counted_in = store.run_token();
  ++Shared(store.header().threads);
  if (process_counted_in.exchange(store.run_token()) != store.run_token()) {
    ++Shared(store.header().processes);
  }
}

}  // namespace

[[gnu::hot]] SamplePlace RecordSample(const Session& session, Thread& thread,
                                      const ucontext_t& context, int64_t nanoseconds,
                                      format::FixedString state, Origin origin) {
  const Store& store = session.store;
  // Wall mode takes the pause out of a wait itself, since the rest of that wait still counts.
  if (session.counts_cpu_time && store.IsPaused()) [[unlikely]]
    return {};
  cpu_reporter.NoteSampled(store, nanoseconds, thread_registry.size());
  return RecordValues(session, thread, context, ValuesOfTime(store, nanoseconds), state, origin);
}

[[gnu::hot]] SamplePlace RecordValues(const Session& session, Thread& thread,
                                      const ucontext_t& context, format::Counters values,
                                      format::FixedString state, Origin origin) {
  const Store& store = session.store;
  SampleState& own = SampleState::Of(thread);
  const SamplePredicate predicate = session.predicate;
  if (predicate.accepts != nullptr &&
      Unguarded([&] { return predicate.accepts(predicate.arg); }) == 0) {
    return {};
  }
  if (own.counted_in != store.run_token() && values.amount != 0) [[unlikely]]
    CountFirstSample(store, own);

  const Generation generation = store.Current();
  Capture capture(session, generation, context);
  PrefetchTitle();
  generation.PrefetchRoom();
  PrefetchTimeline(store);
  PrefetchTimeOfDay();
  own.last_depth = 0;
  own.samples.store(own.samples.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  // Another thread that copies the last stack must see that count before any frame of the next.
  std::atomic_thread_fence(std::memory_order_release);
  SamplePlace place;
  static_cast<void>(Guarded([&]() __attribute__((hot)) {
    const std::span<uint32_t> ids = PagesOf(thread.slot).last_stack;
    std::span<uint32_t> stack = capture.Stack(thread, ids);
    const SampleLabels labels(generation, thread, state, origin);
    const auto coarsen = [&] { return stack = capture.CoarserStack(thread, ids, stack); };
    place = Commit(store, generation, stack, labels, coarsen, values, capture.lost());
    own.last_state = state;
    own.last_salt = generation.salt();
    Shared(own.last_depth).store(stack.size(), std::memory_order_release);
  }));
  return place;
}

PROFRT_FORK_PATH void ResetSamples(Thread& thread) {
  SampleState& own = SampleState::Of(thread);
  own.samples.store(0, std::memory_order_relaxed);
  own.counted_in = 0;
  own.samples_until_name = 0;
}

PROFRT_FORK_PATH void ResetSamplesInChild(void*) {
  process_counted_in.store(0, std::memory_order_relaxed);
  ResetVdsoClockInChild();
}

[[gnu::hot]] uint32_t SampleCount(Thread& thread) { return SampleState::Of(thread).samples; }

PROFRT_FORK_PATH bool HasSampledProcess(const Session& session) {
  return process_counted_in == session.store.run_token();
}

PROFRT_FORK_PATH void ForgetLastStack(Thread& thread) { SampleState::Of(thread).last_depth = 0; }

PROFRT_FORK_PATH bool HasLastStack(Thread& thread) {
  return SampleState::Of(thread).last_depth != 0;
}

bool IsLastStackInFile(const Session& session, Thread& thread) {
  return HasLastStack(thread) &&
         SampleState::Of(thread).last_salt == session.store.Current().salt();
}

bool ImputeToLastStack(const Session& session, Thread& thread, format::Counters values,
                       Origin origin) {
  SampleState& own = SampleState::Of(thread);
  const Generation generation = session.store.Current();
  // The thread may be taking its next sample meanwhile.
  const uint32_t samples = own.samples;
  decltype(ThreadPages::last_stack) ids;
  const std::span<uint32_t> stack = std::span(ids).first(Shared(own.last_depth));
  std::copy_n(PagesOf(thread.slot).last_stack.begin(), stack.size(), stack.begin());
  const auto state = static_cast<format::FixedString>(own.last_state);
  std::atomic_thread_fence(std::memory_order_acquire);
  if (stack.empty() || own.last_salt != generation.salt() || own.samples != samples) return false;
  const SampleLabels labels(generation, thread, state, origin);
  const auto keep_stack = [&] { return stack; };
  Commit(session.store, generation, stack, labels, keep_stack, values);
  return true;
}

void AddOverdueTime(const Session& session, Thread& thread, SamplePlace place,
                    int64_t nanoseconds) {
  if (place.salt != 0 &&
      ImputeToLastStack(session, thread, ValuesOfTime(session.store, nanoseconds),
                        Origin::kOverdue)) {
    cpu_reporter.NoteSampled(session.store, nanoseconds, thread_registry.size());
  }
}

}  // namespace profrt
