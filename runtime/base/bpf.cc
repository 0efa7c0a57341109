#include "runtime/base/bpf.h"

#include <array>
#include <cstring>
#include <optional>

namespace profrt {
namespace {

std::optional<uint32_t> Calculate(uint16_t operation, uint32_t left, uint32_t right) {
  switch (operation) {
    case BPF_ADD:
      return left + right;
    case BPF_SUB:
      return left - right;
    case BPF_MUL:
      return left * right;
    case BPF_DIV:
      return right != 0 ? std::optional(left / right) : std::nullopt;
    case BPF_OR:
      return left | right;
    case BPF_AND:
      return left & right;
    case BPF_XOR:
      return left ^ right;
    case BPF_LSH:
      return left << (right & 31);
    case BPF_RSH:
      return left >> (right & 31);
    case BPF_NEG:
      return -left;
    default:
      return std::nullopt;
  }
}

std::optional<uint32_t> JumpDistance(const sock_filter& step, uint32_t left, uint32_t right) {
  switch (BPF_OP(step.code)) {
    case BPF_JA:
      return step.k;
    case BPF_JEQ:
      return left == right ? step.jt : step.jf;
    case BPF_JGT:
      return left > right ? step.jt : step.jf;
    case BPF_JGE:
      return left >= right ? step.jt : step.jf;
    case BPF_JSET:
      return (left & right) != 0 ? step.jt : step.jf;
    default:
      return std::nullopt;
  }
}

using Scratch = std::array<uint32_t, BPF_MEMWORDS>;

std::optional<uint32_t> Load(const sock_filter& step, const seccomp_data& call,
                             const Scratch& scratch) {
  switch (BPF_MODE(step.code)) {
    case BPF_IMM:
      return step.k;
    case BPF_LEN:
      return sizeof call;
    case BPF_MEM:
      return scratch[step.k % scratch.size()];
    case BPF_ABS: {
      uint32_t word;
      if (step.k > sizeof call - sizeof word) return std::nullopt;
      std::memcpy(&word, reinterpret_cast<const char*>(&call) + step.k, sizeof word);
      return word;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

uint32_t RunSeccompProgram(std::span<const sock_filter> program, const seccomp_data& call) {
  uint32_t accumulator = 0;
  uint32_t index = 0;
  Scratch scratch = {};
  // Jumps only go forward, so this ends.
  for (size_t at = 0; at < program.size(); ++at) {
    const sock_filter& step = program[at];
    const uint32_t operand = BPF_SRC(step.code) == BPF_X ? index : step.k;
    std::optional<uint32_t> result = 0;
    switch (BPF_CLASS(step.code)) {
      case BPF_LD:
        result = Load(step, call, scratch);
        accumulator = result.value_or(0);
        break;
      case BPF_LDX:
        result = Load(step, call, scratch);
        index = result.value_or(0);
        break;
      case BPF_ST:
        scratch[step.k % scratch.size()] = accumulator;
        break;
      case BPF_STX:
        scratch[step.k % scratch.size()] = index;
        break;
      case BPF_ALU:
        result = Calculate(BPF_OP(step.code), accumulator, operand);
        accumulator = result.value_or(0);
        break;
      case BPF_JMP:
        result = JumpDistance(step, accumulator, operand);
        at += result.value_or(0);
        break;
      case BPF_RET:
        return BPF_RVAL(step.code) == BPF_A ? accumulator : step.k;
      default:
        if (BPF_MISCOP(step.code) == BPF_TAX) {
          index = accumulator;
        } else {
          accumulator = index;
        }
    }
    if (!result) break;
  }
  return SECCOMP_RET_KILL_PROCESS;
}

}  // namespace profrt
