// Debug files from the servers in DEBUGINFOD_URLS.
#ifndef PROFRT_TOOLS_SYMBOLIZE_DEBUGINFOD_H_
#define PROFRT_TOOLS_SYMBOLIZE_DEBUGINFOD_H_

#include <memory>
#include <string>

#include "tools/symbolize/elf_file.h"

namespace profrt::tools {

// Null if the variable is not set, or no server has a file with this build id.
std::unique_ptr<ElfFile> FetchFromDebuginfod(const std::string& build_id);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_DEBUGINFOD_H_
