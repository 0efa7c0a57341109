#include "runtime/unwind/frame_record.h"

#include <optional>

#include "runtime/unwind/caller.h"

namespace profrt {
namespace {

constexpr uintptr_t kWord = sizeof(uintptr_t);

}  // namespace

bool IsAloneBelowRecord(const Frame& frame, bool is_generated, Sites& sites, Memory& memory) {
  if (frame.fp - frame.sp > kMaxSearched) return false;
  for (uintptr_t slot = frame.sp; slot <= frame.fp + kWord && memory.CanRead(slot); slot += kWord) {
    const uintptr_t word = Memory::At(slot);
    if (word - frame.sp < kMaxSearched) continue;
    if ((is_generated && IsNear(word, frame.pc)) || sites.IsCodeInFile(word))
      return slot == frame.fp + kWord;
  }
  return false;
}

bool FillsRoomBelowRecord(const Frame& frame, Sites& sites, CodeReader& code, Memory& memory) {
  const std::optional<CodeReader::Prologue> prologue = code.FindPrologue(frame.pc);
  if (!prologue || prologue->frame_size != frame.fp - frame.sp) return false;
  const std::optional<uintptr_t> return_address = memory.Read(frame.fp + kWord);
  return return_address && (code.DirectCallBefore(*return_address) == prologue->entry ||
                            code.IsMirroredAfter(*prologue, frame.pc) ||
                            IsAloneBelowRecord(frame, /*is_generated=*/false, sites, memory));
}

}  // namespace profrt
