#include "runtime/arch/term.h"

namespace profrt {

Term Term::Plus(int64_t offset) const {
  Term sum = *this;
  sum.offsets[loads] = static_cast<int32_t>(offsets[loads] + offset);
  return sum;
}

std::optional<int64_t> Term::Above(const Term& other) const {
  const int64_t distance = int64_t{offsets[loads]} - other.offsets[other.loads];
  return other.Plus(distance) == *this ? std::optional(distance) : std::nullopt;
}

std::optional<Term> Term::Address() const {
  if (loads == 0 || offsets[loads] != 0) return std::nullopt;
  return Term{origin, loads - 1, offsets};
}

std::optional<uintptr_t> Term::Evaluate(const Registers& registers, Memory& memory) const {
  std::optional<uintptr_t> value = registers.Get(origin);
  for (size_t i = 0; value && i < loads; ++i) value = memory.Read(*value + offsets[i]);
  return value ? std::optional(*value + offsets[loads]) : std::nullopt;
}

TermMachine::TermMachine() {
  for (uint32_t number = 0; number < registers_.size(); ++number)
    registers_[number] = Term::Of(number);
}

void TermMachine::TieFramePointer(int32_t distance) {
  registers_[kFramePointer] = registers_[kStackPointer].Plus(distance);
}

Term TermMachine::Load(const Term& address) {
  for (const Store& store : stores()) {
    if (store.address == address) return store.value;
  }
  if (!address.is_known() || address.loads + 1 == address.offsets.size()) return Unknown();
  return {address.origin, address.loads + 1, address.offsets};
}

void TermMachine::Write(const Term& address, const Term& value) {
  if (!address.Above(registers_[kStackPointer]) && !address.Above(registers_[kFramePointer]))
    return;
  size_t at = 0;
  while (at < store_count_ && stores_[at].address != address) ++at;
  if (at == stores_.size()) return;
  stores_[at] = {address, value};
  if (at == store_count_) ++store_count_;
}

}  // namespace profrt
