// Coverage and file use in Prometheus's text format.
#ifndef PROFRT_TOOLS_FLEET_METRICS_H_
#define PROFRT_TOOLS_FLEET_METRICS_H_

#include <array>
#include <string>

#include "tools/fleet/collector.h"
#include "tools/profile/profile.h"
#include "tools/profile/states.h"

namespace profrt::tools {

// Sums windows, so the counters go on growing through restarts of the server.
class Metrics {
 public:
  void Add(const Profile& window);
  std::string Text(Collector& collector) const;

 private:
  std::array<double, format::kFirstLocationId> seconds_ = {};  // By marker; 0 for whole stacks.
  bool has_faults_ = false;
  int64_t sampled_faults_ = 0;
  ByState fault_bytes_;
  format::Header sums_ = {};
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_METRICS_H_
