// Looks at a program that is about to be executed, to tell whether it can load this library.
//
// Signal safety: may be called in a handler or a fresh child, also after vfork.
#ifndef PROFRT_RUNTIME_PROFILER_NEXT_PROGRAM_H_
#define PROFRT_RUNTIME_PROFILER_NEXT_PROGRAM_H_

#include <fcntl.h>

#include <string_view>

namespace profrt {

// As execveat takes it.
struct ProgramName {
  const char* path;
  int directory = AT_FDCWD;
  int flags = 0;
  bool is_searched = false;  // Along PATH, as by execvp.
};

// For a script, that of its interpreter.
enum class ProgramKind {
  kMissing,     // The exec will fail.
  kPrivileged,  // The kernel will tell the loader to distrust its environment.
  kStatic,
  kDynamic,  // Or unreadable.
  kLinked,   // Dynamic, and it names the library itself.
};

// Tells kLinked from kDynamic only if `library`, the start of a soname, is not empty.
ProgramKind InspectProgram(const ProgramName& name, std::string_view library);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_NEXT_PROGRAM_H_
