// What each processor's Rule has in common.
#ifndef PROFRT_RUNTIME_ARCH_RULE_KIND_H_
#define PROFRT_RUNTIME_ARCH_RULE_KIND_H_

#include <cstdint>

namespace profrt {

struct RuleKinds {
  enum Kind : uint8_t {
    // The plain ones: the CFA is a register plus cfa_offset().
    kFromStackPointer,
    kFromFramePointer,
    kOutermost,
    kComplex,    // The frame's description must be interpreted each time.
    kNoTable,    // Part of a file, but with no description.
    kGenerated,  // Part of no file.
    kNotCode,
    kBottom,  // No frame, but the return address that makecontext leaves, or 0.
  };
  static constexpr int kBits = 40;

  constexpr bool operator==(const RuleKinds&) const = default;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_RULE_KIND_H_
