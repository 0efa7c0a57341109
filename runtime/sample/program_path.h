// Where the program's own file is.
//
// Asking /proc costs a new process as much as five page faults, and most programs that a server
// executes end with no sample. So it is asked when the answer is first needed, which is within the
// first milliseconds of the program's work, or just before the host would make that impossible.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SAMPLE_PROGRAM_PATH_H_
#define PROFRT_RUNTIME_SAMPLE_PROGRAM_PATH_H_

#include <string_view>

#include "runtime/base/text.h"

namespace profrt {

// Call before the rest.
void PrepareProgramPath(Path& buffer);

// `buffer` may be used for the result.
std::string_view ProgramPath(Path& buffer);

// Call before a change of root, or a seccomp filter.
void KeepProgramPath();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_PROGRAM_PATH_H_
