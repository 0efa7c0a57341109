// Turns mixed stacks into what a Python, PHP or Ruby programmer would recognize.
#ifndef PROFRT_TOOLS_QUERY_INTERPRETER_FRAMES_H_
#define PROFRT_TOOLS_QUERY_INTERPRETER_FRAMES_H_

#include "tools/profile/profile.h"

namespace profrt::tools {

// Takes the interpreter's own C frames out of a symbolized profile, and with them the builtin and
// the memory or string routine in which a stack ends. Their time goes to the line that called them.
// Other native code stays. Where no script was running, as while the interpreter starts, one frame
// such as `[Python interpreter]` stands for them. An interpreter that was not read is left alone.
void LeaveOutInterpreters(Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_QUERY_INTERPRETER_FRAMES_H_
