// Unwind tables for a file that was linked with no .eh_frame_hdr.
//
// Section headers are not loaded, and a child may be unable to open the file, so .eh_frame is
// recognised by its contents. It is read once in a process, into a sorted table of 8 bytes a
// function. Searching it for each new address would take time in the square of the file's size.
//
// Signal safety: may be called in a handler or a fresh child. The table's pages come straight from
// the kernel, and are kept for the file's next loading. No thread waits for another.
#ifndef PROFRT_RUNTIME_UNWIND_OWN_INDEX_H_
#define PROFRT_RUNTIME_UNWIND_OWN_INDEX_H_

#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/module.h"

namespace profrt {

// Empty if the file has no .eh_frame either, or if there is no room for the table.
UnwindTables TablesWithoutIndex(const Module& module);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_OWN_INDEX_H_
