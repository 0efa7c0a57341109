#include "runtime/base/syscall.h"

#include <sys/mman.h>

#include <cerrno>

#include "runtime/base/placement.h"

namespace profrt {

PROFRT_FORK_PATH int64_t CheckedSyscall(int64_t number, const SyscallArgs& args) {
  if (sandbox::IsActive()) [[unlikely]] {
    if (const int error = sandbox::Denial(number, args); error != 0) return -error;
  }
  return UncheckedSyscall(number, args);
}

PROFRT_FORK_PATH int64_t ReadClock(clockid_t clock) {
  timespec time = {};
  const int64_t result = Syscall(SYS_clock_gettime, clock, &time);
  return result < 0 ? result : ToNanos(time);
}

void* MapPages(size_t size, int sharing) {
  // A small one is left ordinary, so that it merges with its neighbours and a fork has less to
  // copy.
  constexpr size_t kHugePageSize = 2 << 20;
  const bool is_large = size >= kHugePageSize;
  // Shared memory cannot grow, so a host that locks its pages has private memory in its place.
  const bool grows = are_new_pages_locked && size > PageSize();
  const int64_t result = Syscall(
      SYS_mmap, nullptr, grows ? PageSize() : size, PROT_READ | PROT_WRITE,
      (grows ? MAP_PRIVATE : sharing) | MAP_ANONYMOUS | (is_large ? MAP_NORESERVE : 0), -1, 0);
  if (result < 0) return nullptr;
  void* pages = reinterpret_cast<void*>(result);
  if (grows) pages = GrowUnlocked(pages, size);
  // One touched byte must not cost a huge page.
  if (is_large && pages != nullptr) Syscall(SYS_madvise, pages, size, MADV_NOHUGEPAGE);
  return pages;
}

void* GrowUnlocked(void* page, size_t size) {
  Syscall(SYS_munlock, page, PageSize());
  const int64_t result = Syscall(SYS_mremap, page, PageSize(), size, MREMAP_MAYMOVE);
  if (result >= 0) return reinterpret_cast<void*>(result);
  Syscall(SYS_munmap, page, PageSize());
  return nullptr;
}

Readability ProbePage(uintptr_t address) {
  const uintptr_t page = address & -PageSize();
  if (page == 0) return Readability::kUnreadable;
  // The kernel reads the set before it rejects the operation.
  constexpr int kNoSuchOperation = -1;
  const SyscallArgs args = {SyscallArg(kNoSuchOperation), page, 0, sizeof(uint64_t)};
  if (sandbox::IsActive() && sandbox::Denial(SYS_rt_sigprocmask, args) != 0) {
    return Readability::kUnknown;
  }
  switch (UncheckedSyscall(SYS_rt_sigprocmask, args)) {
    case -EINVAL:
      return Readability::kReadable;
    case -EFAULT:
      return Readability::kUnreadable;
    default:
      return Readability::kUnknown;
  }
}

}  // namespace profrt
