#include "runtime/unwind/sites.h"

#include <sys/mman.h>

#include <bit>
#include <cerrno>

#include "runtime/base/hash.h"

namespace profrt {
namespace {

constinit uintptr_t fiber_exit = 0;

// Not whether it can be read: protection keys hide a JIT's code from signal handlers.
bool IsUnmapped(uintptr_t address) {
  return static_cast<intptr_t>(address) < 0 ||
         Syscall(SYS_msync, address & -PageSize(), PageSize(), MS_ASYNC) == -ENOMEM;
}

}  // namespace

[[gnu::hot]] Sites::~Sites() {
  if (holds_gate_) library_gate.Leave();
}

[[gnu::hot]] void Sites::Prefetch(AddressRange stack_part) const {
  const std::array<AddressRange, 2> ranges = StartUpRanges();
  // Starting on a cache line loses no slot at the end of a page.
  for (uintptr_t begin = stack_part.begin & -uintptr_t{64}; begin < stack_part.end;
       begin += 64 * kStackAlignment) {
    for (uint64_t found = FindLikelyReturnAddresses(begin, stack_part.end, ranges); found != 0;
         found &= found - 1) {
      const uintptr_t slot = begin + (std::countr_zero(found) + 1) * kStackAlignment - sizeof slot;
      cache_.Prefetch(Key(salt_, WithoutSignature(Memory::At(slot)) - 1, Use::kCaller));
    }
  }
}

bool Sites::MayReadLibrary(const Module& module) {
  if (executing_.Contains(module.range().begin)) return true;
  holds_gate_ = holds_gate_ || library_gate.TryEnter();
  // It may have gone between being found and the gate being entered.
  const std::optional<Module> again =
      holds_gate_ ? Module::Containing(module.range().begin) : std::nullopt;
  return again == module;
}

std::optional<Module> Sites::ReadableModule(uintptr_t pc) {
  const std::optional<Module> module = Module::Containing(pc);
  return module && (module->IsPermanent() || MayReadLibrary(*module)) ? module : std::nullopt;
}

void Sites::Prepare() { fiber_exit = FindFiberExit(); }

bool Sites::IsFiberExit(uintptr_t return_address) { return return_address == fiber_exit; }

std::optional<uint64_t> Sites::SaltOf(const std::optional<Module>& module) {
  // A library may be loaded here later, so this must not be found without asking the loader.
  if (!module) return Mix(salt_, 0);
  if (module->IsPermanent()) return salt_;
  if (!MayReadLibrary(*module)) return std::nullopt;
  library_ = module->range();
  library_salt_ = Mix(Mix(salt_, module->Identity()), library_.begin);
  return library_salt_;
}

uint64_t Sites::Fingerprint(uintptr_t pc) {
  if (StartUpRanges()[0].Contains(pc)) return Mix(salt_, pc);
  if (library_.Contains(pc)) return Mix(library_salt_, pc);
  return Mix(SaltOf(Module::Containing(pc)).value_or(0), pc);
}

void Sites::Refine(uintptr_t pc, Use use, Rule rule) {
  const uint32_t id = Find(pc, use).id();
  if (const std::optional<uint64_t> salt = SaltOf(Module::Containing(pc)))
    cache_.Add(Key(*salt, pc, use), Site(rule, id).bits());
}

Site Sites::Resolve(uintptr_t pc, Use use) {
  if (use == Use::kCaller && (pc + 1 == 0 || IsFiberExit(pc + 1))) return {Rule::kBottom, 0};
  const std::optional<Module> module = Module::Containing(pc);
  if (module && use != Use::kCaller) executing_ = module->range();
  const std::optional<uint64_t> salt = SaltOf(module);
  if (!salt) return {Rule::kNotCode, 0};
  const uint64_t key = Key(*salt, pc, use);
  if (const uint64_t bits = cache_.Find(key); bits != 0) return Site(bits);
  const Site site = Describe(module, pc, use);
  if (site.rule().kind() != Rule::kNotCode) cache_.Add(key, site.bits());
  return site;
}

Site Sites::Describe(const std::optional<Module>& module, uintptr_t pc, Use use) const {
  const std::optional<Module::Segment> segment = module ? module->CodeSegment(pc) : std::nullopt;
  if (!segment) {
    const bool is_junk = use == Use::kCaller && (module || IsUnmapped(pc));
    if (is_junk) return {Rule::kNotCode, 0};
    return {Rule::kGenerated, namer_({nullptr, {}, pc, use})};
  }
  const UnwindTables tables = module->Tables();
  Rule rule = Rule::kNoTable;
  if (IsBareSignalReturn(pc, segment->range)) {
    rule = Rule::kComplex;
  } else if (const std::optional<FrameDescription> description = FindFrameDescription(tables, pc)) {
    if (const std::optional<FrameRow> row = FindFrameRow(tables, *description, pc)) {
      rule = Rule::Of(*row, description->is_signal_frame);
    }
    if (use == Use::kFunction) pc = std::max(description->function.begin, segment->range.begin);
  } else if (use == Use::kCaller && IsBoostFiberExit({reinterpret_cast<const uint8_t*>(pc + 1),
                                                      segment->range.end - (pc + 1)})) {
    return {Rule::kBottom, 0};
  }
  return {rule, namer_({&*module, *segment, pc, use})};
}

}  // namespace profrt
