#include "runtime/libc/loaded_elf.h"

#include <link.h>
#include <sys/mman.h>

#include <atomic>

#include "runtime/base/syscall.h"
#include "runtime/libc/modules.h"

namespace profrt {
namespace {

constexpr Elf64_Versym kHiddenVersion = 0x8000;

// DT_GNU_HASH. A bucket holds the index of its first symbol, and the chain an entry for each symbol
// from `first_symbol` on, whose lowest bit ends the bucket.
class HashTable {
 public:
  explicit HashTable(const uint32_t* words) : first_symbol_(words != nullptr ? words[1] : 0) {
    constexpr size_t kHeaderWords = 4;
    if (words != nullptr) buckets_ = {words + kHeaderWords + size_t{2} * words[2], words[0]};
  }

  std::span<const uint32_t> buckets() const { return buckets_; }

  uint32_t BucketOf(std::string_view name) const {
    uint32_t hash = 5381;
    for (const unsigned char c : name) hash = hash * 33 + c;
    return buckets_.empty() ? 0 : buckets_[hash % buckets_.size()];
  }

  void ForEachIn(uint32_t bucket, absl::FunctionRef<void(uint32_t index)> visit) const {
    if (bucket == 0) return;
    const uint32_t* const chain = buckets_.data() + buckets_.size();
    for (uint32_t index = bucket;; ++index) {
      visit(index);
      if ((chain[index - first_symbol_] & 1) != 0) return;
    }
  }

 private:
  uint32_t first_symbol_;
  std::span<const uint32_t> buckets_;
};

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
T* LoadedElf::DynamicTable(Elf64_Sxword tag) const {
  const uint64_t value = DynamicValue(tag);
  // The loader adds the base to these entries only where it can write them.
  return reinterpret_cast<T*>(value == 0 || Contains(value) ? value : base_ + value);
}

LoadedElf::LoadedElf(uintptr_t base, std::span<const Elf64_Phdr> headers)
    : base_(base), headers_(headers) {
  for (const Elf64_Phdr& header : headers) {
    if (header.p_type == PT_DYNAMIC)
      dynamic_ = reinterpret_cast<const Elf64_Dyn*>(base + header.p_vaddr);
  }
  symbols_ = DynamicTable<Elf64_Sym>(DT_SYMTAB);
  names_ = DynamicTable<const char>(DT_STRTAB);
  versions_ = DynamicTable<const Elf64_Versym>(DT_VERSYM);
  hash_table_ = DynamicTable<const uint32_t>(DT_GNU_HASH);
}

LoadedElf LoadedElf::At(uintptr_t base) {
  // A prelinked library has no base to find its headers by.
  if (base == 0) return {0, {}};
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
  return {base, {reinterpret_cast<const Elf64_Phdr*>(base + header.e_phoff), header.e_phnum}};
}

LoadedElf LoadedElf::Libc() { return OfLibrary(libc::LibcMap()); }
LoadedElf LoadedElf::Loader() { return OfLibrary(libc::LoaderMap()); }
LoadedElf LoadedElf::ThisLibrary() {
  return OfLibrary(libc::MapContaining(reinterpret_cast<const void*>(&OfLibrary)));
}

const Elf64_Phdr* LoadedElf::SegmentAt(uintptr_t address) const {
  for (const Elf64_Phdr& header : headers_) {
    if (header.p_type == PT_LOAD && address - base_ - header.p_vaddr < header.p_memsz)
      return &header;
  }
  return nullptr;
}

void LoadedElf::ForEachVersion(std::string_view name,
                               absl::FunctionRef<void(uint32_t)> visit) const {
  const HashTable table(hash_table_);
  table.ForEachIn(table.BucketOf(name), [&](uint32_t index) {
    const Elf64_Sym& symbol = symbols_[index];
    if (symbol.st_shndx != SHN_UNDEF && name == names_ + symbol.st_name) visit(index);
  });
}

Elf64_Sym* LoadedElf::FindSymbol(std::string_view name) const {
  Elf64_Sym* found = nullptr;
  ForEachVersion(name, [&](uint32_t index) {
    if (versions_ == nullptr || (versions_[index] & kHiddenVersion) == 0) found = &symbols_[index];
  });
  return found;
}

uintptr_t LoadedElf::Find(std::string_view name) const {
  const Elf64_Sym* const symbol = FindSymbol(name);
  return symbol != nullptr ? base_ + symbol->st_value : 0;
}

void LoadedElf::ForEachExport(absl::FunctionRef<void(const char*)> visit) const {
  const HashTable table(hash_table_);
  for (const uint32_t bucket : table.buckets()) {
    table.ForEachIn(bucket, [&](uint32_t index) {
      if (symbols_[index].st_shndx != SHN_UNDEF) visit(names_ + symbols_[index].st_name);
    });
  }
}

bool LoadedElf::WhileWritable(uintptr_t address, absl::FunctionRef<void()> change) const {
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
  // All of it, since a part would split the mapping, and every fork would copy more of them.
  const uintptr_t begin = base_ + segment->p_vaddr;
  return WhileUnprotected(begin & -PageSize(), begin + segment->p_memsz,
                          PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0), change);
}

bool LoadedElf::ChangeSymbols(absl::FunctionRef<void()> change) const {
  return WhileWritable(reinterpret_cast<uintptr_t>(symbols_), change);
}

void LoadedElf::Redirect(std::string_view name, uintptr_t from, uintptr_t to) const {
  ForEachVersion(name, [&](uint32_t index) {
    // Another thread may be binding lazily. The sum wraps for a target below the base.
    uint64_t value = from - base_;
    std::atomic_ref(symbols_[index].st_value).compare_exchange_strong(value, to - base_);
  });
}

void LoadedElf::Rebind(absl::FunctionRef<uintptr_t(uintptr_t)> replace) const {
  const auto rebind = [&](Elf64_Sxword table, Elf64_Sxword size) {
    for (const Elf64_Rela& relocation : std::span(DynamicTable<const Elf64_Rela>(table),
                                                  DynamicValue(size) / sizeof(Elf64_Rela))) {
      if (!IsImportRelocation(ELF64_R_TYPE(relocation.r_info))) continue;
      const uintptr_t address = base_ + relocation.r_offset;
      const std::atomic_ref slot(*reinterpret_cast<uintptr_t*>(address));
      const uintptr_t bound = slot;
      if (const uintptr_t target = replace(bound); target != bound)
        WhileWritable(address, [&] { slot = target; });
    }
  };
  rebind(DT_JMPREL, DT_PLTRELSZ);
  rebind(DT_RELA, DT_RELASZ);
}

}  // namespace profrt
