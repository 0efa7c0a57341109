#include "runtime/arch/x86_64/code_reader.h"

#include <algorithm>

#include "runtime/unwind/memory.h"

namespace profrt {
namespace {

constexpr uintptr_t kWord = sizeof(uint64_t);
// How far from an address its prologue or epilogue is looked for.
constexpr uintptr_t kMaxScanned = 8192;

// Machine code in memory order, and which of its bytes matter.
struct Pattern {
  uint64_t bytes;
  uint64_t mask;
  constexpr bool Matches(uint64_t code) const { return (code & mask) == bytes; }
};

// mov %reg, (%rsp); ret
constexpr Pattern kRetpoline = {0xc324048948, 0xffffc7fffb};
// test %rax, %rax; jl error; jz child; ret
constexpr Pattern kAfterClone = {0xc30074007cc08548, 0xff00ff00ffffffff};
// push x(%rip); jmp *y(%rip), without and with a bnd prefix.
constexpr Pattern kPushAndJump = {0x25ff0000000035ff, 0xffff00000000ffff};
constexpr Pattern kPushAndBoundJump = {0xfff20000000035ff, 0xffff00000000ffff};
constexpr Pattern kBranchTarget = {0xfa1e0ff3, 0xffffffff};  // endbr64
constexpr Pattern kPushFramePointer = {0x55, 0xff};
constexpr Pattern kPopFramePointer = {0x5d, 0xff};
constexpr Pattern kPushScratch = {0x50, 0xff};  // Of rax.
constexpr Pattern kPush = {0x50, 0xf8};
constexpr Pattern kPushHigh = {0x5041, 0xf8ff};  // Of r8 to r15.
// sub $n, %rsp, with one byte and with four.
constexpr Pattern kMakeRoom = {0xec8348, 0xffffff};
constexpr Pattern kMakeMuchRoom = {0xec8148, 0xffffff};
// The start of add $n, %rsp, likewise.
constexpr uint64_t kFreeRoom = 0xc48348;
constexpr uint64_t kFreeMuchRoom = 0xc48148;
constexpr Pattern kDirectCall = {0xe8, 0xff};
constexpr std::array<Pattern, 2> kFrameSetups = {{{0xe58948, 0xffffff}, {0xec8b48, 0xffffff}}};
constexpr std::array<Pattern, 8> kBetweenFunctions = {{
    {0x90, 0xff},  // Each length of nop.
    {0x1f0f, 0xffff},
    {0x9066, 0xffff},
    {0x1f0f66, 0xffffff},
    {0x2e66, 0xffff},
    {0x6666, 0xffff},
    kBranchTarget,
    kPushFramePointer,
}};

bool MatchesAny(std::span<const Pattern> patterns, uint64_t code) {
  return std::ranges::any_of(patterns, [&](Pattern pattern) { return pattern.Matches(code); });
}

bool HasByte(uint64_t word, uint8_t byte) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const uint64_t others = word ^ kOnes * byte;
  return ((others - kOnes) & ~others & kOnes << 7) != 0;
}

}  // namespace

std::optional<Instruction> CodeReader::At(uintptr_t address) {
  if (!MayDecode(address)) return std::nullopt;
  const std::array<uint64_t, 2> words = {Word(address), Word(address + kWord)};
  std::optional<Instruction> instruction =
      Decode({reinterpret_cast<const uint8_t*>(words.data()), sizeof words}, address);
  // A retpoline is within its own function or PLT, and asking about other pages takes time.
  constexpr uintptr_t kNear = 1 << 16;
  if (instruction && instruction->flow == Instruction::Flow::kCall &&
      instruction->target() - address + kNear < kNear + 64 &&
      kRetpoline.Matches(Word(instruction->target()))) {
    instruction->flow = Instruction::Flow::kJump;
    instruction->is_retpoline = true;
  }
  return instruction;
}

bool CodeReader::MayLieBetweenFunctions(uintptr_t address) {
  return MatchesAny(kBetweenFunctions, Word(address));
}

bool CodeReader::EntersLazyBinding(const Instruction& jump) {
  constexpr uintptr_t kPushLength = 6;
  const uint64_t code = Word(jump.address - kPushLength);
  if (!kPushAndJump.Matches(code) && !kPushAndBoundJump.Matches(code)) return false;
  // The two are neighbours in the GOT: which file this is, and the loader's function.
  return jump.address + static_cast<int32_t>(code >> 16) + kWord == jump.slot();
}

