// The dynamic symbols and bindings of a loaded ELF file, read and changed in memory. The file need
// not be relocated yet.
//
// Signal safety: nothing here allocates or locks, but the file must stay loaded meanwhile.
#ifndef PROFRT_RUNTIME_LIBC_LOADED_ELF_H_
#define PROFRT_RUNTIME_LIBC_LOADED_ELF_H_

#include <elf.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace profrt {

class LoadedElf {
 public:
  // `base` is what the loader adds to the file's addresses.
  LoadedElf(uintptr_t base, std::span<const Elf64_Phdr> headers);
  // For a library whose first segment holds its headers, as those of glibc and ours do.
  static LoadedElf At(uintptr_t base);
  static LoadedElf Libc();
  static LoadedElf Loader();
  static LoadedElf ThisLibrary();

  bool Contains(uintptr_t address) const { return SegmentAt(address) != nullptr; }

  // The default version of a symbol that it defines, or null.
  Elf64_Sym* FindSymbol(std::string_view name) const;
  // The address of that, or 0.
  uintptr_t Find(std::string_view name) const;
  template <typename T>
  T* FindAs(std::string_view name) const {
    return reinterpret_cast<T*>(Find(name));
  }
  void ForEachExport(absl::FunctionRef<void(const char* name)> visit) const;

  // Calls `change` with the symbols writable. False, with no call, if the kernel refuses.
  [[nodiscard]] bool ChangeSymbols(absl::FunctionRef<void()> change) const;
  // Within that: has later lookups of `name` that would give `from` give `to`. A version with code
  // of its own stays as it is.
  void Redirect(std::string_view name, uintptr_t from, uintptr_t to) const;

  // Replaces each address that the loader has bound an import to by `replace(address)`. The caller
  // must hold the loader's lock, or another thread may be relocating the same pages.
  void Rebind(absl::FunctionRef<uintptr_t(uintptr_t)> replace) const;

 private:
  // 0 if there is no such entry.
  uint64_t DynamicValue(Elf64_Sxword tag) const;
  template <typename T>
  T* DynamicTable(Elf64_Sxword tag) const;
  const Elf64_Phdr* SegmentAt(uintptr_t address) const;
  void ForEachVersion(std::string_view name, absl::FunctionRef<void(uint32_t index)> visit) const;
  bool WhileWritable(uintptr_t address, absl::FunctionRef<void()> change) const;

  uintptr_t base_;
  std::span<const Elf64_Phdr> headers_;
  const Elf64_Dyn* dynamic_ = nullptr;
  Elf64_Sym* symbols_;
  const char* names_;
  const Elf64_Versym* versions_;
  const uint32_t* hash_table_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIBC_LOADED_ELF_H_
