#include "runtime/unwind/eh_frame.h"

#include <algorithm>
#include <string_view>

#include "runtime/unwind/expression.h"

namespace profrt {
namespace {

// An entry's contents after its length.
DwarfReader EntryAt(const UnwindTables& tables, uintptr_t address) {
  DwarfReader reader = DwarfReader::At(tables.entries, address);
  uint64_t length = reader.Fixed<uint32_t>();
  if (length == UINT32_MAX) length = reader.Fixed<uint64_t>();
  return DwarfReader(reader.Take(length));
}

// Fills in what a CIE says. Returns whether its FDEs have augmentation data.
std::optional<bool> ParseCommon(DwarfReader cie, FrameDescription& description) {
  if (cie.Fixed<uint32_t>() != 0) return std::nullopt;
  const auto version = cie.Fixed<uint8_t>();
  const Bytes from_letters = cie.rest();
  size_t letter_count = 0;
  while (cie.Fixed<uint8_t>() != 0) ++letter_count;
  const Bytes letters = from_letters.first(letter_count);
  description.code_alignment = cie.Uleb();
  description.data_alignment = cie.Sleb();
  const uint64_t return_column = version == 1 ? cie.Fixed<uint8_t>() : cie.Uleb();
  const bool is_column_known =
      kHasLinkRegister ? return_column < kRegisterCount : return_column == kProgramCounter;
  if ((version != 1 && version != 3) || !is_column_known) return std::nullopt;
  description.return_column = static_cast<uint8_t>(return_column);
  if (!letters.empty()) {
    if (letters[0] != 'z') return std::nullopt;
    DwarfReader data(cie.Block());
    for (const uint8_t letter : letters.subspan(1)) {
      if (letter == 'R') description.pointer_encoding = data.Fixed<uint8_t>();
      if (letter == 'P') data.Number(data.Fixed<uint8_t>() & encoding::kFormMask);
      if (letter == 'L') data.Fixed<uint8_t>();
      if (letter == 'S') description.is_signal_frame = true;
    }
    if (!data.ok()) return std::nullopt;
  }
  description.initial_program = cie.rest();
  return cie.ok() ? std::optional(!letters.empty()) : std::nullopt;
}

enum Instruction : uint8_t {
  kNop = 0x00,
  kSetLoc = 0x01,
  kAdvanceLoc1 = 0x02,
  kAdvanceLoc2 = 0x03,
  kAdvanceLoc4 = 0x04,
  kOffsetExtended = 0x05,
  kRestoreExtended = 0x06,
  kUndefined = 0x07,
  kSameValue = 0x08,
  kRegister = 0x09,
  kRememberState = 0x0a,
  kRestoreState = 0x0b,
  kDefCfa = 0x0c,
  kDefCfaRegister = 0x0d,
  kDefCfaOffset = 0x0e,
  kDefCfaExpression = 0x0f,
  kExpression = 0x10,
  kOffsetExtendedSf = 0x11,
  kDefCfaSf = 0x12,
  kDefCfaOffsetSf = 0x13,
  kValOffset = 0x14,
  kValOffsetSf = 0x15,
  kValExpression = 0x16,
  // These two say that the return address is signed from here on, or is no longer.
  kNegateSignedWithPc = 0x2c,
  kNegateSigned = 0x2d,
  kGnuArgsSize = 0x2e,
  kGnuNegativeOffsetExtended = 0x2f,
  // These three carry an operand in their low six bits.
  kAdvanceLoc = 0x40,
  kOffset = 0x80,
  kRestore = 0xc0,
};

// Runs call frame instructions up to an address.
class RowBuilder {
 public:
  RowBuilder(const UnwindTables& tables, const FrameDescription& description, uintptr_t pc)
      : tables_(tables),
        description_(description),
        pc_(pc),
        location_(description.function.begin) {}

  std::optional<FrameRow> Build() {
    if (!Run(description_.initial_program)) return std::nullopt;
    initial_ = row_;
    if (!Run(description_.program)) return std::nullopt;
    if (const uint8_t column = description_.return_column; column != kProgramCounter) {
      const RegisterRule rule = row_.registers[column];
      row_.registers[kProgramCounter] =
          rule.kind == RegisterRule::kUnchanged ? Rule(RegisterRule::kInRegister, column) : rule;
    }
    return row_;
  }

