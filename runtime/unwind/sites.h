// What is known of a code address: how to leave its frame, and the id that the caller gave it.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_SITES_H_
#define PROFRT_RUNTIME_UNWIND_SITES_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "runtime/arch/frame_rule.h"
#include "runtime/base/hash.h"
#include "runtime/unwind/module.h"
#include "runtime/unwind/site_cache.h"

namespace profrt {

class Site {
 public:
  static constexpr uint32_t kMaxId = (1 << (64 - Rule::kBits)) - 1;

  constexpr explicit Site(uint64_t bits) : bits_(bits) {}
  constexpr Site(Rule rule, uint32_t id) : bits_(rule.bits() | uint64_t{id} << Rule::kBits) {}

  constexpr Rule rule() const { return Rule::FromBits(bits_); }
  constexpr uint32_t id() const { return static_cast<uint32_t>(bits_ >> Rule::kBits); }
  constexpr uint64_t bits() const { return bits_; }

 private:
  uint64_t bits_;
};

// Lasts for one stack.
class Sites {
 public:
  enum class Use : uint8_t {
    kExecuting,  // The interrupted instruction, which is certainly mapped.
    kCaller,     // Read from the stack, so possibly junk.
    kFunction,   // The start of the function that is executing.
  };
  struct Code {
    const Module* module;  // Null for generated code.
    Module::Segment segment;
    uintptr_t address;
    Use use;
    // A key in the cache for what holds of the whole segment. It changes with the salt and the
    // file.
    uint64_t segment_key = 0;
  };
  // Gives an address an id up to Site::kMaxId. Its answers are cached under `salt`.
  using Namer = absl::FunctionRef<uint32_t(const Code&)>;

  // Call once before the rest. Not for a handler.
  static void Prepare();

  Sites(SiteCache& cache, uint64_t salt, Namer namer) : cache_(cache), salt_(salt), namer_(namer) {}
  Sites(const Sites&) = delete;
  Sites& operator=(const Sites&) = delete;
  ~Sites() {
    if (holds_gate_) library_gate.Leave();
  }

  [[gnu::always_inline]] Site Find(uintptr_t pc, Use use) {
    uint64_t bits = cache_.Find(Key(salt_, pc, use));
    if (bits != 0) [[likely]]
      return Site(bits);
    if (library_.Contains(pc)) bits = cache_.Find(Key(library_salt_, pc, use));
    if (bits != 0) [[likely]]
      return Site(bits);
    return Resolve(pc, use);
  }

  // Starts fetching what Find() will need for the return addresses in a part of the stack. Each
  // step of a walk waits for the last one's lookup, so cache misses would otherwise come one after
  // another.
  void Prefetch(AddressRange stack_part) const;
  static constexpr size_t kMaxPrefetched = 4096;
  // The same for the interrupted instruction.
  void PrefetchLeaf(uintptr_t pc) const {
    cache_.Prefetch(Key(salt_, pc, Use::kExecuting));
    cache_.Prefetch(BlockKey(salt_, pc));
  }

  // The module that holds `pc`, if there is one and it can be read.
  std::optional<Module> ReadableModule(uintptr_t pc);

  bool IsCodeInFile(uintptr_t address);

  // If Find() has just met `pc` for the first time, in a file: the segment that holds it.
  std::optional<AddressRange> SegmentOfNew(uintptr_t pc) const {
    return pc == last_new_ && place_ ? std::optional(place_->segment.range) : std::nullopt;
  }

  // Differs for each address, and for each file that is ever loaded there.
  uint64_t Fingerprint(uintptr_t pc);
  // Keeps other findings in the cache, under keys that are mixed from fingerprints.
  void Remember(uint64_t key, Site finding) const { cache_.Add(key, finding.bits()); }
  std::optional<Site> Recall(uint64_t key) const {
    const uint64_t bits = cache_.FindOrRecover(key);
    return bits != 0 ? std::optional(Site(bits)) : std::nullopt;
  }

  // Has Find() give `rule` for an address of a file from now on.
  void Refine(uintptr_t pc, Use use, Rule rule);

  static bool IsFiberExit(uintptr_t return_address);

 private:
  static uint64_t Key(uint64_t salt, uintptr_t pc, Use use) {
    return SiteCache::Key(salt, use == Use::kFunction ? ~pc : pc);
  }

  // Most samples meet an instruction for the first time, but one of its neighbours has been met. So
  // each block of code keeps the last rule that was found in it, and which of its bytes have that.
  static constexpr uintptr_t kBlockSize = 64;
  static uint64_t BlockKey(uint64_t salt, uintptr_t pc) { return Mix(~salt, pc / kBlockSize); }

  // A code segment that the walk may read. New addresses come in runs within one.
  struct Place {
    Module module;
    Module::Segment segment;
    uint64_t salt;
  };

  // Empty if the module cannot be read.
  std::optional<uint64_t> SaltOf(const std::optional<Module>& module);
  Site Resolve(uintptr_t pc, Use use);
  Site Describe(const Place& place, uintptr_t pc, Use use) const;
  // These are empty if the tables do not describe `pc`.
  struct Row {
    Rule rule;
    AddressRange extent;
    uintptr_t function;
  };
  std::optional<Row> RowFromTables(const Place& place, uintptr_t pc) const;
  std::optional<Rule> RuleOfLeaf(const Place& place, uintptr_t pc) const;
  bool IsInPlace(uintptr_t pc) const { return place_ && place_->segment.range.Contains(pc); }
  bool MayReadLibrary(const Module& module);

  SiteCache::View cache_;
  uint64_t salt_;
  Namer namer_;
  // The unloadable library that the walk was last in. Its keys depend on which file it is.
  AddressRange library_;
  uint64_t library_salt_ = 0;
  AddressRange executing_;
  std::optional<Place> place_;
  uintptr_t last_new_ = 0;
  bool holds_gate_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_SITES_H_
