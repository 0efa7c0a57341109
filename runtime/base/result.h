// How an attempt to start profiling ended.
//
// Signal safety: may be used in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_RESULT_H_
#define PROFRT_RUNTIME_BASE_RESULT_H_

#include <string_view>

#include "runtime/base/text.h"

namespace profrt {

struct Result {
  int error = 0;           // 0 or an errno value.
  std::string_view cause;  // For the user.
};

inline Result Failure(int error, std::string_view cause = {}) {
  return {error, cause.empty() ? Describe(error) : cause};
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_RESULT_H_
