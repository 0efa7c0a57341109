#include "runtime/libc/program.h"

#include <cstdlib>

#include "runtime/libc/link_maps.h"
#include "runtime/libc/loaded_elf.h"

// Weak, so that the library need not name the loader as a dependency.
extern "C" [[gnu::weak]] void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier)

namespace profrt::libc {

std::string_view WhyUnfit() {
  if (IsLoaderMusls()) return "this program uses musl, and this libprofrt.so is the one for glibc";
  constexpr SymbolName kNewInOldestVersion = "fcntl64";
  if (LoadedElf::SymbolsOf(*LibcMap()).FindSymbol(kNewInOldestVersion) == nullptr)
    return "this program's glibc is older than 2.28";
  return {};
}

// The loader reads it.
bool BeganWithoutCounter() { return false; }

void* PrepareMain(void* main, char**) { return main; }

char** ProgramArguments(char** given) { return given; }

// Registered before main starts, it runs after every destructor.
void CallAtExit(void (*function)(int, void*)) { on_exit(function, nullptr); }

uintptr_t InitialStackPointer() { return reinterpret_cast<uintptr_t>(__libc_stack_end); }

}  // namespace profrt::libc
