// The runtime's one way into the kernel.
//
// Signal safety: everything here may be called in a handler or a fresh child, and keeps errno.
#ifndef PROFRT_RUNTIME_BASE_SYSCALL_H_
#define PROFRT_RUNTIME_BASE_SYSCALL_H_

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <type_traits>

#include "runtime/arch/processor.h"
#include "runtime/base/sandbox.h"

// Older headers of musl's lack it.
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

namespace profrt {

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

int64_t CheckedSyscall(int64_t number, const SyscallArgs& args);

template <typename T>
uint64_t SyscallArg(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<uintptr_t>(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

// Returns the result, or a negated errno value. A call that the host's sandbox forbids is not made.
template <typename... Args>
int64_t Syscall(int64_t number, Args... args) {
  return CheckedSyscall(number, {SyscallArg(args)...});
}

template <typename... Args>
bool IsAllowed(int64_t number, Args... args) {
  return !sandbox::IsActive() || sandbox::Denial(number, {SyscallArg(args)...}) == 0;
}

// 0 or the errno value, from what Syscall() returned.
inline int ErrorOf(int64_t result) { return result < 0 ? static_cast<int>(-result) : 0; }

constexpr int64_t ToNanos(const timespec& time) {
  return time.tv_sec * kNanosPerSecond + time.tv_nsec;
}
constexpr timespec ToTimespec(int64_t nanos) {
  return {nanos / kNanosPerSecond, nanos % kNanosPerSecond};
}

// Negative if the clock cannot be read.
int64_t ReadClock(clockid_t clock);

// Whether the host has had the processor's counter fault when it is read, and with it the vDSO's
// fine clocks.
inline constinit std::atomic<bool> may_counter_fault = false;

// The CPU clock of a thread of this process.
constexpr clockid_t ThreadCpuClock(pid_t tid) {
  constexpr unsigned kPerThreadScheduler = 6;
  return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3 | kPerThreadScheduler);
}

// For a thread of this process.
inline bool HasEnded(pid_t tid) { return ReadClock(ThreadCpuClock(tid)) == -EINVAL; }

// A thread's CPU clock as the kernel's ticks count it: each charges its whole length to the thread
// that it meets.
constexpr clockid_t ThreadTickClock(pid_t tid) {
  constexpr clockid_t kScheduler = 2;
  return ThreadCpuClock(tid) - kScheduler;
}

// Zeroed pages that cost nothing until touched, or null. `sharing` is MAP_PRIVATE or MAP_SHARED.
void* MapPages(size_t size, int sharing);

// Whether the host has called mlockall with MCL_FUTURE. Our pages must then be kept out of it.
inline constinit std::atomic<bool> are_new_pages_locked = false;

// Grows a mapping of one page to `size`, with none of it locked. On failure, unmaps it and returns
// null.
void* GrowUnlocked(void* page, size_t size);

enum class Readability { kReadable, kUnreadable, kUnknown };

// Asks the kernel whether the page that holds `address` can be read, without touching it.
Readability ProbePage(uintptr_t address);

// Yields the processor until `done()`, for about a second at most. Not for a handler.
template <typename Predicate>
bool AwaitBriefly(const Predicate& done) {
  constexpr int kYields = 100;
  constexpr int kNaps = 5000;
  constexpr timespec kNap = {0, 150'000};
  for (int i = 0; i < kYields + kNaps; ++i) {
    if (done()) return true;
    if (i < kYields) {
      Syscall(SYS_sched_yield);
    } else {
      Syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &kNap, nullptr);
    }
  }
  return done();
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_SYSCALL_H_
