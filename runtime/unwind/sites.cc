#include "runtime/unwind/sites.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>

namespace profrt {
namespace {

constinit uintptr_t fiber_exit = 0;

// Not whether it can be read: protection keys hide a JIT's code from signal handlers.
bool IsUnmapped(uintptr_t address) {
  return static_cast<intptr_t>(address) < 0 ||
         Syscall(SYS_msync, address & -PageSize(), PageSize(), MS_ASYNC) == -ENOMEM;
}

}  // namespace

[[gnu::hot]] void Sites::Prefetch(AddressRange stack_part) const {
  const std::array<AddressRange, 2> ranges = StartUpRanges();
  // Starting on a cache line loses no slot at the end of a page.
  for (uintptr_t begin = stack_part.begin & -uintptr_t{64}; begin < stack_part.end;
       begin += 64 * kStackAlignment) {
    for (uint64_t found = FindLikelyReturnAddresses(begin, stack_part.end, ranges); found != 0;
         found &= found - 1) {
      const uintptr_t step =
          begin + static_cast<uint32_t>(std::countr_zero(found)) * kStackAlignment;
      const uintptr_t slot = step + kStackAlignment - sizeof slot;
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

bool Sites::IsCodeInFile(uintptr_t address) {
  if (IsInPlace(address)) return true;
  const std::optional<Module> module = ReadableModule(address);
  return module && module->CodeSegment(address);
}

void Sites::Prepare() { fiber_exit = FindFiberExit(); }

bool Sites::IsFiberExit(uintptr_t return_address) { return return_address == fiber_exit; }

[[gnu::hot]] std::optional<uint64_t> Sites::SaltOf(const std::optional<Module>& module) {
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
  const std::optional<uint64_t> salt =
      IsInPlace(pc) ? place_->salt : SaltOf(Module::Containing(pc));
  if (salt) cache_.Add(Key(*salt, pc, use), Site(rule, id).bits());
}

[[gnu::hot]] Site Sites::Resolve(uintptr_t pc, Use use) {
  if (use == Use::kCaller && (pc + 1 == 0 || IsFiberExit(pc + 1))) return {Rule::kBottom, 0};
  std::optional<Module> module;
  std::optional<uint64_t> salt;
  if (IsInPlace(pc)) {
    module = place_->module;
    salt = place_->salt;
  } else {
    module = Module::Containing(pc);
    if (module && use != Use::kCaller) executing_ = module->range();
    salt = SaltOf(module);
  }
  if (!salt) return {Rule::kNotCode, 0};
  const uint64_t key = Key(*salt, pc, use);
  if (const uint64_t bits = cache_.FindOrRecover(key); bits != 0) return Site(bits);

  if (module && !IsInPlace(pc)) {
    if (const std::optional<Module::Segment> segment = module->CodeSegment(pc))
      place_ = Place{*module, *segment, *salt};
  }
  if (!IsInPlace(pc) && use == Use::kCaller && (module || IsUnmapped(pc)))
    return {Rule::kNotCode, 0};
  const Site site = IsInPlace(pc) ? Describe(*place_, pc, use)
                                  : Site(Rule::kGenerated, namer_({nullptr, {}, pc, use}));
  last_new_ = IsInPlace(pc) ? pc : 0;
  cache_.Add(key, site.bits());
  return site;
}

[[gnu::noinline]] std::optional<Sites::Row> Sites::RowFromTables(const Place& place,
                                                                 uintptr_t pc) const {
  // A large program with few tables would pay for a search of them at every new address.
  constexpr uintptr_t kStretch = 1 << 19;
  const uintptr_t stretch = pc & -kStretch;
  const uint64_t undescribed_key = Mix(Mix(place.salt, stretch), kStretch);
  if (cache_.Find(undescribed_key) != 0) return std::nullopt;
  const UnwindTables tables = place.module.Tables();
  AddressRange gap;
  const std::optional<FrameDescription> description = FindFrameDescription(tables, pc, &gap);
  if (!description) {
    // Another file may share a stretch that reaches out of this one.
    const auto is_bare = [&](uintptr_t at) {
      return gap.Contains(at) && place.segment.range.Contains(at);
    };
    if (is_bare(stretch) && is_bare(stretch + kStretch - 1)) cache_.Add(undescribed_key, 1);
    return std::nullopt;
  }
  Row found = {
      Rule::kNoTable, {}, std::max(description->function.begin, place.segment.range.begin)};
  if (const std::optional<FrameRow> row = FindFrameRow(tables, *description, pc, &found.extent))
    found.rule = Rule::Of(*row, description->is_signal_frame);
  return found;
}

[[gnu::hot]] std::optional<Rule> Sites::RuleOfLeaf(const Place& place, uintptr_t pc) const {
  const uint64_t key = BlockKey(place.salt, pc);
  const uintptr_t block = pc & -kBlockSize;
  // In place of an id, it has where in the block the row begins and ends.
  const Site known(cache_.Find(key));
  if (AddressRange{block + (known.id() >> 8), block + (known.id() & 0xff)}.Contains(pc))
    return known.rule();
  const std::optional<Row> row = RowFromTables(place, pc);
  if (!row) return std::nullopt;
  const auto offset = [block](uintptr_t at) {
    return static_cast<uint32_t>(std::clamp(at, block, block + kBlockSize) - block);
  };
  Remember(key, {row->rule, offset(row->extent.begin) << 8 | offset(row->extent.end)});
  return row->rule;
}

[[gnu::hot]] Site Sites::Describe(const Place& place, uintptr_t pc, Use use) const {
  uintptr_t function = pc;
  std::optional<Rule> rule;
  if (place.module.ReturnsFromSignal(pc)) {
    rule = Rule::kComplex;
  } else if (use == Use::kExecuting) {
    rule = RuleOfLeaf(place, pc);
  } else if (const std::optional<Row> row = RowFromTables(place, pc)) {
    rule = row->rule;
    function = row->function;
  }
  // With no rule the code is about to be read, and it can arrive while the address is named.
  for (uintptr_t line = 0; line < 4 && !rule; ++line)
    __builtin_prefetch(reinterpret_cast<const void*>(pc - 64 * line));
  const uint32_t id =
      namer_({&place.module, place.segment, use == Use::kFunction ? function : pc, use,
              Mix(Mix(place.salt, place.segment.range.begin), place.segment.range.end)});
  if (rule) return {*rule, id};
  const Bytes after = {reinterpret_cast<const uint8_t*>(pc + 1),
                       place.segment.range.end - (pc + 1)};
  if (use == Use::kCaller && IsBoostFiberExit(after)) return {Rule::kBottom, 0};
  if (use == Use::kCaller && place.module.IsOutermost(pc)) return {Rule::kOutermost, id};
  return {Rule::kNoTable, id};
}

}  // namespace profrt
