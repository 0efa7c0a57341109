// How much of the truth a profile holds.
#ifndef PROFRT_TOOLS_PROFILE_COVERAGE_H_
#define PROFRT_TOOLS_PROFILE_COVERAGE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/profile/profile.h"
#include "tools/profile/states.h"

namespace profrt::tools {

// The values of the label `imputed`, which is on time that was read from a clock and not sampled.
inline constexpr std::array<std::string_view, 4> kImputedKinds = {"load", "exit", "overdue",
                                                                  "pooled"};

// Of a profile of page faults.
struct FaultCoverage {
  int64_t count = 0;  // That the samples stand for.
  ByState bytes;
  int64_t estimated_bytes = 0;  // With no perf event.
};

// Values are of the profile's shown type.
struct Coverage {
  ValueType type;
  int64_t total = 0;
  int64_t whole = 0;                                          // On stacks with no marker.
  std::array<int64_t, format::kFirstLocationId> marked = {};  // By format::Marker.
  uint64_t processes = 0;                                     // 0 if unknown, as is the next.
  uint64_t threads = 0;
  int64_t duration_ns = 0;
  std::array<int64_t, kImputedKinds.size()> imputed = {};  // Parts of `total`.
  // The time with the label bias=tick, and the names of its threads, the largest share first.
  int64_t tick_biased = 0;
  std::vector<std::string> tick_biased_threads;
  // Its real_cpu_ns is 0 unless that is the whole tree's.
  std::optional<format::Header> header;
  uint64_t known_cpu_ns = 0;         // That figure, or the part of it that is known.
  bool lacks_final_reading = false;  // So that figure is a lower bound.
  // How long sampling was paused, and the CPU time used meanwhile, which those figures leave out.
  uint64_t paused_ns = 0;
  uint64_t paused_cpu_ns = 0;
  bool is_paused = false;  // At the profile's end.
  std::optional<FaultCoverage> faults;
};

// Needs no names.
Coverage MeasureCoverage(const Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_COVERAGE_H_
