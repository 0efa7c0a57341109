#include "runtime/libc/loaded_elf.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <utility>

#include "runtime/base/syscall.h"
#include "runtime/libc/modules.h"

namespace profrt {
namespace {

constexpr Elf64_Versym kHiddenVersion = 0x8000;

// DT_GNU_HASH. A Bloom filter turns most absent names away. A bucket holds the index of its first
// symbol, and the chain the hash of each symbol from `first_symbol` on, whose lowest bit ends the
// bucket.
class HashTable {
 public:
  explicit HashTable(const uint32_t* words)
      : first_symbol_(words[1]),
        shift_(words[3]),
        filter_(reinterpret_cast<const uint64_t*>(words + 4), words[2]),
        buckets_(reinterpret_cast<const uint32_t*>(filter_.data() + filter_.size()), words[0]) {}

  std::span<const uint32_t> buckets() const { return buckets_; }

  // 0 if there is none.
  uint32_t BucketOf(uint32_t hash) const {
    if (buckets_.empty()) return 0;
    const uint64_t word = filter_[hash / 64 & (filter_.size() - 1)];
    if ((word >> hash % 64 & word >> (hash >> shift_) % 64 & 1) == 0) return 0;
    return buckets_[hash % static_cast<uint32_t>(buckets_.size())];
  }

  void PrefetchChain(uint32_t bucket) const {
    __builtin_prefetch(buckets_.data() + buckets_.size() + (bucket - first_symbol_));
  }

  // Calls `visit(index, hash)`.
  template <typename Visit>
  void ForEachIn(uint32_t bucket, const Visit& visit) const {
    if (bucket == 0) return;
    const uint32_t* const chain = buckets_.data() + buckets_.size();
    for (uint32_t index = bucket;; ++index) {
      visit(index, chain[index - first_symbol_]);
      if ((chain[index - first_symbol_] & 1) != 0) return;
    }
  }

