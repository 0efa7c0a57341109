#include "runtime/libc/stdio_calls.h"

#include <cstdio>

#include "runtime/libc/loaded_elf.h"
#include "runtime/libc/modules.h"

namespace profrt::libc {

// From 2.41 on, one function makes every call that can be cancelled. read and write give it zeros
// for the arguments that they lack, and the number on the stack, just above the return address.
int64_t StdioCallAt(uintptr_t pc, uintptr_t sp, const SyscallArgs& args) {
  constexpr size_t kMaxWords = 16;
  if (MapContaining(reinterpret_cast<void*>(pc)) != LibcMap()) return -1;
  const LoadedElf libc = LoadedElf::SymbolsOf(*LibcMap());
  // The usual names may have been pointed at our hooks.
  const auto is_in = [&](const char* function, uintptr_t address) {
    const Elf64_Sym* const symbol = libc.FindSymbol(function);
    return symbol != nullptr && address - LibcMap()->l_addr - symbol->st_value < symbol->st_size;
  };
  // gVisor may have rewritten the code that would show it.
  if (is_in("__write", pc)) return SYS_write;
  if ((args[3] | args[4] | args[5]) != 0) return -1;
  const auto* const words = reinterpret_cast<const uintptr_t*>(sp);
  for (size_t i = 0; i < kMaxWords; ++i) {
    if (words[i + 1] == SYS_read && is_in("__read", words[i])) return SYS_read;
    if (words[i + 1] == SYS_write && is_in("__write", words[i])) return SYS_write;
  }
  return -1;
}

std::optional<StreamView> StreamAt(uintptr_t address) {
  constexpr uint32_t kMagic = 0xfbad;
  const auto* const stream = reinterpret_cast<const FILE*>(address);
  if (static_cast<uint32_t>(stream->_flags) >> 16 != kMagic) return std::nullopt;
  return StreamView{stream->_fileno,
                    {SyscallArg(stream->_IO_buf_base), SyscallArg(stream->_IO_buf_end)}};
}

}  // namespace profrt::libc
