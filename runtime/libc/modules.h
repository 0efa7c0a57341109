// What the dynamic loader knows of the loaded ELF files, asked with no lock.
//
// Signal safety: all but PrepareModules() may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIBC_MODULES_H_
#define PROFRT_RUNTIME_LIBC_MODULES_H_

#include <elf.h>
#include <link.h>

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/base/address_range.h"

namespace profrt::libc {

// Call before HeadersOf() and IsPermanent(). False if the loader is not one that we know.
bool PrepareModules();

struct LoadedFile {
  bool operator==(const LoadedFile&) const = default;

  const link_map* map;
  AddressRange range;
};
// Reads none of the file's memory.
std::optional<LoadedFile> FileContaining(uintptr_t address);

// Null if there is none.
const link_map* MapContaining(const void* address);
const link_map* LoaderMap();

// These four, and HooksPrecedeLibc(), also work beside a C library that we were not built for.
const link_map* ProgramMap();
const link_map* OwnMap();
const link_map* FirstInOwnNamespace();
// That of this library's namespace.
const link_map* LibcMap();

std::span<const Elf64_Phdr> HeadersOf(const link_map& map);

// Whether it was loaded at start-up, so that it stays, at this address, in every forked child.
bool IsPermanent(const link_map& map);

// Whether this library comes before libc in the search order, so that its hooks are called.
bool HooksPrecedeLibc();

// Whether libc has unwind tables. Without them, this tells the functions to which its outermost
// frames hand the result of main, or of a thread.
bool IsLibcDescribed();
bool TakesFinalResult(uintptr_t function);

// Where the main thread's stack starts.
uintptr_t InitialStackPointer();

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_MODULES_H_
