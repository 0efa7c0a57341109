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

#include "tools/base/processes.h"

namespace profrt::tools {

// File times come from a clock that lags by a tick or so.
inline constexpr int64_t kFileClockLagNs = 20'000'000;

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

inline int64_t Nanoseconds(const timespec& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_PROFILED_RUN_H_
