// Whole-buffer gzip.
#ifndef PROFRT_TOOLS_PROFILE_GZIP_H_
#define PROFRT_TOOLS_PROFILE_GZIP_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace profrt::tools {

struct Unpacked {
  std::string_view bytes() const { return {storage.get(), size}; }

  std::unique_ptr<char[]> storage;
  size_t size = 0;
};

inline bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// Refuses data that unpacks to more than `limit` bytes.
absl::StatusOr<Unpacked> Gunzip(std::string_view bytes, size_t limit);

std::string Gzip(std::string_view bytes);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_GZIP_H_
