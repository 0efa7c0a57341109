// Text handling with no allocation and no locale.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_TEXT_H_
#define PROFRT_RUNTIME_BASE_TEXT_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "absl/base/const_init.h"

namespace profrt {

// A NUL-terminated string of at most kCapacity bytes. What does not fit is cut, and remembered.
template <size_t kCapacity>
class FixedText {
 public:
  constexpr FixedText() { bytes_[0] = 0; }
  // For globals, which must have every byte initialized.
  constexpr explicit FixedText(absl::ConstInitType) : bytes_() {}
  FixedText(std::initializer_list<std::string_view> parts) : FixedText() {
    for (const std::string_view part : parts) Append(part);
  }

  FixedText& Append(std::string_view text) {
    const size_t taken = std::min(text.size(), kCapacity - size_);
    was_cut_ = was_cut_ || taken < text.size();
    std::copy_n(text.begin(), taken, bytes_.begin() + size_);
    size_ += taken;
    bytes_[size_] = 0;
    return *this;
  }

  FixedText& AppendNumber(uint64_t number, unsigned base = 10, size_t min_digits = 1) {
    std::array<char, 64> digits;
    size_t at = digits.size();
    for (; number != 0 || digits.size() - at < min_digits; number /= base) {
      digits[--at] = "0123456789abcdef"[number % base];
    }
    return Append({&digits[at], digits.size() - at});
  }

  FixedText& Assign(std::string_view text) {
    size_ = 0;
    was_cut_ = false;
    return Append(text);
  }

  // For a system call: `write(buffer, size)` returns how many bytes of text it has put there.
  template <typename Write>
  FixedText& AssignBy(const Write& write) {
    size_ = write(bytes_.data(), bytes_.size());
    was_cut_ = size_ > kCapacity;
    size_ = std::min(size_, kCapacity);
    bytes_[size_] = 0;
    return *this;
  }

  std::string_view view() const { return {bytes_.data(), size_}; }
  const char* c_str() const { return bytes_.data(); }
  bool empty() const { return size_ == 0; }
  bool was_cut() const { return was_cut_; }

 private:
  size_t size_ = 0;
  bool was_cut_ = false;
  std::array<char, kCapacity + 1> bytes_;
};

using Path = FixedText<4095>;

// The C string at `text`, cut at `limit` bytes. Reads nothing past its NUL.
inline std::string_view BoundedText(const char* text, size_t limit) {
  size_t size = 0;
  while (size < limit && text[size] != 0) ++size;
  return {text, size};
}

// The last part of a path.
inline std::string_view FileName(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

std::string_view Trim(std::string_view text);
bool EqualsIgnoringCase(std::string_view text, std::string_view lower_case);

// Removes the leading digits of `text` and returns their value. Empty if none, or too large.
std::optional<uint64_t> ConsumeNumber(std::string_view& text, unsigned base = 10);

// Removes and returns what precedes the first `separator`, which goes too; all if there is none.
std::string_view ConsumeUntil(std::string_view& text, char separator);

enum class Controls { kKeep, kEscape };

// Copies `text` to `out` as valid UTF-8, writing other bytes as \xNN. Stops where `out` is full.
std::string_view EscapeText(std::string_view text, Controls controls, std::span<char> out);

// Writes "profrt: ", the parts and a newline to standard error, as one line whatever they hold.
void Complain(std::initializer_list<std::string_view> parts);

// The description of an errno value.
std::string_view Describe(int error);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_TEXT_H_