bool CodeReader::IsAfterClone(uintptr_t pc) {
  constexpr std::array<uintptr_t, 3> kOffsets = {0, 3, 5};
  return std::ranges::any_of(
      kOffsets, [&](uintptr_t offset) { return kAfterClone.Matches(Word(pc - offset)); });
}

std::optional<uintptr_t> CodeReader::FindFrameSetup(uintptr_t pc) {
  // Few words hold the last byte of either form.
  constexpr uintptr_t kLast = 2;
  for (uintptr_t word = (pc + kLast - 1) & -kWord; pc + kWord - word < kMaxScanned && CanRead(word);
       word -= kWord) {
    const uint64_t code = Memory::At(word);
    if (!HasByte(code, 0xe5) && !HasByte(code, 0xec)) continue;
    for (uintptr_t end = std::min(word + kWord - kLast, pc); end > word - kLast; --end) {
      if (MatchesAny(kFrameSetups, Word(end - 1))) return end - 1;
    }
  }
  return std::nullopt;
}

std::optional<CodeReader::Prologue> CodeReader::FindPrologue(uintptr_t pc) {
  constexpr uintptr_t kSetupLength = 3;
  const std::optional<uintptr_t> setup = FindFrameSetup(pc);
  if (!setup || !kPushFramePointer.Matches(Word(*setup - 1))) return std::nullopt;
  uintptr_t address = *setup + kSetupLength;
  Prologue prologue = {*setup - 1, 0, 0, address};
  if (kBranchTarget.Matches(Word(prologue.entry - 4))) prologue.entry -= 4;
  for (; prologue.pushes <= kCalleeSaved.size(); ++prologue.pushes) {
    const uint64_t code = Word(address);
    if (!kPush.Matches(code) && !kPushHigh.Matches(code)) break;
    address += kPush.Matches(code) ? 1 : 2;
    prologue.frame_size += kWord;
  }
  const uint64_t code = Word(address);
  if (kMakeRoom.Matches(code)) prologue.frame_size += static_cast<int8_t>(code >> 24);
  if (kMakeMuchRoom.Matches(code)) prologue.frame_size += static_cast<int32_t>(code >> 24);
  return prologue;
}

bool CodeReader::IsMirror(const Prologue& prologue, uintptr_t last_pop) {
  constexpr uint64_t kPopFromPush = 8;
  uintptr_t push = prologue.first_push;
  uintptr_t pop = last_pop;
  uintptr_t room = prologue.frame_size;
  for (size_t i = 0; i < prologue.pushes; ++i, room -= kWord) {
    const uint64_t code = Word(push);
    // Pushing rax only makes room, which the epilogue gives up with the rest.
    if (kPushScratch.Matches(code)) break;
    const bool is_high = kPushHigh.Matches(code);
    const Pattern mirror = is_high ? Pattern{(code & 0xffff) + (kPopFromPush << 8), 0xffff}
                                   : Pattern{(code & 0xff) + kPopFromPush, 0xff};
    push += is_high ? 2 : 1;
    pop -= is_high ? 2 : 1;
    if (!mirror.Matches(Word(pop))) return false;
  }
  // One byte alone is too likely to be part of another instruction.
  if (room == 0) return pop != last_pop;
  return Pattern{kFreeRoom | room << 24, 0xffffffff}.Matches(Word(pop - 4)) ||
         Pattern{kFreeMuchRoom | room << 24, 0xffffffffffffff}.Matches(Word(pop - 7));
}

bool CodeReader::IsMirroredAfter(const Prologue& prologue, uintptr_t pc) {
  for (uintptr_t word = pc & -kWord; word + kWord - pc < kMaxScanned && CanRead(word);
       word += kWord) {
    const uint64_t code = Memory::At(word);
    if (!HasByte(code, kPopFramePointer.bytes) && !HasByte(code, kPushFramePointer.bytes)) continue;
    for (uintptr_t at = std::max(word, pc); at < word + kWord; ++at) {
      const uint64_t here = Word(at);
      if (kPushFramePointer.Matches(here) && MatchesAny(kFrameSetups, here >> 8)) return false;
      if (kPopFramePointer.Matches(here) && IsMirror(prologue, at)) return true;
    }
  }
  return false;
}

std::optional<uintptr_t> CodeReader::DirectCallBefore(uintptr_t return_address) {
  constexpr uintptr_t kLength = 5;
  const uint64_t code = Word(return_address - kLength);
  if (!kDirectCall.Matches(code)) return std::nullopt;
  return return_address + static_cast<int32_t>(code >> 8);
}

}  // namespace profrt
