#include "tools/profile/states.h"

#include <algorithm>

namespace profrt::tools {

std::vector<State> StatesOf(const Profile& profile) {
  // By State.
  constexpr std::array kTexts = {format::kEmptyText, format::kSyscallText, format::kFaultText,
                                 format::kCopyText, format::kNewText};
  std::vector<State> states;
  for (uint32_t set = 0; set < profile.label_sets.size(); ++set) {
    const auto text_of = [&](const char* key) -> std::string_view {
      const Label* const label = profile.FindLabel(set, key);
      return profile.strings[label != nullptr ? label->text : 0];
    };
    const auto* const found = std::ranges::find(
        kTexts, text_of("state"), [](format::FixedString id) { return format::kFixedStrings[id]; });
    states.push_back(text_of("imputed") == "load" ? State::kOther
                                                  : static_cast<State>(found - kTexts.begin()));
  }
  return states;
}

ByState SumStates(const Profile& profile) {
  const std::vector<State> states = StatesOf(profile);
  ByState sum;
  for (const Sample& sample : profile.samples)
    sum.Add(states[sample.label_set], profile.Value(sample));
  return sum;
}

bool IsOfFaults(const Profile& profile) {
  return profile.sample_types == std::vector<ValueType>{{"faults", "count"}, {"memory", "bytes"}};
}

bool AreFaultsEstimated(const Profile& profile, uint32_t label_set) {
  return profile.FindLabel(label_set, "imputed") != nullptr;
}

}  // namespace profrt::tools
