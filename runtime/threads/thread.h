// The threads of this process: each one's record, and the registry that holds them.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_THREADS_THREAD_H_
#define PROFRT_RUNTIME_THREADS_THREAD_H_

#include <pthread.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "runtime/base/address_range.h"
#include "runtime/base/sandbox.h"
#include "runtime/format/layout.h"
#include "runtime/threads/constructors.h"
#include "runtime/threads/labels.h"
#include "runtime/threads/registry.h"

namespace profrt {

// Room for what one feature keeps of a thread, in a type that only that feature knows. It is zero
// at first, and holds the last thread's state when a record is reused.
template <size_t kSize>
class PrivateState {
 public:
  template <typename State>
  State& As() {
    static_assert(sizeof(State) <= kSize && alignof(State) <= alignof(PrivateState));
    static_assert(std::is_trivially_destructible_v<State>);
    return *reinterpret_cast<State*>(bytes_.data());
  }

 private:
  alignas(uint64_t) std::array<std::byte, kSize> bytes_;
};

using ThreadName = std::array<char, 16>;

// What every sample uses comes first.
struct alignas(64) Thread {
  pid_t tid = 0;
  uint32_t slot = 0;  // In the registry.
  AddressRange stack;
  ThreadName name = {};
  Labels labels;

  PrivateState<64> sample;
  PrivateState<32> accounting;
  PrivateState<128> perf_event;
  PrivateState<16> timer;
  PrivateState<160> wall;

  Constructors constructors;  // The profiler's own is the first.

  pthread_t handle = 0;  // Set by the thread itself.

  // Handed from the creating thread to the new one.
  void* entry = nullptr;  // Null once it has started.
  void* arg = nullptr;
  size_t stack_size = 0;
  int64_t made_ns = 0;  // On the monotonic clock, before it began. 0 or less if that is unknown.
  const sandbox::Filter* filters = nullptr;
};

// What a thread has besides its record. An idle thread touches none of it.
struct ThreadPages {
  static constexpr size_t kSize = 128 << 10;

  std::array<std::byte, (95 << 10) - 64> signal_stack;
  // Leaf first, so that most stacks end in the page of the signal stack's top.
  std::array<uint32_t, format::kMaxFrames + 1> last_stack;
  Constructors::Storage constructors;
  Labels::Storage labels;
};
static_assert(sizeof(ThreadPages) <= ThreadPages::kSize);

extern constinit Registry<Thread, ThreadPages::kSize> thread_registry;
extern constinit thread_local Thread* current_thread;  // Null if it is not in the registry.

inline ThreadPages& PagesOf(uint32_t slot) {
  return *reinterpret_cast<ThreadPages*>(thread_registry.PagesAt(slot).data());
}

// Never 0, and one more in a child than in its parent. State that is stamped with it is out of date
// in a child with no need of a reset.
inline uint32_t ForkEpoch() { return thread_registry.fork_epoch(); }

inline pid_t CurrentPid() { return static_cast<pid_t>(Syscall(SYS_getpid)); }
// As of the last ReadOwnPid(), which is for a process that is new.
extern constinit pid_t own_pid;
inline pid_t OwnPid() { return own_pid; }
void ReadOwnPid();

// A thread made by a bare clone shares its creator's variables, `current_thread` among them.
inline bool IsCallingThread(const Thread& thread) {
  const int64_t tid = Syscall(SYS_gettid);
  return tid < 0 || tid == thread.tid;
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_THREADS_THREAD_H_
