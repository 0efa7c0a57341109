// The one descriptor that the runtime may hold: that of the profile, in a process which could not
// open it again, as after it has given up root. It is what lets the programs that such a process
// executes join.
//
// The host may close it and reuse its number at any time, so it is recognized before each use, by a
// file position that nothing else has. It has one of a few high numbers, where the next program
// looks for it. It is closed on exec unless it is being passed on.
//
// Signal safety: everything here may be called in a handler or a fresh child, also after vfork.
#ifndef PROFRT_RUNTIME_STORE_KEPT_DESCRIPTOR_H_
#define PROFRT_RUNTIME_STORE_KEPT_DESCRIPTOR_H_

#include <atomic>
#include <optional>

#include "runtime/base/files.h"

namespace profrt::kept_descriptor {

// Where it was last, or -1. Never cleared, as a child of vfork shares this and not the descriptor.
extern constinit std::atomic<int> last_number;

// Makes no system call in a process that has never had it.
std::optional<int> Find();

// Lets Find() see one that an earlier program passed on. Unless a plain file has one of the
// numbers, this makes only system calls that the dynamic loader makes too.
void FindInherited();

// Keeps a duplicate of `file`. Empty if no number is free.
std::optional<int> Keep(const File& file);

// False if that failed.
bool SetInheritable(int fd, bool is_inheritable);

void Close();

}  // namespace profrt::kept_descriptor

#endif  // PROFRT_RUNTIME_STORE_KEPT_DESCRIPTOR_H_
