// Finds the function that a hook stands in front of.
//
// Signal safety: not for a handler or a fresh child, as it takes the loader's lock.
#ifndef PROFRT_HOOKS_LOOKUP_H_
#define PROFRT_HOOKS_LOOKUP_H_

#include <cstddef>
#include <cstdint>

namespace profrt::hooks {

// What a program built today would call if this library were not there: libc's function, or that of
// another library that hooks it. Null if there is none.
void* FindNext(const char* name);

// Call before a symbol of libc's is pointed at `hook`, at most kMaxRedirections times. Needs a
// lock.
inline constexpr size_t kMaxRedirections = 384;
void NoteRedirection(uintptr_t hook, uintptr_t original);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_LOOKUP_H_
