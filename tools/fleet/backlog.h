// Windows that the store does not have yet: merged, in bounded memory, and cut to its limits.
#ifndef PROFRT_TOOLS_FLEET_BACKLOG_H_
#define PROFRT_TOOLS_FLEET_BACKLOG_H_

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "tools/profile/merge.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// The content of one request.
struct Upload {
  static Upload Of(const Profile& profile, std::string body);

  std::string body;  // Gzipped pprof.
  int64_t time_ns = 0;
  int64_t duration_ns = 0;
  int64_t period_ns = 0;  // 0 for page faults.
};

class Backlog {
 public:
  // Past these, the lightest stacks lose their callers. Time is never dropped. The second is for
  // Shrink(): in an outage the backlog is saved again and again.
  static constexpr size_t kMaxSamples = 250'000;
  static constexpr size_t kSamplesInOutage = 50'000;

  // By default, Pyroscope refuses more than 16,000 samples, a burst of more than 2 MB once
  // unpacked, and a profile that began over an hour ago.
  struct Limits {
    size_t samples = 16'000;
    size_t bytes = size_t{1} << 20;
    std::chrono::nanoseconds age = std::chrono::minutes(50);
  };

  void Add(const Profile& window);
  void Shrink();
  bool empty() const { return sums_.empty(); }
  // Whether it had better be sent without waiting for more.
  bool is_large() const;
  // Removes as much as fits in one request. There must be some.
  Upload TakeUpload(const Limits& limits, int64_t now_ns);
  // Each is a pprof profile.
  std::vector<std::string> Encode() const;

 private:
  std::map<std::string, Merger> sums_;  // CPU time and elapsed time cannot be added.
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_BACKLOG_H_
