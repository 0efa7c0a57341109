// Checks a pointer that the host gives to a call. A bad one must give EFAULT there and no crash, as
// programs use that to probe memory.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_READABLE_H_
#define PROFRT_HOOKS_READABLE_H_

#include <cstddef>
#include <cstdint>

#include "runtime/threads/thread.h"

namespace profrt::hooks {

// Null unless `count` of them can be read there.
template <typename T>
T* Readable(uint64_t address, size_t count = 1) {
  const uint64_t last = address + count * sizeof(T) - 1;
  const AddressRange stack = current_thread != nullptr ? current_thread->stack : AddressRange{};
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (stack.Contains(here) && here < address && address <= last && last < stack.end) {
    return reinterpret_cast<T*>(address);
  }
  for (uint64_t page = address & -PageSize(); page <= last; page += PageSize()) {
    if (ProbePage(page) == Readability::kUnreadable) return nullptr;
  }
  return reinterpret_cast<T*>(address);
}

template <typename T>
bool IsBad(uint64_t address) {
  return address != 0 && Readable<T>(address) == nullptr;
}

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_READABLE_H_
