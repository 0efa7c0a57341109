#include "tools/symbolize/profiled_run.h"

#include <unistd.h>

#include <algorithm>

namespace profrt::tools {

ProfiledRun::ProfiledRun(std::string profile_path, int64_t start_ns)
    : profile_path_(std::move(profile_path)), start_ns_(start_ns) {
  struct stat info = {};
  if (stat(profile_path_.c_str(), &info) == 0 && S_ISREG(info.st_mode)) profile_ = info;
}

const std::vector<LiveProcess>& ProfiledRun::processes() const {
  std::call_once(looked_, [this] {
    if (profile_) processes_ = FindWriters(profile_path_, *profile_);
  });
  return processes_;
}

const LiveProcess* ProfiledRun::FindProcess(int64_t label) const {
  const auto found = std::ranges::find(processes(), label, &LiveProcess::label);
  return found == processes().end() ? nullptr : &*found;
}

bool ProfiledRun::Trusts(uid_t user) const {
  return user == 0 || user == geteuid() || (profile_ && user == profile_->st_uid) ||
         std::ranges::count(processes(), user, &LiveProcess::user) != 0;
}

}  // namespace profrt::tools
