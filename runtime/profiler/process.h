// The state of this process and of its threads, which the rest of the profiler shares.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_PROCESS_H_
#define PROFRT_RUNTIME_PROFILER_PROCESS_H_

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "runtime/base/gate.h"
#include "runtime/base/sandbox.h"
#include "runtime/clock/fast_clock.h"
#include "runtime/clock/sleep_balance.h"
#include "runtime/clock/thread_timer.h"
#include "runtime/clock/tick_audit.h"
#include "runtime/profiler/config.h"
#include "runtime/store/ledger.h"
#include "runtime/store/store.h"
#include "runtime/threads/constructors.h"
#include "runtime/threads/labels.h"
#include "runtime/threads/registry.h"
#include "runtime/unwind/memory.h"
#include "runtime/unwind/site_cache.h"

namespace profrt {

// The place in the file that a sample was counted in.
struct SamplePlace {
  uint64_t salt = 0;  // Of its generation.
  uint32_t id = 0;    // 0 for the overflow sample.
  bool operator==(const SamplePlace&) const = default;
};

// A string's id, remembered from one sample to the next.
struct RememberedString {
  uint64_t key = 0;
  uint32_t id = 0;
};

struct HookedCall {
  const void* function = nullptr;  // libc's.
  const void* frame = nullptr;     // Of the hook that stands in for it.
};

// For wall.h. Times are on the monotonic clock.
struct WallState {
  std::atomic<int64_t> counted_until_ns = 0;  // A time at which the timer fires; 0 if unsampled.
  int64_t interval_ns = 0;
  int64_t skipped = 0;  // How many intervals the timer was set to skip.
  uint32_t samples_at_interval = 0;
  std::atomic<bool> is_held = false;
  bool was_call_sampled = false;
  HookedCall call;    // That the thread is in.
  SamplePlace place;  // Where it was last blocked, and since when.
  int64_t still_since_ns = 0;
  // For a skip whose end no hook will report.
  ThreadTimer run_timer;        // On the CPU clock, so it fires once the thread runs again.
  int64_t skip_cpu_ns = 0;      // That clock when the skip began; 0 for any other skip.
  int64_t ran_ns = 0;           // CPU time within such skips, not yet taken from their samples.
  int64_t owed_running_ns = 0;  // What has been taken, for the next sample that finds it running.
  SleepBalance sleeps;
};

// For remainder.h. Times are on the thread's CPU clock.
struct Remainder {
  std::atomic<int64_t> counted_ns = 0;
  std::atomic<int64_t> advance_ns = 0;  // Counted before the timer reported it.
  std::atomic<int64_t> since_ns = 0;    // 0 while it is not sampled.
};

// A system call doubles the cost of a sample, so the checks that need one share a sample: a
// thread's first, and one in so many.
inline constexpr uint32_t kSamplesPerCheck = 32;

using ThreadName = std::array<char, 16>;

struct alignas(64) Thread {
  // Used by every sample.
  pid_t tid = 0;
  uint32_t slot = 0;
  AddressRange stack;
  ThreadName name = {};
  uint32_t renames = 0;  // Process::renames when the name was read.
  uint32_t samples_until_name = 0;
  std::atomic<uint32_t> samples = 0;
  uint32_t last_depth = 0;  // Of Annex::last_stack; 0 while there is none.
  uint64_t last_salt = 0;   // Of the generation that its ids belong to.
  uint64_t counted_in = 0;  // The run token of the file whose thread count includes it.
  RememberedString title_string;
  RememberedString name_string;
  Labels labels;
  Remainder remainder;
  FastClock fast_clock;
  TickAudit audit;

  ThreadTimer timer;
  std::atomic<bool> is_refused = false;
  WallState wall;
  Constructors constructors;  // The profiler's own is the first.

