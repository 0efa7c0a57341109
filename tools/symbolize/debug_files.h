// Where separate debug files are kept.
#ifndef PROFRT_TOOLS_SYMBOLIZE_DEBUG_FILES_H_
#define PROFRT_TOOLS_SYMBOLIZE_DEBUG_FILES_H_

#include <memory>
#include <string>
#include <vector>

#include "tools/symbolize/elf_file.h"

namespace profrt::tools {

struct SearchPaths {
  std::string sysroot;                  // Stands for the / of the profiled processes.
  std::vector<std::string> debug_dirs;  // Searched before /usr/lib/debug.
};

// `path` as a process whose root is `sysroot` would see it: symbolic links stay inside that root.
std::string InSysroot(const std::string& sysroot, const std::string& path);

// Each of these gives null unless it finds a file that provably belongs.

// Looks in .build-id folders.
std::unique_ptr<ElfFile> FindByBuildId(const SearchPaths& paths, const std::string& build_id);
// Follows the .gnu_debuglink of `binary`, which the process knew as `path`.
std::unique_ptr<ElfFile> FindByDebugLink(const SearchPaths& paths, const ElfFile& binary,
                                         const std::string& path);
// Asks the servers in DEBUGINFOD_URLS, if it is set.
std::unique_ptr<ElfFile> FetchFromDebuginfod(const std::string& build_id);
std::unique_ptr<ElfFile> OpenWithBuildId(const std::string& path, const std::string& build_id);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_DEBUG_FILES_H_
