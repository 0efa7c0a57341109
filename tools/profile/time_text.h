// Times and durations as users write and read them. Letter case and spaces do not matter.
#ifndef PROFRT_TOOLS_PROFILE_TIME_TEXT_H_
#define PROFRT_TOOLS_PROFILE_TIME_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "tools/profile/timeline.h"

namespace profrt::tools {

// "90", "90s", "1m30s", "1.5 min", "250ms", "2 days". Empty if it is none, or over 50 years.
std::optional<int64_t> ParseDurationNs(const std::string& text);

// "2027-01-02T09:35:17.5+01:00". Local time unless a zone is given; the time may be left out.
std::optional<int64_t> ParseDateTime(const std::string& text);

// "09:35:17", "9:35" or "9:35 pm" in local time, `days` after the day that `day_ns` falls on.
std::optional<int64_t> ParseTimeOfDay(const std::string& text, int64_t day_ns, int days = 0);

// "1m30.5s", which ParseDurationNs() reads.
std::string FormatOffset(int64_t nanoseconds);

// "2027-01-02 09:35:17", in local time.
std::string FormatLocalTime(int64_t time_ns);

// "2027-01-02 09:35:17 to 09:36:17 (30s to 1m30s into the run)".
std::string FormatSpan(Span span, int64_t run_start_ns);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_TIME_TEXT_H_
