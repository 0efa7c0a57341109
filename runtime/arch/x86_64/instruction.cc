#include "runtime/arch/x86_64/instruction.h"

#include <array>
#include <string_view>

namespace profrt {
namespace {

// What follows each opcode, sixteen to a line as in the processor's manual:
//
//   .  nothing       b  a byte          z  2 or 4 bytes, by operand size    x  no instruction
//   m  ModRM         B  ModRM and b     Z  ModRM and z                      p  a prefix
//   w  2 bytes       e  3 bytes         v  2, 4 or 8 bytes                  o  an address
//   d  4 bytes       g  m, or B for `test`                                  G  m, or Z for `test`
constexpr std::string_view kOneByteForms =
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp"
    "................"
    "xxxmppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "oooo....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "bbbbbbbbddxb...."
    "p.pp..gG......mm";
constexpr std::string_view kTwoByteForms =
    "mmmmx.....x.xm.B"
    "mmmmmmmmmmmmmmmm"
    "mmmmxxxxmmmmmmmm"
    "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd"
    "mmmmmmmmmmmmmmmm"
    "...mBmmm...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";
static_assert(kOneByteForms.size() == 256 && kTwoByteForms.size() == 256);

constexpr std::array<uint8_t, 16> kDwarfNumbers = {0, 2, 1,  3,  7,  6,  4,  5,
                                                   8, 9, 10, 11, 12, 13, 14, 15};
constexpr uint16_t kOtherOpcode = 0x200;

Instruction::Flow FlowOf(const Instruction& instruction) {
  using enum InstructionFlow;
  const uint16_t opcode = instruction.opcode;
  if (opcode >> 4 == 0x7 || opcode >> 4 == 0x18 || opcode >> 2 == 0xe0 >> 2) return kBranch;
  switch (opcode) {
    case 0xe8:
      return kCall;
    case 0xe9:
    case 0xeb:
      return kJump;
    case 0xc2:
    case 0xc3:
      return kReturn;
    case 0xca:  // Far returns.
    case 0xcb:
    case 0xcf:
    case 0xcc:   // int3
    case 0xf4:   // hlt
    case 0x10b:  // ud2, ud1, ud0
    case 0x1b9:
    case 0x1ff:
      return kTrap;
    case 0xff: {
      constexpr std::array kByExtension = {kNext,         kNext, kIndirectCall, kTrap,
                                           kIndirectJump, kTrap, kNext,         kTrap};
      return kByExtension[instruction.extension];
    }
    default:
      return kNext;
  }
}

class Decoder {
 public:
  Decoder(Bytes code, uintptr_t address) : in_(code), size_(code.size()) { out_.address = address; }

  std::optional<Instruction> Run() {
    char form = ReadOpcode(ReadPrefixes());
    if (form == 'm' || (form >= 'A' && form <= 'Z') || form == 'g') ReadOperands();
    if (form == 'g' || form == 'G') form = out_.extension > 1 ? 'm' : form == 'g' ? 'B' : 'Z';
    ReadImmediate(form);
    const size_t length = size_ - in_.rest().size();
    if (!in_.ok() || form == 'x' || length > Instruction::kMaxLength) return std::nullopt;
    out_.length = static_cast<uint8_t>(length);
    out_.flow = FlowOf(out_);
    return out_;
  }

 private:
  uint8_t Byte() { return in_.Fixed<uint8_t>(); }
  // `rex_bit` is the one that extends this field.
  uint8_t Register(uint8_t field, uint8_t rex_bit) const {
    return kDwarfNumbers[(field & 7) | ((rex_ & rex_bit) != 0 ? 8 : 0)];
  }

  // Returns the byte after them.
  uint8_t ReadPrefixes() {
    uint8_t byte = Byte();
    for (; kOneByteForms[byte] == 'p'; byte = Byte()) {
      rex_ = byte >> 4 == 4 ? byte : 0;
      has_short_operands_ |= byte == 0x66;
      has_short_addresses_ |= byte == 0x67;
      has_segment_ |= byte == 0x64 || byte == 0x65;
    }
    out_.is_wide = (rex_ & 8) != 0;
    return byte;
  }

