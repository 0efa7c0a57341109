// The text of the `process` label.
#ifndef PROFRT_RUNTIME_PROFILER_TITLE_H_
#define PROFRT_RUNTIME_PROFILER_TITLE_H_

#include <string_view>

namespace profrt {

// Called once, at load.
void NoteArguments(char** argv);

// May be called in a handler or a fresh child.
std::string_view CurrentTitle();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_TITLE_H_