  // After Build(): the addresses for which it would have run the same instructions.
  AddressRange extent() const {
    const uintptr_t end = description_.function.end;
    return {reached_, location_ > pc_ ? std::min(location_, end) : end};
  }

 private:
  bool Run(Bytes program) {
    DwarfReader in(program);
    for (; location_ <= pc_; Execute(in)) {
      reached_ = std::max(reached_, location_);
      if (in.rest().empty()) break;
    }
    return in.ok();
  }

  void Advance(uint64_t steps) { location_ += steps * description_.code_alignment; }
  int64_t Scaled(uint64_t factor) const {
    return static_cast<int64_t>(factor * static_cast<uint64_t>(description_.data_alignment));
  }

  int64_t SkipExpression(DwarfReader& in) const {
    const uintptr_t offset = in.address() - reinterpret_cast<uintptr_t>(tables_.entries.data());
    in.Block();
    return static_cast<int64_t>(offset);
  }

  static RegisterRule Rule(RegisterRule::Kind kind, int64_t value) {
    if (value != static_cast<int32_t>(value)) return {RegisterRule::kUndefined, 0};
    return {kind, static_cast<int32_t>(value)};
  }

  // Vector registers have rules too, which no caller's address depends on.
  void Set(uint64_t number, RegisterRule rule) {
    if (number < kRegisterCount) row_.registers[number] = rule;
  }
  void Restore(uint64_t number) {
    if (number < kRegisterCount) row_.registers[number] = initial_.registers[number];
  }
  void SetCfaRegister(uint64_t number) {
    row_.cfa = Rule(RegisterRule::kInRegister, static_cast<int64_t>(number));
  }

  // The rule that an instruction gives the register named by its first operand.
  std::optional<RegisterRule> ReadRule(uint8_t instruction, DwarfReader& in) const {
    switch (instruction) {
      case kUndefined:
        return Rule(RegisterRule::kUndefined, 0);
      case kSameValue:
        return Rule(RegisterRule::kUnchanged, 0);
      case kRegister:
        return Rule(RegisterRule::kInRegister, static_cast<int64_t>(in.Uleb()));
      case kOffsetExtended:
        return Rule(RegisterRule::kAtOffset, Scaled(in.Uleb()));
      case kOffsetExtendedSf:
        return Rule(RegisterRule::kAtOffset, Scaled(in.Sleb()));
      case kGnuNegativeOffsetExtended:
        return Rule(RegisterRule::kAtOffset, Scaled(-in.Uleb()));
      case kValOffset:
        return Rule(RegisterRule::kIsOffset, Scaled(in.Uleb()));
      case kValOffsetSf:
        return Rule(RegisterRule::kIsOffset, Scaled(in.Sleb()));
      case kExpression:
        return Rule(RegisterRule::kAtExpression, SkipExpression(in));
      case kValExpression:
        return Rule(RegisterRule::kIsExpression, SkipExpression(in));
      default:
        return std::nullopt;
    }
  }

