// The text of the `process` label.
#ifndef PROFRT_RUNTIME_SAMPLE_TITLE_H_
#define PROFRT_RUNTIME_SAMPLE_TITLE_H_

#include <string_view>

namespace profrt {

// Called once, at load.
void NoteArguments(char** argv);

// What argv[0] holds now, without the directory. An interpreter that has set no title of its own
// has its script's name, and a process forked from it "NAME: child", since nothing else would tell
// a server's master from its workers.
//
// May be called in a handler or a fresh child. The text may be in the host's memory.
std::string_view CurrentTitle();
// Starts fetching what that will read.
void PrefetchTitle();

// The start of `title` that like processes share: it ends before an address, a port or another
// number, as in "postgres: alice shop 10.0.0.1(5121) UPDATE". The process's role stays the same.
std::string_view WithoutParticulars(std::string_view title);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_TITLE_H_
