// The figures of a run's header, by name. Exports and `push`'s state hold them as names with
// values, so one release reads all that it knows of what another wrote.
#ifndef PROFRT_TOOLS_PROFILE_FACTS_H_
#define PROFRT_TOOLS_PROFILE_FACTS_H_

#include <array>
#include <string>
#include <string_view>

#include "runtime/format/header.h"

namespace profrt::tools {

// By format::Step and format::Refusal, as exports and metrics spell them.
inline constexpr auto kStepNames =
    std::to_array({"", "interpreter_code_dropped", "label_values_merged", "labels_dropped",
                   "ids_dropped", "leaf_rounded", "leaf_alone", "overflowed"});
inline constexpr auto kRefusalNames =
    std::to_array({"timer", "memory", "sandbox", "fast_clock", "disk"});
static_assert(kStepNames.size() == format::kStepCount &&
              kRefusalNames.size() == format::kRefusalCount);

// Makes `sum` stand for `more` too: counters add up, and states that held in either hold. The
// settings stay those of `sum`.
void AddFacts(format::Header& sum, const format::Header& more);

// Returns `now` with each counter lowered to its growth since `seen`, and raises `seen` to it.
format::Header TakeGrowth(const format::Header& now, format::Header& seen);

// With its counters and states cleared, for a part of the run of which they are not known.
format::Header SettingsOf(const format::Header& header);

// As a protocol buffer. The run token is left out: it admits a process to the run, and exports are
// passed around.
std::string EncodeFacts(const format::Header& header);
// Names that it does not know are skipped. Throws protozero::exception.
format::Header DecodeFacts(std::string_view bytes);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_FACTS_H_
