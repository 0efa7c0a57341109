// What /proc tells of the processes that have a file mapped for writing.
#ifndef PROFRT_TOOLS_BASE_PROCESSES_H_
#define PROFRT_TOOLS_BASE_PROCESSES_H_

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tools/base/input_file.h"

namespace profrt::tools {

// A line of /proc/PID/maps.
struct MappedFile {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  dev_t device = 0;
  uint64_t inode = 0;
  bool is_code = false;
  bool is_shared_for_writing = false;
  bool is_deleted = false;  // Or replaced, or a memfd.
  std::string path;
};

struct LiveProcess {
  // "/proc/PID/`entry`".
  std::string Path(const std::string& entry) const;

  pid_t pid = 0;
  pid_t parent = 0;
  int64_t label = 0;  // Its pid in its own namespace, which is on its samples.
  uid_t user = 0;
  bool is_forked = false;  // It has executed no program since, so it has its parent's code.
  std::vector<MappedFile> files;
};

// The other processes that write to the file at `path`, which `info` describes. It looks at every
// process that we may look into.
std::vector<LiveProcess> FindWriters(const std::string& path, const struct stat& info);

// Whether a process of any user or pid namespace may be writing to a profile. Mostly far cheaper.
bool MayHaveWriters(const InputFile& file);

// The names in a folder; none if it cannot be read.
std::vector<std::string> ListFolder(const std::string& path);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_BASE_PROCESSES_H_
