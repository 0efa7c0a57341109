// Looks at a program that is about to be executed, to tell whether it can load this library.
//
// Signal safety: may be called in a handler or a fresh child, also after vfork.
#ifndef PROFRT_RUNTIME_EXEC_NEXT_PROGRAM_H_
#define PROFRT_RUNTIME_EXEC_NEXT_PROGRAM_H_

#include <fcntl.h>

#include <string_view>

namespace profrt {

// As execveat takes it.
struct ProgramName {
  const char* path;
  int directory = AT_FDCWD;
  int flags = 0;
  bool is_searched = false;  // Along PATH, as by execvp.
  char* const* argv = nullptr;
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

// Whether one of the first arguments after argv[0] is an executable file, by its path or along the
// PATH of `environment`. That tells a launcher, as in `gosu app server`, from a daemon.
bool NamesProgram(char* const* argv, char** environment);

// Whether this process's own program is written in Go, which executes others past the hooks. Makes
// no system call.
bool IsGoProgram();
// For such a program: whether it can replace itself by another. This reads all of the program.
bool HasGoExec();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_EXEC_NEXT_PROGRAM_H_