  // These two return the form.
  char ReadOpcode(uint8_t first) {
    const bool is_xop = first == 0x8f && !in_.rest().empty() && (in_.rest()[0] & 0x1f) >= 8;
    if (first == 0xc4 || first == 0xc5 || first == 0x62 || is_xop) return ReadVectorOpcode(first);
    if (first != 0x0f) {
      out_.opcode = first;
      out_.reg = Register(first, 1);
      return kOneByteForms[first];
    }
    const uint8_t second = Byte();
    if (second != 0x38 && second != 0x3a) {
      out_.opcode = 0x100 | second;
      return kTwoByteForms[second];
    }
    out_.opcode = kOtherOpcode | Byte();
    return second == 0x38 ? 'm' : 'B';
  }

  // VEX, EVEX and XOP.
  char ReadVectorOpcode(uint8_t escape) {
    const uint8_t first = Byte();
    const int map = escape == 0xc5 ? 1 : first & (escape == 0x62 ? 7 : 0x1f);
    in_.Take(escape == 0xc5 ? 0 : escape == 0x62 ? 2 : 1);
    const uint8_t opcode = Byte();
    out_.opcode = kOtherOpcode | opcode;
    if (map == 1 && opcode == 0x77) return '.';  // vzeroupper
    if (map == 1) return kTwoByteForms[opcode] == 'B' ? 'B' : 'm';
    constexpr std::string_view kByMap = "xxmBxmmxBmZ";
    return static_cast<size_t>(map) < kByMap.size() ? kByMap[map] : 'x';
  }

  void ReadOperands() {
    const uint8_t modrm = Byte();
    const int mode = modrm >> 6;
    out_.extension = modrm >> 3 & 7;
    out_.reg = Register(out_.extension, 4);
    out_.base = Register(modrm, 1);
    out_.is_memory = mode != 3;
    if (!out_.is_memory) return;
    bool has_no_base = mode == 0 && (modrm & 7) == 5;
    if (has_no_base) out_.base = kProgramCounter;
    if ((modrm & 7) == 4) {
      const uint8_t sib = Byte();
      has_no_base = mode == 0 && (sib & 7) == 5;
      const bool has_index = Register(sib >> 3, 2) != kStackPointer;
      out_.base = has_no_base || has_index ? Instruction::kNoRegister : Register(sib, 1);
    }
    if (has_segment_ || has_short_addresses_) out_.base = Instruction::kNoRegister;
    if (mode == 1) out_.displacement = in_.Fixed<int8_t>();
    if (mode == 2 || has_no_base) out_.displacement = in_.Fixed<int32_t>();
  }

  void ReadImmediate(char form) {
    if (form == 'v') form = out_.is_wide ? 'q' : 'z';
    if (form == 'o') form = has_short_addresses_ ? 'd' : 'q';
    if (form == 'z' || form == 'Z') form = has_short_operands_ && !out_.is_wide ? 'w' : 'd';
    if (form == 'b' || form == 'B') out_.immediate = in_.Fixed<int8_t>();
    if (form == 'w' || form == 'e') out_.immediate = in_.Fixed<uint16_t>();
    if (form == 'e') Byte();
    if (form == 'd') out_.immediate = in_.Fixed<int32_t>();
    if (form == 'q') out_.immediate = in_.Fixed<int64_t>();
  }

  DwarfReader in_;
  size_t size_;
  Instruction out_;
  uint8_t rex_ = 0;
  bool has_short_operands_ = false;
  bool has_short_addresses_ = false;
  bool has_segment_ = false;
};

}  // namespace

std::optional<Instruction> Decode(Bytes code, uintptr_t address) {
  return Decoder(code, address).Run();
}

}  // namespace profrt
