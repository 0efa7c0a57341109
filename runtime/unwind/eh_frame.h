// Finds how to leave the frame at an address, from an ELF file's .eh_frame (DWARF 5, section 6.4).
// Reads nothing outside the bytes given, and takes time in proportion to one entry.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_EH_FRAME_H_
#define PROFRT_RUNTIME_UNWIND_EH_FRAME_H_

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/arch/registers.h"
#include "runtime/unwind/dwarf_reader.h"
#include "runtime/unwind/memory.h"

namespace profrt {

struct UnwindTables {
  Bytes index;    // .eh_frame_hdr.
  Bytes entries;  // The loaded segment that holds .eh_frame.
  // For a file with no .eh_frame_hdr: UnwindIndex::Entry values, relative to `entries`.
  Bytes own_table = {};
};

// What .eh_frame_hdr holds.
struct UnwindIndex {
  struct Entry {
    int32_t function;  // Both relative to the start of .eh_frame_hdr.
    int32_t description;
  };
  uintptr_t eh_frame;
  Bytes table;  // Entries, sorted by function.
};
std::optional<UnwindIndex> ParseUnwindIndex(Bytes index);

// An FDE together with its CIE.
struct FrameDescription {
  AddressRange function;
  Bytes initial_program;
  Bytes program;
  uint64_t code_alignment;
  int64_t data_alignment;
  uint8_t pointer_encoding;
  uint8_t return_column;
  bool is_signal_frame;
};
// If there is none, `gap` may be set to the whole stretch that has none.
std::optional<FrameDescription> FindFrameDescription(const UnwindTables& tables, uintptr_t pc,
                                                     AddressRange* gap = nullptr);
// Empty unless an FDE starts at `address`.
std::optional<FrameDescription> ParseFrameDescription(const UnwindTables& tables,
                                                      uintptr_t address);

// Where a caller's register is. The CFA is the stack pointer at the call.
struct RegisterRule {
  enum Kind : uint8_t {
    kUnchanged,
    kUndefined,
    kAtOffset,      // Saved at CFA + value.
    kIsOffset,      // Is CFA + value.
    kInRegister,    // In register `value`.
    kAtExpression,  // For these two, `value` is the expression's offset in UnwindTables::entries.
    kIsExpression,
  };
  Kind kind;
  int32_t value;
};

struct FrameRow {
  RegisterRule cfa;  // kInRegister or kIsExpression.
  int64_t cfa_offset;
  // That of kProgramCounter is the rule for the return address, whichever column has it.
  std::array<RegisterRule, kRegisterCount> registers;
};
// `extent` may be set to addresses around `pc` that all have this row.
std::optional<FrameRow> FindFrameRow(const UnwindTables& tables,
                                     const FrameDescription& description, uintptr_t pc,
                                     AddressRange* extent = nullptr);

// The caller's registers, as far as they can be known. Empty if its stack pointer or pc cannot.
std::optional<Registers> ApplyFrameRow(const UnwindTables& tables, const FrameRow& row,
                                       const Registers& callee, Memory& memory);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_EH_FRAME_H_
