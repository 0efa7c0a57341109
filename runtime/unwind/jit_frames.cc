#include "runtime/unwind/jit_frames.h"

#include <atomic>
#include <cstdint>

#include "runtime/arch/frame_rule.h"
#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/module.h"

namespace profrt {
namespace {

constexpr size_t kMaxPushed = 12 * sizeof(uintptr_t);
constexpr size_t kMaxFrameSize = 256;

constinit std::atomic<uintptr_t> callers_begin = 0;
constinit std::atomic<uintptr_t> callers_end = 0;
constinit std::atomic<uintptr_t> called_function = 0;  // 0 if the JIT's code is called itself.
constinit std::atomic<uint64_t> rule_bits = Rule(Rule::kNoTable).bits();

void Describe(AddressRange callers, uintptr_t function, Rule rule) {
  callers_begin.store(callers.begin, std::memory_order_relaxed);
  callers_end.store(callers.end, std::memory_order_relaxed);
  called_function.store(function, std::memory_order_relaxed);
  rule_bits.store(rule.bits(), std::memory_order_release);
}

Caller CallerAt(Frame frame) {
  Caller caller = {};
  caller.registers.Set(kProgramCounter, frame.pc + 1);
  caller.registers.Set(kStackPointer, frame.sp);
  caller.registers.Set(kFramePointer, frame.fp);
  return caller;
}

}  // namespace

void DescribePushingJit(AddressRange module, size_t size) {
  if (size != 0) Describe(module, 0, Rule::Plain(Rule::kFromStackPointer, size, 0));
}

void DescribeJitInFrameOf(AddressRange module, AddressRange function) {
  const uintptr_t body = function.begin + (function.end - function.begin) / 2;
  const std::optional<Module> holder = Module::Containing(body);
  const UnwindTables tables = holder ? holder->Tables() : UnwindTables{};
  const std::optional<FrameDescription> description = FindFrameDescription(tables, body);
  const std::optional<FrameRow> row =
      description ? FindFrameRow(tables, *description, body) : std::nullopt;
  if (row) Describe(module, function.begin, Rule::Of(*row, false));
}

std::optional<Caller> LeaveJitFrame(Inference& inference, Memory& memory, const Callee& callee) {
  const Rule rule = Rule::FromBits(rule_bits.load(std::memory_order_acquire));
  if (rule.kind() > Rule::kFromFramePointer || !callee.is_generated || !callee.is_sp_exact)
    return std::nullopt;
  const AddressRange callers = {callers_begin.load(std::memory_order_relaxed),
                                callers_end.load(std::memory_order_relaxed)};
  const uintptr_t function = called_function.load(std::memory_order_relaxed);
  const uintptr_t sp = callee.registers.Get(kStackPointer).value_or(0);
  const uintptr_t fp = callee.registers.Get(kFramePointer).value_or(0);
  // A frame pointer further off may have been left alone by frames between, which would be lost.
  if (rule.kind() == Rule::kFromFramePointer && fp - sp > kMaxFrameSize) return std::nullopt;
  // A frame record nearby may be another JIT's, whose frames hold old return addresses.
  const bool may_have_pushed = function == 0 && fp - sp >= rule.cfa_offset() + kMaxPushed;
  for (size_t pushed = 0; pushed <= (may_have_pushed ? kMaxPushed : 0); pushed += sizeof sp) {
    Frame frame = {callee.pc, sp + pushed, fp};
    if (!rule.Step(memory, frame)) break;
    if (callers.Contains(frame.pc) &&
        inference.LinkOf(frame.pc + 1, function != 0 ? function : callee.pc).kind >=
            Inference::Link::kPossible) {
      return CallerAt(frame);
    }
  }
  return std::nullopt;
}

}  // namespace profrt
