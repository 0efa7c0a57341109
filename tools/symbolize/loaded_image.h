// A library as the loader left it in a process's memory, for when its file cannot be opened.
#ifndef PROFRT_TOOLS_SYMBOLIZE_LOADED_IMAGE_H_
#define PROFRT_TOOLS_SYMBOLIZE_LOADED_IMAGE_H_

#include <memory>

#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/profiled_run.h"

namespace profrt::tools {

// A file with the build id, the exported symbols and the unwind ranges of the library that `code`
// is part of, and nothing of the process's data. Null if the memory may not be read. The process is
// not stopped.
std::unique_ptr<ElfFile> ReadLoadedImage(const LiveProcess& process, const MappedFile& code);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_LOADED_IMAGE_H_
