#include "tools/symbolize/generated_code.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tools/profile/input_file.h"
#include "tools/symbolize/debug_files.h"

namespace profrt::tools {
namespace {

bool ConsumeHex(absl::string_view& line, uint64_t& value) {
  line = absl::StripLeadingAsciiWhitespace(line);
  const absl::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return absl::SimpleHexAtoi(word, &value);
}

std::string ReadPerfMap(const std::string& sysroot, int64_t pid, int64_t run_start_ns) {
  constexpr size_t kMaxSize = size_t{1} << 30;
  // File times come from a clock that lags by up to a tick.
  constexpr int64_t kClockSlackNs = 20'000'000;
  const auto file =
      InputFile::OpenRegular(InSysroot(sysroot, absl::StrCat("/tmp/perf-", pid, ".map")));
  // An older one is from an earlier process with the same pid.
  if (!file.ok() || (*file)->modified_ns() + kClockSlackNs < run_start_ns) return "";
  return (*file)->ReadAll(kMaxSize).value_or("");
}

// Calls `visit(pid, frame)` on each frame of generated code.
template <typename Visit>
void ForEachGenerated(Profile& profile, const std::vector<bool>& generated, const Visit& visit) {
  for (const Sample& sample : profile.samples) {
    for (uint32_t& frame : std::span(profile.frames).subspan(sample.first_frame, sample.depth)) {
      if (generated[frame]) visit(profile.LabelNumber(sample, "pid"), frame);
    }
  }
}

}  // namespace

void NameGeneratedCode(Profile& profile, const std::string& sysroot) {
  std::vector<bool> generated;
  for (const Location& location : profile.locations) {
    generated.push_back(location.mapping == kNone && location.lines.empty());
  }
  if (std::find(generated.begin(), generated.end(), true) == generated.end()) return;

  std::map<int64_t, std::map<uint64_t, std::string>> names;  // By pid, then by address.
  ForEachGenerated(profile, generated, [&](int64_t pid, uint32_t frame) {
    names[pid].try_emplace(profile.locations[frame].address);
  });
  for (auto& [pid, of_process] : names) {
    if (pid != 0) NameFromPerfMap(ReadPerfMap(sysroot, pid, profile.RunStartNs()), of_process);
  }
  Interner<Function> functions;
  Interner<Location> locations;
  ForEachGenerated(profile, generated, [&](int64_t pid, uint32_t& frame) {
    const uint64_t address = profile.locations[frame].address;
    const std::string& text = names[pid][address];
    const StringId name = profile.strings.Intern(text.empty() ? kGeneratedCode : text);
    // With no system name, pprof does not try to demangle it.
    const Line line = {functions.Intern({.name = name}, profile.functions), 0};
    frame = locations.Intern({kNone, address, {line}}, profile.locations);
  });
}

void NameFromPerfMap(std::string_view text, std::map<uint64_t, std::string>& names) {
  const absl::string_view lines = absl::StripPrefix({text.data(), text.size()}, "\xef\xbb\xbf");
  for (absl::string_view line : absl::StrSplit(lines, absl::ByAnyChar("\r\n"))) {
    uint64_t start = 0;
    uint64_t size = 0;
    if (!ConsumeHex(line, start) || !ConsumeHex(line, size)) continue;
    for (auto it = names.lower_bound(start); it != names.end() && it->first - start < size; ++it) {
      it->second = std::string(absl::StripAsciiWhitespace(line));
    }
  }
}

}  // namespace profrt::tools
