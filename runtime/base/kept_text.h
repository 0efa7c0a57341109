// A global string that is nearly always short, such as a path.
//
// A buffer for the longest would cost every process a page fault and a page, for its first few
// bytes. So short text lies beside the other small variables, and only long text in that buffer.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_KEPT_TEXT_H_
#define PROFRT_RUNTIME_BASE_KEPT_TEXT_H_

#include <cstddef>
#include <string_view>

#include "runtime/base/text.h"

namespace profrt {

// `kLong` is a FixedText that is marked PROFRT_LARGE, and has no other use.
template <auto& kLong>
class KeptText {
 public:
  constexpr KeptText() = default;

  void Assign(std::string_view text) {
    if (short_.Assign(text).was_cut()) kLong.Assign(text);
  }

  std::string_view view() const { return short_.was_cut() ? kLong.view() : short_.view(); }
  const char* c_str() const { return view().data(); }

 private:
  FixedText<118> short_{absl::kConstInit};
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_KEPT_TEXT_H_
