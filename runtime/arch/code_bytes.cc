#include "runtime/arch/code_bytes.h"

namespace profrt {
namespace {

constexpr uintptr_t kWord = sizeof(uint64_t);

}  // namespace

bool CodeBytes::Probe(uintptr_t address) {
  const uintptr_t page = address & -PageSize();
  uintptr_t& known = readable_pages_[page / PageSize() % readable_pages_.size()];
  if (page == known) return page != 0;
  const Readability readability = ProbePage(page);
  // A sandbox forbids asking. What is concluded then must not reach the cache that others share.
  if (readability == Readability::kUnknown) instructions_left_ = 0;
  if (readability == Readability::kReadable) known = page;
  return page == known;
}

uint64_t CodeBytes::WordInPage(uintptr_t address) {
  return CanRead(address) ? Memory::At(address) : 0;
}

uint64_t CodeBytes::ProbedWord(uintptr_t address) {
  if (address % PageSize() <= PageSize() - kWord) return WordInPage(address);
  const uintptr_t shift = address % kWord * 8;
  const uint64_t low = WordInPage(address & -kWord);
  return low >> shift | WordInPage((address & -kWord) + kWord) << (64 - shift);
}

}  // namespace profrt
