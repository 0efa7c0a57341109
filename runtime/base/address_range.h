// A stretch of memory.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_ADDRESS_RANGE_H_
#define PROFRT_RUNTIME_BASE_ADDRESS_RANGE_H_

#include <cstdint>

namespace profrt {

struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  constexpr bool operator==(const AddressRange&) const = default;
  constexpr bool Contains(uintptr_t address) const { return address - begin < end - begin; }
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_ADDRESS_RANGE_H_
