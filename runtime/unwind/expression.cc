#include "runtime/unwind/expression.h"

#include <array>

namespace profrt {
namespace {

enum Operation : uint8_t {
  kAddr = 0x03,
  kDeref = 0x06,
  kConst1u = 0x08,
  kConst1s = 0x09,
  kConst2u = 0x0a,
  kConst2s = 0x0b,
  kConst4u = 0x0c,
  kConst4s = 0x0d,
  kConst8u = 0x0e,
  kConst8s = 0x0f,
  kConstu = 0x10,
  kConsts = 0x11,
  kDup = 0x12,
  kDrop = 0x13,
  kOver = 0x14,
  kPick = 0x15,
  kSwap = 0x16,
  kAnd = 0x1a,
  kMinus = 0x1c,
  kMul = 0x1e,
  kNeg = 0x1f,
  kNot = 0x20,
  kOr = 0x21,
  kPlus = 0x22,
  kPlusUconst = 0x23,
  kShl = 0x24,
  kShr = 0x25,
  kShra = 0x26,
  kXor = 0x27,
  kBra = 0x28,
  kEq = 0x29,
  kGe = 0x2a,
  kGt = 0x2b,
  kLe = 0x2c,
  kLt = 0x2d,
  kNe = 0x2e,
  kSkip = 0x2f,
  kLit0 = 0x30,
  kLit31 = 0x4f,
  kBreg0 = 0x70,
  kBreg31 = 0x8f,
  kBregx = 0x92,
  kDerefSize = 0x94,
  kNop = 0x96,
};

std::optional<uint64_t> Combine(uint8_t operation, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  switch (operation) {
    case kAnd:
      return left & right;
    case kOr:
      return left | right;
    case kXor:
      return left ^ right;
    case kPlus:
      return left + right;
    case kMinus:
      return left - right;
    case kMul:
      return left * right;
    case kShl:
      return left << (right & 63);
    case kShr:
      return left >> (right & 63);
    case kShra:
      return signed_left >> (right & 63);
    case kEq:
      return left == right;
    case kNe:
      return left != right;
    case kGe:
      return signed_left >= signed_right;
    case kGt:
      return signed_left > signed_right;
    case kLe:
      return signed_left <= signed_right;
    case kLt:
      return signed_left < signed_right;
    default:
      return std::nullopt;
  }
}

class Evaluator {
 public:
  Evaluator(Bytes expression, const Registers& registers, Memory& memory)
      : expression_(expression), in_(expression), registers_(registers), memory_(memory) {}

  std::optional<uintptr_t> Run(std::optional<uintptr_t> initial) {
    if (initial) Push(initial);
    // Branches can loop.
    constexpr int kMaxSteps = 100;
    for (int step = 0; step < kMaxSteps && !in_.rest().empty(); ++step) Execute();
    const uint64_t result = Pop();
    return in_.ok() && in_.rest().empty() ? std::optional(result) : std::nullopt;
  }

 private:
  void Push(std::optional<uint64_t> value) {
    if (!value || depth_ == stack_.size()) return in_.Fail();
    stack_[depth_++] = *value;
  }
  std::optional<uint64_t> Peek(size_t below_top) const {
    return below_top < depth_ ? std::optional(stack_[depth_ - 1 - below_top]) : std::nullopt;
  }
  uint64_t Pop() {
    if (depth_ != 0) return stack_[--depth_];
    in_.Fail();
    return 0;
  }

  void PushRegister(uint64_t number) {
    const std::optional<uintptr_t> value =
        number < kRegisterCount ? registers_.Get(number) : ConstantRegister(number);
    const int64_t offset = in_.Sleb();
    Push(value ? std::optional(*value + offset) : std::nullopt);
  }

  void Dereference(unsigned size) {
    std::optional<uintptr_t> value = memory_.Read(Pop());
    if (value && size < sizeof(uintptr_t)) *value &= (uintptr_t{1} << 8 * size) - 1;
    Push(value);
  }

  void Branch(bool is_taken) {
    const auto distance = in_.Fixed<int16_t>();
    if (!is_taken || !in_.ok()) return;
    const size_t target = expression_.size() - in_.rest().size() + distance;
    if (target > expression_.size()) return in_.Fail();
    in_ = DwarfReader(expression_.subspan(target));
  }

  void Execute() {
    const auto operation = in_.Fixed<uint8_t>();
    if (operation >= kLit0 && operation <= kLit31) return Push(operation - kLit0);
    if (operation >= kBreg0 && operation <= kBreg31) return PushRegister(operation - kBreg0);
    switch (operation) {
      case kNop:
        return;
      case kConst1u:
        return Push(in_.Fixed<uint8_t>());
      case kConst1s:
        return Push(in_.Fixed<int8_t>());
      case kConst2u:
        return Push(in_.Fixed<uint16_t>());
      case kConst2s:
        return Push(in_.Fixed<int16_t>());
      case kConst4u:
        return Push(in_.Fixed<uint32_t>());
      case kConst4s:
        return Push(in_.Fixed<int32_t>());
      case kAddr:
      case kConst8u:
      case kConst8s:
        return Push(in_.Fixed<uint64_t>());
      case kConstu:
        return Push(in_.Uleb());
      case kConsts:
        return Push(in_.Sleb());
      case kBregx:
        return PushRegister(in_.Uleb());
      case kDeref:
        return Dereference(sizeof(uintptr_t));
      case kDerefSize:
        return Dereference(in_.Fixed<uint8_t>());
      case kDup:
        return Push(Peek(0));
      case kOver:
        return Push(Peek(1));
      case kPick:
        return Push(Peek(in_.Fixed<uint8_t>()));
      case kDrop:
        Pop();
        return;
      case kNeg:
        return Push(-Pop());
      case kNot:
        return Push(~Pop());
      case kPlusUconst:
        return Push(Pop() + in_.Uleb());
      case kSkip:
        return Branch(true);
      case kBra:
        return Branch(Pop() != 0);
      default:
        break;
    }
    const uint64_t right = Pop();
    const uint64_t left = Pop();
    if (operation != kSwap) return Push(Combine(operation, left, right));
    Push(right);
    Push(left);
  }

  Bytes expression_;
  DwarfReader in_;
  const Registers& registers_;
  Memory& memory_;
  std::array<uint64_t, 16> stack_;
  size_t depth_ = 0;
};

}  // namespace

std::optional<uintptr_t> EvaluateExpression(Bytes expression, std::optional<uintptr_t> initial,
                                            const Registers& registers, Memory& memory) {
  return Evaluator(expression, registers, memory).Run(initial);
}

}  // namespace profrt
