// What the label `state` says of CPU time and of page faults.
#ifndef PROFRT_TOOLS_PROFILE_STATES_H_
#define PROFRT_TOOLS_PROFILE_STATES_H_

#include <array>
#include <cstdint>
#include <vector>

#include "tools/profile/profile.h"

namespace profrt::tools {

// kUser is any sample with no such label, but for the time before the runtime was loaded.
enum class State : uint8_t { kUser, kSyscall, kFault, kCopy, kNew, kOther };

// By label set.
std::vector<State> StatesOf(const Profile& profile);

// A sum of samples, split by their state.
class ByState {
 public:
  int64_t operator[](State state) const { return sums_[static_cast<size_t>(state)]; }
  void Add(State state, int64_t value) { sums_[static_cast<size_t>(state)] += value; }
  void Add(const ByState& more) {
    for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += more.sums_[i];
  }

  int64_t copied() const { return (*this)[State::kCopy]; }
  int64_t in_kernel() const { return (*this)[State::kSyscall] + (*this)[State::kFault]; }

 private:
  std::array<int64_t, static_cast<size_t>(State::kOther) + 1> sums_ = {};
};

ByState SumStates(const Profile& profile);

// Whether its sample types are those of faults mode: a count of faults, and their bytes.
bool IsOfFaults(const Profile& profile);

// Whether those faults were shared out among ticks, for lack of a perf event.
bool AreFaultsEstimated(const Profile& profile, uint32_t label_set);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_STATES_H_