 private:
  uint32_t first_symbol_;
  uint32_t shift_;
  std::span<const uint64_t> filter_;
  std::span<const uint32_t> buckets_;
};

// DT_HASH: the numbers of buckets and of symbols, the first symbol of each bucket, and the one that
// follows each symbol.
void ForEachInOldBucket(const uint32_t* words, std::string_view name,
                        absl::FunctionRef<void(uint32_t index)> visit) {
  uint32_t hash = 0;
  for (const unsigned char c : name) {
    hash = (hash << 4) + c;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  const uint32_t* const following = words + 2 + words[0];
  for (uint32_t at = words[0] != 0 ? words[2 + hash % words[0]] : 0; at != 0; at = following[at])
    visit(at);
}

// In one pass, since every program looks up over a hundred as it starts.
bool IsNamed(const char* text, std::string_view name) {
  return std::equal(name.begin(), name.end(), text, std::equal_to()) && text[name.size()] == 0;
}

const Elf64_Dyn* DynamicSection(uintptr_t base, std::span<const Elf64_Phdr> headers) {
  const auto header = std::ranges::find(headers, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  return header != headers.end() ? reinterpret_cast<Elf64_Dyn*>(base + header->p_vaddr) : nullptr;
}

LoadedElf OfLibrary(const link_map* map) { return LoadedElf::At(map != nullptr ? map->l_addr : 0); }

bool WhileUnprotected(uintptr_t begin, uintptr_t end, int protection,
                      absl::FunctionRef<void()> change) {
  if (Syscall(SYS_mprotect, begin, end - begin, protection | PROT_WRITE) != 0) return false;
  change();
  Syscall(SYS_mprotect, begin, end - begin, protection);
  return true;
}

}  // namespace

uint64_t LoadedElf::DynamicValue(Elf64_Sxword tag) const {
  for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

template <typename T>
T* LoadedElf::Table(uint64_t dynamic_value) const {
  // Only glibc's loader adds the base to these entries, and only where it can write them. One that
  // has it added lies near the dynamic section.
  constexpr uint64_t kFar = uint64_t{1} << 32;
  const bool is_address = dynamic_value >= base_ &&
                          dynamic_value - reinterpret_cast<uintptr_t>(dynamic_) + kFar < 2 * kFar;
  return reinterpret_cast<T*>(dynamic_value == 0 || is_address ? dynamic_value
                                                               : base_ + dynamic_value);
}

LoadedElf::LoadedElf(uintptr_t base, std::span<const Elf64_Phdr> headers)
    : LoadedElf(base, headers, DynamicSection(base, headers)) {}

LoadedElf::LoadedElf(uintptr_t base, std::span<const Elf64_Phdr> headers, const Elf64_Dyn* dynamic)
    : base_(base), headers_(headers), dynamic_(dynamic) {
  for (; dynamic != nullptr && dynamic->d_tag != DT_NULL; ++dynamic) {
    const uint64_t value = dynamic->d_un.d_val;
    if (dynamic->d_tag == DT_SYMTAB) symbols_ = Table<Elf64_Sym>(value);
    if (dynamic->d_tag == DT_STRTAB) names_ = Table<const char>(value);
    if (dynamic->d_tag == DT_VERSYM) versions_ = Table<const Elf64_Versym>(value);
    if (dynamic->d_tag == DT_GNU_HASH) hash_table_ = Table<const uint32_t>(value);
    if (dynamic->d_tag == DT_HASH) old_hash_table_ = Table<const uint32_t>(value);
  }
}

LoadedElf LoadedElf::At(uintptr_t start) {
  // A prelinked library has no base to find its headers by.
  if (start == 0) return {0, {}};
  const auto& file = *reinterpret_cast<const Elf64_Ehdr*>(start);
  const std::span headers(reinterpret_cast<const Elf64_Phdr*>(start + file.e_phoff), file.e_phnum);
  // gVisor's vDSO is not linked for address 0.
  return {start - std::ranges::find(headers, uint32_t{PT_LOAD}, &Elf64_Phdr::p_type)->p_vaddr,
          headers};
}

LoadedElf LoadedElf::Libc() { return OfLibrary(libc::LibcMap()); }
LoadedElf LoadedElf::Loader() { return OfLibrary(libc::LoaderMap()); }
LoadedElf LoadedElf::ThisLibrary() { return OfLibrary(libc::OwnMap()); }

const Elf64_Phdr* LoadedElf::SegmentAt(uintptr_t address) const {
  for (const Elf64_Phdr& header : headers_) {
    if (header.p_type == PT_LOAD && address - base_ - header.p_vaddr < header.p_memsz)
      return &header;
  }
  return nullptr;
}

template <typename Visit>
void LoadedElf::ForEachVersion(SymbolName name, const Visit& visit) const {
  const auto visit_if_named = [&](uint32_t index) {
    const Elf64_Sym& symbol = symbols_[index];
    if (symbol.st_shndx != SHN_UNDEF && IsNamed(names_ + symbol.st_name, name.text)) visit(index);
  };
  if (hash_table_ != nullptr) {
    const HashTable table(hash_table_);
    table.ForEachIn(table.BucketOf(name.hash), [&](uint32_t index, uint32_t hash) {
      if ((hash ^ name.hash) <= 1) visit_if_named(index);
    });
  } else if (old_hash_table_ != nullptr) {
    ForEachInOldBucket(old_hash_table_, name.text, visit_if_named);
  }
}

Elf64_Sym* LoadedElf::FindSymbol(SymbolName name) const {
  Elf64_Sym* found = nullptr;
  ForEachVersion(name, [&](uint32_t index) {
    if (versions_ == nullptr || (versions_[index] & kHiddenVersion) == 0) found = &symbols_[index];
  });
  return found;
}

uintptr_t LoadedElf::Find(SymbolName name) const {
  const Elf64_Sym* const symbol = FindSymbol(name);
  return symbol != nullptr ? base_ + symbol->st_value : 0;
}

uintptr_t LoadedElf::Resolve(SymbolName name) const {
  const Elf64_Sym* const symbol = FindSymbol(name);
  if (symbol == nullptr || symbol->st_value == 0) return 0;
  const uintptr_t address = base_ + symbol->st_value;
  if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return address;
  return reinterpret_cast<uintptr_t (*)(uint64_t, void*)>(address)(getauxval(AT_HWCAP), nullptr);
}

void LoadedElf::Prefetch(size_t count, absl::FunctionRef<uint32_t(size_t)> hash_at) const {
  if (hash_table_ == nullptr) return;
  const HashTable table(hash_table_);
  for (size_t i = 0; i < count; ++i) {
    const uint32_t first = table.BucketOf(hash_at(i));
    if (first == 0) continue;
    table.PrefetchChain(first);
    __builtin_prefetch(&symbols_[first]);
    __builtin_prefetch(&symbols_[first + 2]);
    if (versions_ != nullptr) __builtin_prefetch(&versions_[first]);
  }
  for (size_t i = 0; i < count; ++i) {
    const uint32_t wanted = hash_at(i);
    table.ForEachIn(table.BucketOf(wanted), [&](uint32_t index, uint32_t hash) {
      if ((hash ^ wanted) <= 1) __builtin_prefetch(names_ + symbols_[index].st_name);
    });
  }
}

void LoadedElf::ForEachExport(absl::FunctionRef<void(const char*)> visit) const {
  if (hash_table_ == nullptr) return;
  const HashTable table(hash_table_);
  for (const uint32_t bucket : table.buckets()) {
    table.ForEachIn(bucket, [&](uint32_t index, uint32_t) {
      if (symbols_[index].st_shndx != SHN_UNDEF) visit(names_ + symbols_[index].st_name);
    });
  }
}

bool LoadedElf::WhileWritable(uintptr_t address, size_t size,
                              absl::FunctionRef<void()> change) const {
  for (const Elf64_Phdr& header : headers_) {
    // The loader protects only the whole pages of this part.
    const uintptr_t begin = (base_ + header.p_vaddr) & -PageSize();
    const uintptr_t end = (base_ + header.p_vaddr + header.p_memsz) & -PageSize();
    if (header.p_type == PT_GNU_RELRO && begin <= address && address < end)
      return WhileUnprotected(begin, end, PROT_READ, change);
  }
  const Elf64_Phdr* const segment = SegmentAt(address);
  if (segment == nullptr) return false;
  if ((segment->p_flags & PF_W) != 0) {
    change();
    return true;
  }
  // As little of code as can be, since it does not get its protection of branch targets back.
  if ((segment->p_flags & PF_X) != 0)
    return WhileUnprotected(address & -PageSize(), address + size, PROT_READ | PROT_EXEC, change);
  // All of it, since a part would split the mapping, and every fork would copy more of them.
  const uintptr_t begin = base_ + segment->p_vaddr;
  return WhileUnprotected(begin & -PageSize(), begin + segment->p_memsz, PROT_READ, change);
}

bool LoadedElf::ChangeSymbols(absl::FunctionRef<void()> change) const {
  if (hash_table_ == nullptr) return false;
  const HashTable table(hash_table_);
  uint32_t last = 0;
  table.ForEachIn(std::ranges::max(table.buckets()),
                  [&](uint32_t index, uint32_t) { last = index; });
  return WhileWritable(reinterpret_cast<uintptr_t>(symbols_), (last + 1) * sizeof(Elf64_Sym),
                       change);
}

void LoadedElf::Redirect(std::string_view name, uintptr_t from, uintptr_t to) const {
  ForEachVersion(name, [&](uint32_t index) {
    // Another thread may be binding lazily. The sum wraps for a target below the base.
    uint64_t value = from - base_;
    std::atomic_ref(symbols_[index].st_value).compare_exchange_strong(value, to - base_);
  });
}

void LoadedElf::Hide(std::string_view name) const {
  ForEachVersion(name, [&](uint32_t index) { symbols_[index].st_value = 0; });
}

uintptr_t LoadedElf::ReplaceInitializer(uintptr_t function) const {
  for (auto* entry = const_cast<Elf64_Dyn*>(dynamic_); entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_INIT) return base_ + std::exchange(entry->d_un.d_ptr, function - base_);
  }
  return 0;
}

void LoadedElf::Rebind(absl::FunctionRef<uintptr_t(const Import&)> replace) const {
  const auto rebind = [&](Elf64_Sxword table, Elf64_Sxword size, size_t skipped) {
    const std::span relocations(Table<const Elf64_Rela>(DynamicValue(table)),
                                DynamicValue(size) / sizeof(Elf64_Rela));
    for (const Elf64_Rela& relocation : relocations.subspan(skipped)) {
      if (!IsImportRelocation(ELF64_R_TYPE(relocation.r_info))) continue;
      const Elf64_Sym& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
      const uintptr_t address = base_ + relocation.r_offset;
      const std::atomic_ref slot(*reinterpret_cast<uintptr_t*>(address));
      const Import import = {names_ + symbol.st_name, ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
                             slot};
      if (const uintptr_t target = replace(import); target != import.address)
        WhileWritable(address, sizeof address, [&] { slot = target; });
    }
  };
  rebind(DT_JMPREL, DT_PLTRELSZ, 0);
  // Those that name no symbol come first, and may be very many.
  rebind(DT_RELA, DT_RELASZ, DynamicValue(DT_RELACOUNT));
}

}  // namespace profrt
