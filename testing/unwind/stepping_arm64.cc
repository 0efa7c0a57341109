// A program cannot have this processor interrupt each instruction. So each is run alone, from a
// copy that ends in a trap, and those that depend on their address are emulated. Nothing here
// shares code with the decoder that is under test.

#include <sys/mman.h>

#include "testing/unwind/stepping.h"

asm(R"(
  .pushsection .text
  .globl StepThrough
  .type StepThrough, %function
StepThrough:
  .cfi_startproc
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  brk #1
  blr x0
StepsEnd:
  ldp x29, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const char StepsEnd[];

namespace profrt {
namespace {

constexpr uint32_t Trap(uint32_t number) { return 0xd4200000 | number << 5; }
constexpr uint32_t kStart = Trap(1);
constexpr uint32_t kGoOn = Trap(2);
constexpr uint32_t kBranched = Trap(3);

using Copy = std::array<uint32_t, 4>;
constexpr size_t kCopyCount = 1 << 16;
Copy* const copies =
    static_cast<Copy*>(mmap(nullptr, kCopyCount * sizeof(Copy), PROT_READ | PROT_WRITE | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

// Of the instruction whose copy is running.
thread_local uintptr_t next_pc;
thread_local uintptr_t branch_target;

uint32_t CodeAt(uintptr_t pc) { return *reinterpret_cast<const uint32_t*>(pc); }
int64_t Signed(uint32_t code, int lowest, int width) {
  return static_cast<int32_t>(code << (32 - lowest - width)) >> (32 - width);
}
bool IsCall(uint32_t code) { return code >> 26 == 0x25 || code >> 21 == 0x6b1; }
bool IsReturn(uint32_t code) { return code >> 21 == 0x6b2; }

bool Emulate(mcontext_t& machine) {
  const uintptr_t pc = machine.pc;
  const uint32_t code = CodeAt(pc);
  const int64_t distance = Signed(code, 5, 19) * 4;
  machine.pc += 4;
  if ((code >> 26 & 0x1f) == 0x05) {  // b, bl
    machine.pc = pc + Signed(code, 0, 26) * 4;
  } else if (code >> 24 == 0xd6) {  // br, blr, ret
    machine.pc = WithoutSignature(machine.regs[std::min(code >> 5 & 31, 30U)]);
  } else if ((code >> 24 & 0x1f) == 0x10) {  // adr, adrp
    const int64_t offset = distance + (code >> 29 & 3);
    machine.regs[code & 31] = code >> 31 != 0 ? (pc & -4096) + offset * 4096 : pc + offset;
  } else if ((code >> 24 & 0xbf) == 0x18) {  // ldr of a literal
    machine.regs[code & 31] = code >> 30 != 0 ? Memory::At(pc + distance) : CodeAt(pc + distance);
  } else {
    machine.pc = pc;
    return false;
  }
  if (IsCall(code)) machine.regs[kLinkRegister] = pc + 4;
  return true;
}

void RunCopy(mcontext_t& machine) {
  uint32_t code = CodeAt(machine.pc);
  next_pc = machine.pc + 4;
  const bool tests_bit = (code >> 25 & 0x3f) == 0x1b;
  if (tests_bit || code >> 24 == 0x54 || (code >> 25 & 0x3f) == 0x1a) {
    const int width = tests_bit ? 14 : 19;
    branch_target = machine.pc + Signed(code, 5, width) * 4;
    code = (code & ~(((1U << width) - 1) << 5)) | 2 << 5;
  } else if ((code & 0x3fa00000) == 0x08000000) {
    // A trap would make each exclusive store fail, so it and its load become ordinary ones.
    if (const uint32_t status = code >> 16 & 31; status != 31) machine.regs[status] = 0;
    code |= 0x009f8000;
  }
  Copy& copy = copies[code * 0x9e3779b1U >> 16];
  if (copy[0] != code) {
    copy = {code, kGoOn, kBranched};
    __builtin___clear_cache(reinterpret_cast<char*>(&copy), reinterpret_cast<char*>(&copy + 1));
  }
  machine.pc = reinterpret_cast<uintptr_t>(&copy);
}

}  // namespace

void VisitSignal(int signo, ucontext_t& context, Visitor visit) {
  mcontext_t& machine = context.uc_mcontext;
  if (signo != SIGTRAP) return visit(context);
  const uint32_t trap = CodeAt(machine.pc);
  machine.pc = trap == kGoOn ? next_pc : trap == kBranched ? branch_target : machine.pc + 4;
  if (trap == Trap(0)) return visit(context);
  if (trap == kStart) Emulate(machine);
  do {
    if (machine.pc == reinterpret_cast<uintptr_t>(StepsEnd)) return;
    visit(context);
  } while (Emulate(machine));
  // A signal must not find the thread in a copy, so the steps end where one is sent.
  if (CodeAt(machine.pc) != kSystemCallInstruction || machine.regs[8] != SYS_tgkill)
    RunCopy(machine);
}

void CallList::FollowCalls(const ucontext_t& context) {
  if (last_pc_ == 0 || IsCall(CodeAt(last_pc_))) {
    calls_.addresses[calls_.depth++] = RegisterOf(context, kLinkRegister) - 1;
  } else if (IsReturn(CodeAt(last_pc_))) {
    --calls_.depth;
  }
}

}  // namespace profrt
