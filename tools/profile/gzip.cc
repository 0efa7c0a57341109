#include "tools/profile/gzip.h"

#include <libdeflate.h>

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace profrt::tools {

absl::StatusOr<Unpacked> Gunzip(std::string_view bytes, size_t limit) {
  // Room for the best that deflate can do. Pages that stay untouched cost nothing.
  constexpr size_t kMaxRatio = 1032;
  const size_t capacity = std::min(limit, bytes.size() * kMaxRatio);
  Unpacked out = {std::make_unique_for_overwrite<char[]>(capacity)};
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  while (IsGzip(bytes)) {  // A file may hold several members.
    size_t read = 0;
    size_t written = 0;
    const libdeflate_result result =
        libdeflate_gzip_decompress_ex(state.get(), bytes.data(), bytes.size(),
                                      &out.storage[out.size], capacity - out.size, &read, &written);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE && capacity == limit) {
      return absl::ResourceExhaustedError(
          absl::StrCat("unpacks to more than the limit of ", limit >> 20, " MiB"));
    }
    if (result != LIBDEFLATE_SUCCESS) {
      return absl::DataLossError("its gzip data is cut short or damaged");
    }
    bytes.remove_prefix(read);
    out.size += written;
  }
  return out;
}

std::string Gzip(std::string_view bytes) {
  constexpr int kLevel = 4;  // Higher ones take twice the time to save a few percent.
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> state(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  std::string out(libdeflate_gzip_compress_bound(state.get(), bytes.size()), '\0');
  out.resize(
      libdeflate_gzip_compress(state.get(), bytes.data(), bytes.size(), out.data(), out.size()));
  return out;
}

}  // namespace profrt::tools
