// What all our perf events share. Each counts the calling thread, in user code only: a signal from
// inside the kernel would cut calls short and could kill an exec.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_CLOCK_PERF_EVENTS_H_
#define PROFRT_RUNTIME_CLOCK_PERF_EVENTS_H_

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/base/files.h"
#include "runtime/base/syscall.h"

namespace profrt {

// Opens one of the kernel's software events. `group` is the descriptor of its leader, or -1.
File OpenSoftwareEvent(perf_event_attr event, int group = -1);

// Has each sample of `event` send a signal to a thread. Returns 0 or an errno value.
[[nodiscard]] int SignalAtSamples(const File& event, pid_t tid, int signo);

// Keeps an event alive with no descriptor. A child does not inherit it, and calls Forget().
template <size_t kPages>
class EventMapping {
 public:
  // Ends the event that it held before. Returns 0 or an errno value.
  [[nodiscard]] int Keep(const File& event) {
    const int64_t result =
        Syscall(SYS_mmap, nullptr, kPages * PageSize(), PROT_READ, MAP_SHARED, event.fd(), 0);
    if (result >= 0) Replace(result);
    return ErrorOf(result);
  }
  // Also for other threads.
  void Close() {
    if (address_ != 0) Replace(0);
  }
  void Forget() { address_.store(0, std::memory_order_relaxed); }

  // 0 if there is none.
  uintptr_t address() const { return address_.load(std::memory_order_relaxed); }

 private:
  void Replace(uintptr_t address) {
    if (const uintptr_t old = address_.exchange(address); old != 0)
      Syscall(SYS_munmap, old, kPages * PageSize());
  }

  std::atomic<uintptr_t> address_ = 0;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_PERF_EVENTS_H_
