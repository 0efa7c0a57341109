#include "runtime/threads/labels.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "runtime/format/layout.h"

namespace profrt {
namespace {

int CheckKey(std::string_view key) {
  if (key.size() > Labels::kMaxKeySize) return ENAMETOOLONG;
  for (const format::FixedString taken :
       {format::kEmptyText, format::kProcessText, format::kThreadText, format::kPidText,
        format::kTidText, format::kStateText}) {
    if (key == format::kFixedStrings[taken]) return EINVAL;
  }
  return 0;
}

// Keys of one length mostly share a prefix, so the last byte settles it.
bool IsSameKey(std::string_view wanted, std::string_view present) {
  return wanted.size() == present.size() && wanted.back() == present.back() && wanted == present;
}

}  // namespace

size_t Labels::IndexOf(std::string_view key) const {
  for (uint32_t rest = present_.load(std::memory_order_relaxed); rest != 0; rest &= rest - 1) {
    const size_t index = std::countr_zero(rest);
    if (IsSameKey(key, KeyOf((*storage_)[index]))) return index;
  }
  return kCapacity;
}

std::optional<std::string_view> Labels::Find(std::string_view key) const {
  const size_t index = IndexOf(key);
  return index < kCapacity ? std::optional(ValueOf((*storage_)[index])) : std::nullopt;
}

int Labels::Set(std::string_view key, std::string_view value) {
  if (value.size() > kMaxValueSize) return ENAMETOOLONG;
  const uint32_t present = present_.load(std::memory_order_relaxed);
  size_t index = IndexOf(key);
  if (index == kCapacity) {
    if (const int error = CheckKey(key); error != 0) return error;
    index = std::countr_one(present);
    if (index == kCapacity) return ENOSPC;
    std::ranges::copy(key, (*storage_)[index].key.begin());
    (*storage_)[index].key_size = static_cast<uint8_t>(key.size());
  }
  Entry& entry = (*storage_)[index];
  const uint8_t side = entry.side.load(std::memory_order_relaxed) == 0 ? 1 : 0;
  // Not ranges::copy, which GCC 12 turns into a loop over bytes.
  std::memcpy(entry.values[side].data(), value.data(), value.size());
  entry.value_sizes[side] = static_cast<uint8_t>(value.size());
  entry.side.store(side, std::memory_order_release);
  present_.store(present | 1U << index, std::memory_order_release);
  return 0;
}

int Labels::Remove(std::string_view key) {
  const size_t index = IndexOf(key);
  if (index == kCapacity) return CheckKey(key);
  present_.store(present_.load(std::memory_order_relaxed) & ~(1U << index),
                 std::memory_order_release);
  return 0;
}

void Labels::AddAll(const Labels& other) {
  other.ForEach([this](std::string_view key, std::string_view value) { Set(key, value); });
}

}  // namespace profrt
