// The dynamic symbols and bindings of a loaded ELF file, read and changed in memory. The file need
// not be relocated yet.
//
// Signal safety: nothing here allocates or locks, but the file must stay loaded meanwhile.
#ifndef PROFRT_RUNTIME_LIBC_LOADED_ELF_H_
#define PROFRT_RUNTIME_LIBC_LOADED_ELF_H_

#include <elf.h>
#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace profrt {

// A name with its hash, which is so computed once for all files, or by the compiler.
struct SymbolName {
  // NOLINTBEGIN(google-explicit-constructor)
  constexpr SymbolName(const char* name) : SymbolName(std::string_view(name)) {}
  constexpr SymbolName(std::string_view name) : text(name) {
    for (const unsigned char c : name) hash = hash * 33 + c;
  }
  // NOLINTEND(google-explicit-constructor)
  constexpr SymbolName(std::string_view name, uint32_t its_hash) : text(name), hash(its_hash) {}

  std::string_view text;
  uint32_t hash = 5381;
};

class LoadedElf {
 public:
  // `base` is what the loader adds to the file's addresses.
  LoadedElf(uintptr_t base, std::span<const Elf64_Phdr> headers);
  // For a library whose first segment holds its headers, as those of glibc and ours do.
  static LoadedElf At(uintptr_t start);
  // Only for finding symbols, as it knows no segments.
  static LoadedElf SymbolsOf(const link_map& map) { return {map.l_addr, {}, map.l_ld}; }
  static LoadedElf Libc();
  static LoadedElf Loader();
  static LoadedElf ThisLibrary();

  bool Contains(uintptr_t address) const { return SegmentAt(address) != nullptr; }

  // The default version of a symbol that it defines, or null.
  Elf64_Sym* FindSymbol(SymbolName name) const;
  // The address of that, or 0.
  uintptr_t Find(SymbolName name) const;
  // The same, but for an indirect function that which it chooses. The file must be relocated.
  uintptr_t Resolve(SymbolName name) const;
  template <typename T>
  T* FindAs(SymbolName name) const {
    return reinterpret_cast<T*>(Find(name));
  }
  // Starts fetching what lookups of `count` names will read. One alone waits for four cache misses
  // in a row.
  void Prefetch(size_t count, absl::FunctionRef<uint32_t(size_t index)> hash_at) const;
  void ForEachExport(absl::FunctionRef<void(const char* name)> visit) const;

  // Calls `change` with the symbols writable. False, with no call, if the kernel refuses.
  [[nodiscard]] bool ChangeSymbols(absl::FunctionRef<void()> change) const;
  // Within that: has later lookups of `name` that would give `from` give `to`. A version with code
  // of its own stays as it is.
  void Redirect(std::string_view name, uintptr_t from, uintptr_t to) const;

  // Likewise: has later lookups pass over it.
  void Hide(std::string_view name) const;

  // For a file that the loader has yet to relocate: has it call `function` in place of the file's
  // DT_INIT, which this returns.
  uintptr_t ReplaceInitializer(uintptr_t function) const;

  struct Import {
    const char* name;
    bool is_weak;
    uintptr_t address;  // That the loader has bound it to.
  };
  // Binds each import to `replace(import)`. The caller must hold the loader's lock, or another
  // thread may be relocating the same pages.
  void Rebind(absl::FunctionRef<uintptr_t(const Import&)> replace) const;

 private:
  LoadedElf(uintptr_t base, std::span<const Elf64_Phdr> headers, const Elf64_Dyn* dynamic);

  // 0 if there is no such entry.
  uint64_t DynamicValue(Elf64_Sxword tag) const;
  template <typename T>
  T* Table(uint64_t dynamic_value) const;
  const Elf64_Phdr* SegmentAt(uintptr_t address) const;
  template <typename Visit>
  void ForEachVersion(SymbolName name, const Visit& visit) const;
  bool WhileWritable(uintptr_t address, size_t size, absl::FunctionRef<void()> change) const;

  uintptr_t base_;
  std::span<const Elf64_Phdr> headers_;
  const Elf64_Dyn* dynamic_;
  Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const Elf64_Versym* versions_ = nullptr;
  const uint32_t* hash_table_ = nullptr;
  const uint32_t* old_hash_table_ = nullptr;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIBC_LOADED_ELF_H_
