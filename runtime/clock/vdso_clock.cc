#include "runtime/clock/vdso_clock.h"

#include <sys/auxv.h>

#include <algorithm>
#include <atomic>
#include <ctime>

#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"
#include "runtime/libc/loaded_elf.h"

namespace profrt {
namespace {

using ClockFunction = int(clockid_t, timespec*);

// The kernel's own, since sanitizers and libfaketime stand in for libc's and are not reentrant.
PROFRT_CHILD_PAGE constinit ClockFunction* vdso_clock = nullptr;

// A child's first use of the vDSO is two page faults, which cost as much as this many system calls.
constexpr uint32_t kCallsBeforeVdso = 16;
PROFRT_CHILD_PAGE constinit std::atomic<uint32_t> calls = 0;

[[gnu::hot]] int64_t ReadSoonest(clockid_t clock) {
  const uint32_t made = calls.load(std::memory_order_relaxed);
  if (made < kCallsBeforeVdso || vdso_clock == nullptr) [[unlikely]] {
    calls.store(made + 1, std::memory_order_relaxed);
    const int64_t now_ns = ReadClock(clock);
    // A sandbox may forbid the call.
    if (now_ns >= 0 || vdso_clock == nullptr) return now_ns;
  }
  timespec now = {};
  const int result = vdso_clock(clock, &now);
  return result < 0 ? result : ToNanos(now);
}

}  // namespace

void PrepareVdsoClock() {
  const LoadedElf vdso = LoadedElf::At(getauxval(AT_SYSINFO_EHDR));
  for (const char* name : {"__vdso_clock_gettime", "__kernel_clock_gettime"}) {
    if (vdso_clock == nullptr) vdso_clock = vdso.FindAs<ClockFunction>(name);
  }
}

[[gnu::hot]] int64_t TimeOfDayNs() {
  return std::max<int64_t>(ReadSoonest(CLOCK_REALTIME_COARSE), 0);
}

[[gnu::hot]] int64_t MonotonicNs() {
  // Without a counter that it can read, the vDSO makes the call, which a sandbox may kill for.
  return may_counter_fault.load(std::memory_order_relaxed) || sandbox::IsActive()
             ? ReadClock(CLOCK_MONOTONIC)
             : ReadSoonest(CLOCK_MONOTONIC);
}

[[gnu::hot]] void PrefetchTimeOfDay() {
  __builtin_prefetch(reinterpret_cast<const void*>(vdso_clock));
}

PROFRT_FORK_PATH void ResetVdsoClockInChild() { calls.store(0, std::memory_order_relaxed); }

}  // namespace profrt
