// A 64-bit hash that is the same in every process, which Abseil's is not.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_HASH_H_
#define PROFRT_RUNTIME_BASE_HASH_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace profrt {

constexpr uint64_t Mix(uint64_t state, uint64_t value) {
  const auto product =
      static_cast<unsigned __int128>((state ^ value) + 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t HashBytes(uint64_t state, std::span<const std::byte> bytes) {
  state = Mix(state, bytes.size());
  size_t at = 0;
  for (uint64_t word; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, &bytes[at], sizeof word);
    state = Mix(state, word);
  }
  uint64_t tail = 0;
  for (; at < bytes.size(); ++at) tail = tail << 8 | static_cast<uint8_t>(bytes[at]);
  return Mix(state, tail);
}

inline uint64_t HashText(uint64_t state, std::string_view text) {
  return HashBytes(state, std::as_bytes(std::span(text)));
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_HASH_H_
