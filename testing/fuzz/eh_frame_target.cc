// Unwinds one frame by damaged tables. The input is an address, some bytes to overwrite in a good
// index, CIE and FDE, and then the FDE's program, which is also run as an expression.

#include <array>

#include "runtime/arch/frame_rule.h"
#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/expression.h"
#include "testing/fuzz/frame_tables.h"
#include "testing/fuzz/target.h"

namespace profrt::testing {
namespace {

void Unwind(DwarfReader input) {
  const auto offset = input.Fixed<uint8_t>();
  const Bytes edits = input.Take(input.Fixed<uint8_t>() % 8 * 2);
  FrameTables made(input.rest());
  for (size_t i = 0; i < edits.size(); i += 2) {
    made.bytes()[edits[i] % made.bytes().size()] = edits[i + 1];
  }

  std::array<uintptr_t, 64> stack;
  const auto base = reinterpret_cast<uintptr_t>(stack.data());
  for (size_t i = 0; i < stack.size(); ++i) stack[i] = base + i * 40 % sizeof stack;
  Registers callee;
  for (size_t number = 1; number < kRegisterCount; ++number) callee.Set(number, stack[number]);
  Memory memory({base, base + sizeof stack});
  memory.EnterStack(base);
  EvaluateExpression(input.rest(), base, callee, memory);

  const UnwindTables tables = made.tables();
  const uintptr_t pc = made.function() + offset;
  const std::optional<FrameDescription> description = FindFrameDescription(tables, pc);
  Require(description || !edits.empty(), "good tables describe their function");
  if (!description) return;
  Require(description->function.Contains(pc), "a description covers the address");
  const std::optional<FrameRow> row = FindFrameRow(tables, *description, pc);
  if (!row) return;
  const std::optional<Registers> caller = ApplyFrameRow(tables, *row, callee, memory);
  const Rule rule = Rule::Of(*row, description->is_signal_frame);
  Require(rule.bits() >> Rule::kBits == 0, "a rule fits its bits");
  if (!caller || rule.kind() > Rule::kFromFramePointer) return;

  const size_t from = rule.kind() == Rule::kFromStackPointer ? kStackPointer : kFramePointer;
  const uintptr_t cfa = callee.Get(from).value() + rule.cfa_offset();
  // Memory outside the array may change between two reads.
  if (cfa < base + 64 || cfa > base + sizeof stack) return;
  bool agrees = caller->Get(kStackPointer) == cfa &&
                caller->Get(kProgramCounter) == memory.Read(cfa - sizeof(uintptr_t));
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    const std::optional<uintptr_t> value =
        rule.saves(i) ? memory.Read(cfa - rule.saved_below(i)) : callee.Get(kCalleeSaved[i]);
    agrees = agrees && caller->Get(kCalleeSaved[i]) == value;
  }
  Require(agrees, "a compact rule gives what its row gives");
}

}  // namespace
}  // namespace profrt::testing

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  profrt::testing::Unwind(profrt::DwarfReader({data, size}));
  return 0;
}
