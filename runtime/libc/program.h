// The start and the end of the program, and whether its C library is one that we can work with.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIBC_PROGRAM_H_
#define PROFRT_RUNTIME_LIBC_PROGRAM_H_

#include <string_view>

namespace profrt::libc {

// Empty if this library can work here, and otherwise the reason why not. In that case nothing in
// this folder may be used that does not say so.
std::string_view WhyUnfit();

// Whether the program began with the processor's counter turned off, as PR_SET_TSC does.
bool BeganWithoutCounter();

// For the hook on __libc_start_main, which glibc reaches after constructors and musl before them.
// Returns what libc is to call in place of `main`.
void* PrepareMain(void* main, char** argv);

// Main's arguments, given the second of a constructor's.
char** ProgramArguments(char** given);

// Has exit() call `function`, as late as can be. Call it once, from a constructor.
void CallAtExit(void (*function)(int, void*));

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_PROGRAM_H_
