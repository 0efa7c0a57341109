// Finds the function that a hook stands in front of.
//
// Signal safety: as that of runtime/libc/symbols.h.
#ifndef PROFRT_HOOKS_LOOKUP_H_
#define PROFRT_HOOKS_LOOKUP_H_

#include <link.h>

#include <cstddef>
#include <cstdint>

#include "runtime/libc/loaded_elf.h"

namespace profrt::hooks {

// Where the search for such a function begins.
const link_map* FirstToSearch();

// What a program built today would call if this library were not there: libc's function, or that of
// another library that hooks it. 0 if there is none.
uintptr_t FindNext(SymbolName name);

// LoadedElf::Rebind() for this library's namespace. Only for a constructor.
using Rebinder = absl::FunctionRef<uintptr_t(const LoadedElf::Import&)>;
void RebindAllModules(Rebinder replace);

// Call before a symbol of libc's is pointed at `hook`, at most kMaxRedirections times. Needs a
// lock.
inline constexpr size_t kMaxRedirections = 384;
void NoteRedirection(uintptr_t hook, uintptr_t original);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_LOOKUP_H_
