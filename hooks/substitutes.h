// Takes the place of a hooked function that the C library lacks. A program may ask by name whether
// there is one, and then finds our hook.
//
// Signal safety: may be called in a handler or a fresh child. A substitute is as safe as the
// function, but for that of _Fork.
#ifndef PROFRT_HOOKS_SUBSTITUTES_H_
#define PROFRT_HOOKS_SUBSTITUTES_H_

#include <cstdint>
#include <string_view>

namespace profrt::hooks {

// One that does the same, or else fails with ENOSYS.
uintptr_t SubstituteFor(std::string_view name);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_SUBSTITUTES_H_
