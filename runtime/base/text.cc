#include "runtime/base/text.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "runtime/base/syscall.h"

// Only some C libraries declare it. runtime/libc/imports.cc has it for all.
// NOLINTNEXTLINE(readability-redundant-declaration)
extern "C" const char* strerrordesc_np(int error) noexcept;

namespace profrt {
namespace {

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// The length of the UTF-8 sequence that starts `text`, or 0 if it is not valid (RFC 3629).
size_t SequenceLength(std::string_view text) {
  const auto byte = [&](size_t at) { return static_cast<uint8_t>(text[at]); };
  const uint8_t lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (text.size() < length) return 0;
  uint32_t point = lead & (0x7f >> length);
  for (size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xc0) != 0x80) return 0;
    point = point << 6 | (byte(at) & 0x3f);
  }
  const bool overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
  const bool surrogate = point >= 0xd800 && point <= 0xdfff;
  return overlong || surrogate || point > 0x10ffff ? 0 : length;
}

// C0, DEL and C1, any of which a terminal may act on.
bool StartsWithControl(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  return lead < ' ' || lead == 0x7f ||
         (lead == 0xc2 && text.size() > 1 && static_cast<uint8_t>(text[1]) < 0xa0);
}

// A write to a closed pipe, or past RLIMIT_FSIZE, raises a signal that would kill the host.
void WriteWithoutSignal(int fd, std::string_view text) {
  const auto bit = [](int signo) { return uint64_t{1} << (signo - 1); };
  const uint64_t fatal = bit(SIGPIPE) | bit(SIGXFSZ);
  uint64_t mask = 0;
  uint64_t pending = 0;
  const bool is_blocked = Syscall(SYS_rt_sigprocmask, SIG_BLOCK, &fatal, &mask, sizeof mask) == 0;
  Syscall(SYS_rt_sigpending, &pending, sizeof pending);
  const int error = ErrorOf(Syscall(SYS_write, fd, text.data(), text.size()));
  if (error == EPIPE || error == EFBIG) {
    const uint64_t raised = bit(error == EPIPE ? SIGPIPE : SIGXFSZ) & ~pending;
    constexpr timespec kNoWait = {};
    Syscall(SYS_rt_sigtimedwait, &raised, nullptr, &kNoWait, sizeof raised);
  }
  if (is_blocked) Syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
}

}  // namespace

std::string_view Trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool EqualsIgnoringCase(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, Lower);
}

std::optional<uint64_t> ConsumeNumber(std::string_view& text, unsigned base) {
  std::optional<uint64_t> number;
  for (; !text.empty(); text.remove_prefix(1)) {
    const size_t digit = std::string_view("0123456789abcdef", base).find(Lower(text.front()));
    if (digit == std::string_view::npos) break;
    if (number.value_or(0) > (UINT64_MAX - digit) / base) return std::nullopt;
    number = number.value_or(0) * base + digit;
  }
  return number;
}

std::string_view ConsumeUntil(std::string_view& text, char separator) {
  const std::string_view head(text.data(), std::min(text.find(separator), text.size()));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

std::string_view EscapeText(std::string_view text, Controls controls, std::span<char> out) {
  size_t size = 0;
  while (!text.empty()) {
    const size_t length =
        controls == Controls::kEscape && StartsWithControl(text) ? 0 : SequenceLength(text);
    FixedText<4> piece;
    if (length == 0) {
      piece.Append("\\x").AppendNumber(static_cast<uint8_t>(text.front()), 16, 2);
    } else {
      piece.Append({text.data(), length});
    }
    if (size + piece.view().size() > out.size()) break;
    for (const char c : piece.view()) out[size++] = c;
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return {out.data(), size};
}

void Complain(std::initializer_list<std::string_view> parts) {
  constexpr size_t kMaxLineSize = 2047;
  FixedText<kMaxLineSize + 1> line = {"profrt: "};
  for (const std::string_view part : parts) {
    // Cutting each part keeps the cause in sight after a huge value.
    std::array<char, 400> escaped;
    const size_t room = std::min(escaped.size(), kMaxLineSize - line.view().size());
    line.Append(EscapeText(part, Controls::kEscape, std::span(escaped).first(room)));
  }
  WriteWithoutSignal(STDERR_FILENO, line.Append("\n").view());
}

std::string_view Describe(int error) {
  const char* const text = strerrordesc_np(error);
  return text != nullptr ? text : "Unknown error";
}

}  // namespace profrt
