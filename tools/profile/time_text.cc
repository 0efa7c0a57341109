#include "tools/profile/time_text.h"

#include <re2/re2.h>

#include <array>
#include <cmath>
#include <ctime>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"

// Local time goes through libc, since Abseil does not know a TZ such as "CET-1".
namespace profrt::tools {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

// 0 for a part that was left out.
double Number(std::string digits) {
  std::ranges::replace(digits, ',', '.');
  double number = 0;
  return absl::SimpleAtod(digits, &number) ? number : 0;
}

int Integer(const std::string& digits) { return static_cast<int>(Number(digits)); }

std::tm LocalTime(int64_t time_ns) {
  const time_t seconds = time_ns / kSecondNs;
  std::tm parts = {};
  tzset();
  localtime_r(&seconds, &parts);
  return parts;
}

// `clock` is as for ParseTimeOfDay(), and may end in a zone.
std::optional<int64_t> TimeOn(absl::CivilDay day, const std::string& clock) {
  std::string hours, minutes, seconds, half, zone, sign, zone_hours, zone_minutes;
  if (!RE2::FullMatch(clock,
                      R"((?i)\s*(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?)"
                      R"(\s*(z|utc|gmt|([-+])(\d\d):?(\d\d)?)?\s*)",
                      &hours, &minutes, &seconds, &half, &zone, &sign, &zone_hours,
                      &zone_minutes) ||
      Integer(hours) > (half.empty() ? 23 : 12) || Integer(minutes) > 59 || Integer(seconds) > 60 ||
      Integer(zone_hours) > 23 || Integer(zone_minutes) > 59) {
    return std::nullopt;
  }
  std::tm parts = {};
  parts.tm_year = static_cast<int>(day.year()) - 1900;
  parts.tm_mon = day.month() - 1;
  parts.tm_mday = day.day();
  parts.tm_hour = Integer(hours);
  if (!half.empty()) parts.tm_hour = parts.tm_hour % 12 + (std::tolower(half[0]) == 'p' ? 12 : 0);
  parts.tm_min = Integer(minutes);
  parts.tm_isdst = -1;
  const int east = (sign == "-" ? -60 : 60) * (Integer(zone_hours) * 60 + Integer(zone_minutes));
  const int64_t minute = zone.empty() ? std::mktime(&parts) : timegm(&parts) - east;
  return minute * kSecondNs + std::llround(Number(seconds) * kSecondNs);
}

}  // namespace

std::optional<int64_t> ParseDurationNs(const std::string& text) {
  constexpr std::array<std::pair<const char*, double>, 7> kUnits = {{
      {"ns", 1e-9},
      {"us", 1e-6},
      {"ms|msecs?|milliseconds?", 1e-3},
      {"|s|secs?|seconds?", 1},
      {"m|mins?|minutes?", 60},
      {"h|hrs?|hours?", 3600},
      {"d|days?", 86400},
  }};
  constexpr double kMaxSeconds = 50 * 365 * 86400.0;
  const RE2 part(R"((?i)\s*\+?(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*)");
  re2::StringPiece rest(text);
  double seconds = 0;
  std::string number, unit;
  for (bool is_first = true; is_first || !rest.empty(); is_first = false) {
    // "1h30" could mean minutes or seconds, so a bare number must stand alone.
    if (!RE2::Consume(&rest, part, &number, &unit) ||
        (unit.empty() && (!is_first || !rest.empty()))) {
      return std::nullopt;
    }
    const auto* const known = std::ranges::find_if(kUnits, [&](const auto& entry) {
      return RE2::FullMatch(unit, absl::StrCat("(?i)", entry.first));
    });
    if (known == kUnits.end()) return std::nullopt;
    seconds += Number(number) * known->second;
  }
  if (seconds > kMaxSeconds) return std::nullopt;
  return std::llround(seconds * kSecondNs);
}

std::optional<int64_t> ParseDateTime(const std::string& text) {
  std::string year, month, day, clock;
  // ISO 8601 also has a form with no dashes or colons.
  std::string spelt = text;
  RE2::Replace(&spelt, R"((?i)^\s*(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d))", R"(\1-\2-\3 \4:\5:\6)");
  if (!RE2::FullMatch(spelt, R"((?is)\s*(\d{4})-(\d\d?)-(\d\d?)(?:[t\s]\s*(\S.*))?\s*)", &year,
                      &month, &day, &clock)) {
    return std::nullopt;
  }
  const absl::CivilDay date(Integer(year), Integer(month), Integer(day));
  if (date.month() != Integer(month) || date.day() != Integer(day)) return std::nullopt;
  // Other years do not fit in nanoseconds, and lie outside every run as these do.
  return TimeOn(std::clamp(date, absl::CivilDay(1970, 1, 2), absl::CivilDay(2100, 1, 1)),
                clock.empty() ? "0:00" : clock);
}

std::optional<int64_t> ParseTimeOfDay(const std::string& text, int64_t day_ns, int days) {
  const std::tm parts = LocalTime(day_ns);
  return TimeOn(absl::CivilDay(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday + days), text);
}

std::string FormatOffset(int64_t nanoseconds) {
  const absl::Duration exact = absl::Nanoseconds(nanoseconds);
  const absl::Duration step = absl::Milliseconds(exact < absl::Seconds(1) ? 1 : 100);
  const absl::Duration rounded = absl::Trunc(exact + step / 2, step);
  return rounded == absl::ZeroDuration() ? "0s" : absl::FormatDuration(rounded);
}

std::string FormatLocalTime(int64_t time_ns) {
  const std::tm parts = LocalTime(time_ns);
  std::array<char, 32> text = {};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

std::string FormatSpan(Span span, int64_t run_start_ns) {
  const std::string begin = FormatLocalTime(span.begin_ns);
  std::string end = FormatLocalTime(span.end_ns);
  if (const std::string date = begin.substr(0, begin.find(' ') + 1); end.starts_with(date)) {
    end.erase(0, date.size());
  }
  return absl::StrCat(begin, " to ", end, " (", FormatOffset(span.begin_ns - run_start_ns), " to ",
                      FormatOffset(span.end_ns - run_start_ns), " into the run)");
}

}  // namespace profrt::tools
