// The labels of one thread. Setting one only copies it; the file learns of it if a sample falls.
//
// Signal safety: only the owning thread may change them. A handler on that thread may read them at
// any instant, and sees each label whole.
#ifndef PROFRT_RUNTIME_THREADS_LABELS_H_
#define PROFRT_RUNTIME_THREADS_LABELS_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace profrt {

class Labels {
 public:
  static constexpr size_t kCapacity = 16;
  static constexpr size_t kMaxKeySize = 63;
  static constexpr size_t kMaxValueSize = 255;

  struct Entry {
    uint8_t key_size;
    std::atomic<uint8_t>
        side;  // Which value is current. The other is where the next one is written.
    std::array<uint8_t, 2> value_sizes;
    std::array<char, kMaxKeySize> key;
    std::array<std::array<char, kMaxValueSize>, 2> values;
  };
  // Apart from the list, so that it can lie in pages that are touched only when used.
  using Storage = std::array<Entry, kCapacity>;

  constexpr explicit Labels(Storage* storage = nullptr) : storage_(storage) {}

  // Return 0, or: EINVAL for an empty key or one that the profiler sets itself, ENAMETOOLONG for a
  // key or value past its limit, ENOSPC for one label too many.
  int Set(std::string_view key, std::string_view value);
  int Remove(std::string_view key);

  void AddAll(const Labels& other);
  void Clear() { present_ = 0; }

  std::optional<std::string_view> Find(std::string_view key) const;

  // Calls `visit(key, value)` for each label.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (uint32_t rest = present_.load(std::memory_order_acquire); rest != 0; rest &= rest - 1) {
      const Entry& entry = (*storage_)[__builtin_ctz(rest)];
      visit(KeyOf(entry), ValueOf(entry));
    }
  }

 private:
  static std::string_view KeyOf(const Entry& entry) { return {entry.key.data(), entry.key_size}; }
  static std::string_view ValueOf(const Entry& entry) {
    const size_t side = entry.side.load(std::memory_order_acquire);
    return {entry.values[side].data(), entry.value_sizes[side]};
  }
  size_t IndexOf(std::string_view key) const;

  Storage* storage_;
  std::atomic<uint32_t> present_ = 0;  // A bit for each entry.
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_THREADS_LABELS_H_
