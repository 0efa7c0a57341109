// The library's own copies of the functions that the compiler calls by itself. They are hidden, so
// the host never sees them. libc's may be intercepted by a sanitizer, whose runtime a signal
// handler must not enter, and would cost a fresh child page faults.
//
// Signal safety: may be called in a handler or a fresh child.

#include <cstddef>
#include <cstdint>

namespace {

using Word [[gnu::aligned(1), gnu::may_alias]] = uint64_t;

Word& WordAt(void* bytes, size_t offset) {
  return *reinterpret_cast<Word*>(static_cast<char*>(bytes) + offset);
}
uint64_t WordAt(const void* bytes, size_t offset) {
  return WordAt(const_cast<void*>(bytes), offset);
}

}  // namespace

#pragma GCC visibility push(hidden)
extern "C" {

void* memmove(void* to, const void* from, size_t size) {
  auto* const out = static_cast<char*>(to);
  const auto* const in = static_cast<const char*>(from);
  if (reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from) < size) {
    while (size-- > 0) out[size] = in[size];
  } else if (size < sizeof(Word)) {
    for (size_t at = 0; at < size; ++at) out[at] = in[at];
  } else {
    const uint64_t last = WordAt(from, size - sizeof(Word));
    for (size_t at = 0; at + sizeof(Word) < size; at += sizeof(Word))
      WordAt(to, at) = WordAt(from, at);
    WordAt(to, size - sizeof(Word)) = last;
  }
  return to;
}

[[gnu::alias("memmove")]] void* memcpy(void* to, const void* from, size_t size);

void* memset(void* to, int byte, size_t size) {
  const uint64_t word = static_cast<uint8_t>(byte) * uint64_t{0x0101010101010101};
  size_t at = 0;
  for (; at + sizeof(Word) <= size; at += sizeof(Word)) WordAt(to, at) = word;
  for (; at < size; ++at) static_cast<char*>(to)[at] = static_cast<char>(byte);
  return to;
}

int memcmp(const void* left, const void* right, size_t size) {
  size_t at = 0;
  while (at + sizeof(Word) <= size && WordAt(left, at) == WordAt(right, at)) at += sizeof(Word);
  for (; at < size; ++at) {
    const int difference =
        static_cast<const uint8_t*>(left)[at] - static_cast<const uint8_t*>(right)[at];
    if (difference != 0) return difference;
  }
  return 0;
}

[[gnu::alias("memcmp")]] int bcmp(const void* left, const void* right, size_t size);

const void* memchr(const void* bytes, int byte, size_t size) {
  for (const auto* at = static_cast<const char*>(bytes); size-- > 0; ++at) {
    if (*at == static_cast<char>(byte)) return at;
  }
  return nullptr;
}

size_t strlen(const char* text) {
  size_t size = 0;
  while (text[size] != 0) ++size;
  return size;
}

}  // extern "C"
#pragma GCC visibility pop
