#ifndef PROFRT_TOOLS_SYMBOLIZE_FRAME_H_
#define PROFRT_TOOLS_SYMBOLIZE_FRAME_H_

#include <cstdint>
#include <string>

namespace profrt::tools {

// One function at an address, and the place in its source.
struct Frame {
  std::string symbol;  // Not demangled.
  std::string file = {};
  uint32_t line = 0;
  uint32_t start_line = 0;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_FRAME_H_
