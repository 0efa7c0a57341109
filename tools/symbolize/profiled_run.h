// What this machine knows of a run beyond its samples: whose it is, and which processes still run.
#ifndef PROFRT_TOOLS_SYMBOLIZE_PROFILED_RUN_H_
#define PROFRT_TOOLS_SYMBOLIZE_PROFILED_RUN_H_

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace profrt::tools {

// File times come from a clock that lags by a tick or so.
inline constexpr int64_t kFileClockLagNs = 20'000'000;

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

// Thread-safe.
class ProfiledRun {
 public:
  // `profile_path` may be empty, and `start_ns` 0, if they are not known.
  ProfiledRun(std::string profile_path, int64_t start_ns);

  const std::string& profile_path() const { return profile_path_; }
  int64_t start_ns() const { return start_ns_; }

  // Those that write to the profile, as at the first call, which looks at every process.
  const std::vector<LiveProcess>& processes() const;
  // Null if no live process has this pid label.
  const LiveProcess* FindProcess(int64_t label) const;

  // Whether names may be taken from a file of `user`: root, the reader, and those who could write
  // any names into the profile anyway, which are its owner and the users of its processes.
  bool Trusts(uid_t user) const;

 private:
  std::string profile_path_;
  std::optional<struct stat> profile_;
  int64_t start_ns_;
  mutable std::once_flag looked_;
  mutable std::vector<LiveProcess> processes_;
};

// The names in a folder; none if it cannot be read.
std::vector<std::string> ListFolder(const std::string& path);

inline int64_t Nanoseconds(const timespec& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_PROFILED_RUN_H_
