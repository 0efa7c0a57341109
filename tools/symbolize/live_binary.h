// Gets a binary from a process that still runs it: one that was deleted or replaced, is a memfd, or
// is in a container.
#ifndef PROFRT_TOOLS_SYMBOLIZE_LIVE_BINARY_H_
#define PROFRT_TOOLS_SYMBOLIZE_LIVE_BINARY_H_

#include <memory>

#include "tools/symbolize/binary.h"
#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/profiled_run.h"

namespace profrt::tools {

// With no build id, samples are matched by path, and builds may have followed one another there.
enum class Sighting {
  kFirst,  // The profile has only just come to mention it, so no other build has samples.
  kLate,
};

// Null if no process has it, or none may be looked into. Only root can open a deleted library; for
// others the result is its loaded image, which names only what it exports.
std::unique_ptr<ElfFile> OpenLiveBinary(const ProfiledRun& run, const BinaryId& id,
                                        Sighting sighting);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_LIVE_BINARY_H_