  // Handed from the creating thread to the new one.
  void* entry = nullptr;  // Null once it has started.
  void* arg = nullptr;
  size_t stack_size = 0;
  const sandbox::Filter* filters = nullptr;
};

// What a thread has besides its record. An idle thread touches none of it.
inline constexpr size_t kAnnexSize = 128 << 10;
struct Annex {
  std::array<std::byte, (99 << 10) - 64> signal_stack;
  std::array<uint32_t, format::kMaxFrames + 1> last_stack;  // In the page of the stack's top.
  Constructors::Storage constructors;
  Labels::Storage labels;
};
static_assert(sizeof(Annex) <= kAnnexSize);

// A sample is kept only if this returns nonzero. It runs in the handler.
struct SampleFilter {
  int (*accepts)(void* arg) = nullptr;
  void* arg = nullptr;
};

// One spell of profiling into one file.
struct Session {
  SiteCache* cache = nullptr;
  SampleFilter filter;
  int64_t tick_ns = 0;
  uint64_t program_hash = 0;
  Store store;

  bool is_wall() const { return store.mode() == format::Mode::kWall; }
  bool is_fast() const { return !is_wall() && store.period_ns() < tick_ns; }
  int64_t timer_period_ns() const { return is_fast() ? tick_ns : store.period_ns(); }
};

// All that a child changes is in here, within one page, so that the child copies only that one.
struct alignas(1024) Process {
  // Changed by every sample.
  Gate session_gate;
  Ledger ledger;
  std::atomic<uint64_t> samples = 0;
  // For remainder.h.
  std::atomic<uint32_t> unread_exits = 0;
  std::atomic<uint32_t> exits_per_reading = 1;

  alignas(64) std::atomic<bool> is_profiling = false;
  std::atomic<bool> is_confined = false;  // A seccomp filter would kill us for taking a sample.
  bool is_hooked = false;                 // The host's calls reach our hooks.
  bool is_second_copy = false;            // Another copy of the library does the work.
  pid_t pid = 0;
  std::atomic<uint32_t> renames = 0;  // Of threads, by other threads.
  std::atomic<uint64_t> counted_in =
      0;            // The run token of the file whose process count includes it.
  Session session;  // Valid while is_profiling.
  Registry<Thread, kAnnexSize> threads;
};
static_assert(sizeof(Process) == 1024 && std::is_trivially_destructible_v<Process>);

extern constinit Process process;
extern constinit Config config;                        // Read at load, and constant from then on.
extern constinit thread_local Thread* current_thread;  // Null if it is not in the registry.

// A thread made by a bare clone shares its creator's variables, `current_thread` among them.
inline bool IsCallingThread(const Thread& thread) {
  const int64_t tid = Syscall(SYS_gettid);
  return tid < 0 || tid == thread.tid;
}

// Keeps the session from being stopped while it is in use. Its file needs file_use.h.
class SessionUse {
 public:
  SessionUse() : is_inside_(process.is_profiling && process.session_gate.TryEnter()) {
    is_valid_ = is_inside_ && process.is_profiling;
  }
  SessionUse(const SessionUse&) = delete;
  SessionUse& operator=(const SessionUse&) = delete;
  ~SessionUse() {
    if (is_inside_) process.session_gate.Leave();
  }

  // False if profiling is off.
  explicit operator bool() const { return is_valid_; }
  const Session& operator*() const { return process.session; }
  const Session* operator->() const { return &process.session; }

 private:
  bool is_inside_;
  bool is_valid_;
};

// A lock for ordinary threads, which a child finds free whoever held it at the fork.
class ForkSafeLock {
 public:
  [[nodiscard]] bool try_lock() {
    return holder_.exchange(process.threads.generation()) != process.threads.generation();
  }
  void lock() {
    while (!AwaitBriefly([this] { return try_lock(); })) {
    }
  }
  void unlock() { holder_ = 0; }

 private:
  std::atomic<uint32_t> holder_ = 0;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_PROCESS_H_