  void Execute(DwarfReader& in) {
    const auto instruction = in.Fixed<uint8_t>();
    const uint8_t operand = instruction & 0x3f;
    switch (instruction >= kAdvanceLoc ? instruction - operand : instruction) {
      case kNop:
        return;
      case kAdvanceLoc:
        return Advance(operand);
      case kAdvanceLoc1:
        return Advance(in.Fixed<uint8_t>());
      case kAdvanceLoc2:
        return Advance(in.Fixed<uint16_t>());
      case kAdvanceLoc4:
        return Advance(in.Fixed<uint32_t>());
      case kSetLoc:
        location_ = in.Pointer(description_.pointer_encoding);
        return;
      case kOffset:
        return Set(operand, Rule(RegisterRule::kAtOffset, Scaled(in.Uleb())));
      case kRestore:
        return Restore(operand);
      case kRestoreExtended:
        return Restore(in.Uleb());
      case kRememberState:
        if (depth_ == remembered_.size()) return in.Fail();
        remembered_[depth_++] = row_;
        return;
      case kRestoreState:
        if (depth_ == 0) return in.Fail();
        row_ = remembered_[--depth_];
        return;
      case kDefCfa:
        SetCfaRegister(in.Uleb());
        [[fallthrough]];
      case kDefCfaOffset:
        row_.cfa_offset = static_cast<int64_t>(in.Uleb());
        return;
      case kDefCfaSf:
        SetCfaRegister(in.Uleb());
        [[fallthrough]];
      case kDefCfaOffsetSf:
        row_.cfa_offset = Scaled(in.Sleb());
        return;
      case kDefCfaRegister:
        return SetCfaRegister(in.Uleb());
      case kDefCfaExpression:
        row_.cfa = Rule(RegisterRule::kIsExpression, SkipExpression(in));
        return;
      case kNegateSigned:
      case kNegateSignedWithPc:
        // Every return address is stripped, so its state need not be followed.
        if (!kHasLinkRegister) in.Fail();
        return;
      case kGnuArgsSize:
        in.Uleb();
        return;
      default: {
        const uint64_t number = in.Uleb();
        const std::optional<RegisterRule> rule = ReadRule(instruction, in);
        return rule ? Set(number, *rule) : in.Fail();
      }
    }
  }

  const UnwindTables& tables_;
  const FrameDescription& description_;
  uintptr_t pc_;
  uintptr_t location_;
  uintptr_t reached_ = 0;  // The last location that is not past `pc_`.
  FrameRow row_ = {{RegisterRule::kUndefined, 0}, 0, {}};
  FrameRow initial_ = row_;
  std::array<FrameRow, 4> remembered_;  // Compilers nest one deep. Not cleared, as few use it.
  size_t depth_ = 0;
};

std::optional<uintptr_t> Recover(const UnwindTables& tables, RegisterRule rule,
                                 std::optional<uintptr_t> cfa, const Registers& callee,
                                 Memory& memory) {
  std::optional<uintptr_t> value;
  switch (rule.kind) {
    case RegisterRule::kInRegister:
      return callee.Get(rule.value);
    case RegisterRule::kAtOffset:
    case RegisterRule::kIsOffset:
      value = cfa.value_or(0) + rule.value;
      break;
    case RegisterRule::kAtExpression:
    case RegisterRule::kIsExpression: {
      const uintptr_t address = reinterpret_cast<uintptr_t>(tables.entries.data()) + rule.value;
      value =
          EvaluateExpression(DwarfReader::At(tables.entries, address).Block(), cfa, callee, memory);
      break;
    }
    default:
      return std::nullopt;
  }
  const bool is_saved =
      rule.kind == RegisterRule::kAtOffset || rule.kind == RegisterRule::kAtExpression;
  return value && is_saved ? memory.Read(*value) : value;
}

}  // namespace

std::optional<UnwindIndex> ParseUnwindIndex(Bytes index) {
  DwarfReader in(index);
  const auto version = in.Fixed<uint8_t>();
  const auto frame_encoding = in.Fixed<uint8_t>();
  const auto count_encoding = in.Fixed<uint8_t>();
  const auto table_encoding = in.Fixed<uint8_t>();
  const uintptr_t eh_frame = in.Pointer(frame_encoding);
  const auto count = static_cast<uint32_t>(in.Pointer(count_encoding));
  const Bytes table = in.Take(uint64_t{count} * sizeof(UnwindIndex::Entry));
  if (!in.ok() || version != 1 || table_encoding != (encoding::kDataRelative | encoding::kS32)) {
    return std::nullopt;
  }
  return UnwindIndex{eh_frame, table};
}

std::optional<FrameDescription> FindFrameDescription(const UnwindTables& tables, uintptr_t pc,
                                                     AddressRange* gap) {
  const std::optional<UnwindIndex> index = ParseUnwindIndex(tables.index);
  const Bytes table = index ? index->table : tables.own_table;
  if (table.empty()) return std::nullopt;
  const auto entry = [&](size_t position) {
    UnwindIndex::Entry value;
    std::memcpy(&value, &table[position * sizeof value], sizeof value);
    return value;
  };
  const auto base = reinterpret_cast<uintptr_t>((index ? tables.index : tables.entries).data());
  size_t low = 0;
  const size_t size = table.size() / sizeof(UnwindIndex::Entry);
  for (size_t count = size; count > 1;) {
    const size_t half = count / 2;
    // Either could be next, and a large program's table is cold.
    for (const size_t next : {low + half / 2, low + half + half / 2})
      __builtin_prefetch(&table[next * sizeof(UnwindIndex::Entry)]);
    if (base + entry(low + half).function <= pc) low += half;
    count -= half;
  }
  const std::optional<FrameDescription> description =
      ParseFrameDescription(tables, base + entry(low).description);
  if (!description || description->function.Contains(pc)) return description;
  if (gap != nullptr && pc < description->function.begin) {
    *gap = {0, description->function.begin};
  } else if (gap != nullptr) {
    *gap = {description->function.end,
            low + 1 < size ? base + entry(low + 1).function : UINTPTR_MAX};
  }
  return std::nullopt;
}

std::optional<FrameDescription> ParseFrameDescription(const UnwindTables& tables,
                                                      uintptr_t address) {
  DwarfReader fde = EntryAt(tables, address);
  const uintptr_t link = fde.address();
  FrameDescription description = {};
  const std::optional<bool> has_data =
      ParseCommon(EntryAt(tables, link - fde.Fixed<uint32_t>()), description);
  if (!has_data) return std::nullopt;
  description.function.begin = fde.Pointer(description.pointer_encoding);
  description.function.end =
      description.function.begin + fde.Number(description.pointer_encoding & encoding::kFormMask);
  if (*has_data) fde.Block();
  description.program = fde.rest();
  return fde.ok() ? std::optional(description) : std::nullopt;
}

std::optional<FrameRow> FindFrameRow(const UnwindTables& tables,
                                     const FrameDescription& description, uintptr_t pc,
                                     AddressRange* extent) {
  RowBuilder builder(tables, description, pc);
  std::optional<FrameRow> row = builder.Build();
  AddressRange alike = builder.extent();
  if constexpr (kHasLinkRegister) {
    // glibc's description of lazy binding leaves out the two words that the PLT has pushed. It has
    // the return address above the CFA, from just after its landing pad.
    constexpr uintptr_t kLandingPadSize = 4;
    const std::optional<FrameRow> later =
        pc == description.function.begin
            ? RowBuilder(tables, description, pc + kLandingPadSize).Build()
            : row;
    const RegisterRule link = later ? later->registers[kProgramCounter] : RegisterRule{};
    if (row && link.kind == RegisterRule::kAtOffset && link.value == sizeof(uintptr_t))
      row->registers[kStackPointer] = {RegisterRule::kIsOffset, kStackAlignment};
    alike = pc == description.function.begin
                ? AddressRange{pc, pc + 1}
                : AddressRange{std::max(alike.begin, description.function.begin + 1), alike.end};
  }
  if (extent != nullptr) *extent = alike;
  return row;
}

std::optional<Registers> ApplyFrameRow(const UnwindTables& tables, const FrameRow& row,
                                       const Registers& callee, Memory& memory) {
  std::optional<uintptr_t> cfa = Recover(tables, row.cfa, std::nullopt, callee, memory);
  if (!cfa) return std::nullopt;
  if (row.cfa.kind == RegisterRule::kInRegister) *cfa += row.cfa_offset;
  Registers caller = callee;
  caller.KeepOnly(kCalleeSavedMask);
  caller.Set(kStackPointer, *cfa);
  for (size_t number = 0; number < kRegisterCount; ++number) {
    const RegisterRule rule = row.registers[number];
    if (rule.kind == RegisterRule::kUnchanged) continue;
    if (const std::optional<uintptr_t> value = Recover(tables, rule, cfa, callee, memory)) {
      caller.Set(number, number == kProgramCounter ? WithoutSignature(*value) : *value);
    } else {
      caller.Forget(number);
    }
  }
  if (!caller.Get(kStackPointer) || !caller.Get(kProgramCounter)) return std::nullopt;
  return caller;
}

}  // namespace profrt
