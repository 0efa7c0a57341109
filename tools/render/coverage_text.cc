#include "tools/render/coverage_text.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/base/status.h"
#include "tools/base/text.h"
#include "tools/profile/caveats.h"
#include "tools/profile/frames.h"
#include "tools/profile/time_text.h"
#include "tools/render/fault_text.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

using Lines = std::vector<std::string>;

// Those for which the threads' CPU time is known.
constexpr std::array kTimedRefusals = {format::kTimerRefused, format::kSandboxRefused};

bool IsCpuTime(const Coverage& coverage) {
  return coverage.type == ValueType{"cpu", "nanoseconds"};
}

uint64_t RealCpuNs(const Coverage& coverage) {
  return coverage.header ? coverage.header->real_cpu_ns : 0;
}

// `exceeds` is whether the samples come to more than the real CPU time.
const char* Caveat(const Coverage& coverage, bool exceeds) {
  if (coverage.lacks_final_reading) return " (the last reading, so a lower bound)";
  if (!exceeds) return "";
  // The real figure is refreshed only now and then.
  const bool is_live = coverage.header->awaits_final_reading != 0;
  return is_live ? " (clock reading lags)" : " (samples can overshoot by chance)";
}

std::string Amount(const Coverage& coverage) {
  if (coverage.faults) return FaultAmount(coverage);
  const std::string total = FormatValue(coverage.total, coverage.type.unit);
  const uint64_t real_ns = RealCpuNs(coverage);
  if (IsCpuTime(coverage)) {
    if (real_ns == 0) return absl::StrCat(total, " of CPU (real CPU time unknown)");
    const std::string real = FormatTime(real_ns);
    const bool exceeds = real_ns < static_cast<uint64_t>(coverage.total) && real != total;
    return absl::StrCat(total, " of ", real, " of CPU", Caveat(coverage, exceeds));
  }
  const char* const bound = coverage.lacks_final_reading ? "at least " : "";
  const std::string cpu =
      real_ns == 0 ? "" : absl::StrCat(" (", bound, FormatTime(real_ns), " of CPU)");
  if (coverage.type.type == "wall") return absl::StrCat(total, " of threads' elapsed time", cpu);
  return absl::StrCat(total, coverage.type.unit == "count" ? " " : " of ",
                      Printable(coverage.type.type), cpu);
}

void AddRefusals(const format::Header& header, Lines& lines) {
  constexpr std::array<const char*, format::kRefusalCount> kEffects = {
      " not sampled: no timer",
      " not sampled: no memory for a record",
      " not sampled: a seccomp filter forbids it",
      " sampled at the kernel's tick rate: no perf event",
      " to grow the file failed, so it counts as full",
  };
  for (size_t i = 0; i < kEffects.size(); ++i) {
    const format::Loss& loss = header.losses[i];
    if (loss.count == 0) continue;
    std::string& line = lines.emplace_back(i == format::kDiskRefused
                                               ? FormatCount(loss.count, "attempt", "attempts")
                                               : FormatCount(loss.count, "thread", "threads"));
    const bool is_estimated =
        i == format::kFastClockRefused && header.mode == format::Mode::kFaults;
    line += is_estimated ? " had no perf event" : kEffects[i];
    const auto error = static_cast<int>(loss.error);
    if (error == EAGAIN && (i == format::kTimerRefused || i == format::kFastClockRefused)) {
      line += " (RLIMIT_SIGPENDING is used up; raise it with ulimit -i)";
    } else if (error != 0) {
      absl::StrAppend(&line, " (", ErrorText(error), ")");
    }
    if (loss.unseen_ns != 0) {
      absl::StrAppend(&line, "; ", FormatTime(loss.unseen_ns), " of CPU");
    }
  }
}

void AddSteps(const format::Header& header, Lines& lines) {
  constexpr std::array<const char*, format::kStepCount> kEffects = {
      "",
      "the interpreter's own native frames",
      "a title, name or label value",
      "their own labels",
      "their pid and tid",
      "their ids and exact line",
      "their ids and callers",
      "their stack and labels",
  };
  for (size_t step = format::kFullDetail + 1; step < kEffects.size(); ++step) {
    if (header.step_samples[step] == 0) continue;
    const std::string unit = header.mode == format::Mode::kFaults ? "fault" : "sample";
    lines.push_back(absl::StrCat(FormatCount(header.step_samples[step], unit, unit + "s"), " lost ",
                                 kEffects[step], ": the file was filling up (raise PROFRT_SIZE)"));
  }
}

void AddRate(const format::Header& header, Lines& lines) {
  if (header.requested_period_ns == 0 || header.period_ns <= header.requested_period_ns) return;
  const auto hertz = [](uint64_t period_ns) { return 1e9 / static_cast<double>(period_ns); };
  const std::string real = absl::StrFormat("%.0f", hertz(header.period_ns));
  const std::string asked = absl::StrFormat("%.0f", hertz(header.requested_period_ns));
  if (real == asked) return;
  lines.push_back(absl::StrCat("sampled at ", real, " Hz, not the ", asked,
                               " Hz asked for: the kernel's tick sets the rate here"));
}

void AddPauses(const Coverage& coverage, Lines& lines) {
  if (coverage.paused_ns == 0 && !coverage.is_paused) return;
  std::string& line = lines.emplace_back("paused for " + FormatTime(coverage.paused_ns));
  if (coverage.paused_cpu_ns != 0) {
    absl::StrAppend(&line, ", in which ", FormatTime(coverage.paused_cpu_ns), " more CPU was used");
  }
  if (coverage.is_paused) {
    line += "; not resumed since " + FormatTimeOfDay(ClampTime(coverage.header->paused_since_ns));
  }
}

bool HasMet(const format::Header& header, format::Obstacle obstacle) {
  return (header.obstacles & format::BitOf(obstacle)) != 0;
}

// With the obstacles that the run is known to have met.
std::string UnjoinedPrograms(const format::Header& header) {
  constexpr std::array<const char*, static_cast<size_t>(format::Obstacle::kCount)> kCauses = {
      "statically linked",
      "setuid or otherwise privileged",
      "with an environment that does not load profrt or ask for this profile",
      "unable to open the profile or the library",
  };
  std::vector<const char*> causes;
  for (size_t i = 0; i < kCauses.size(); ++i) {
    if (HasMet(header, static_cast<format::Obstacle>(i))) causes.push_back(kCauses[i]);
  }
  return absl::StrCat(
      "programs that did not join the profile",
      causes.empty() ? "" : absl::StrCat(" (", absl::StrJoin(causes, ", or "), ")"));
}

// CPU time with no samples, by its cause where that is known.
void AddGaps(const Coverage& coverage, Lines& lines) {
  const format::Header& header = *coverage.header;
  const auto real = static_cast<double>(coverage.known_cpu_ns);
  const auto period = static_cast<double>(header.period_ns);
  const auto add = [&](double nanoseconds, const std::string& cause) {
    lines.push_back(absl::StrCat(FormatTime(static_cast<uint64_t>(std::min(nanoseconds, 9e18))),
                                 " of CPU has no samples", cause));
  };
  // Elapsed time cannot be compared with it.
  double gap = real - (IsCpuTime(coverage) ? static_cast<double>(coverage.total) : 0);
  for (const format::Refusal refusal : kTimedRefusals) {
    gap -= static_cast<double>(header.losses[refusal].unseen_ns);
  }
  const double chance = 3 * std::sqrt(real * period);
  const auto explain = [&](uint64_t used_ns, const std::string& user) {
    // A thread's figure may hold time from before the run.
    const double part = std::min({static_cast<double>(used_ns), real, gap + chance});
    gap -= part;
    const bool matters = part >= std::max(period, 0.01 * real);
    if (matters) add(part, ": it was used by " + user);
    return matters;
  };
  const bool names_programs = explain(header.unjoined_programs_ns, UnjoinedPrograms(header));
  explain(header.io_uring_threads_ns, "io_uring's kernel threads, which take no signals");
  explain(header.missed_threads_ns,
          "threads that profrt cannot follow, such as those of a bare clone");
  if (IsCpuTime(coverage) && gap > chance + 0.05 * real) add(gap, ", and the cause is not known");

  if (header.unaccounted_processes != 0) {
    lines.push_back(absl::StrCat("the real CPU time is at least ",
                                 FormatTime(coverage.known_cpu_ns),
                                 ": nothing has reported that of ", UnjoinedPrograms(header)));
  } else if (!names_programs && HasMet(header, format::Obstacle::kNoAccess)) {
    lines.push_back("not sampled: " + UnjoinedPrograms(header));
  }
}

std::string AmountAndShare(const Coverage& coverage, int64_t value) {
  return absl::StrCat(FormatValue(value, coverage.type.unit), " (",
                      FormatShare(value, coverage.total), ")");
}

void AddImputed(const Coverage& coverage, Lines& lines) {
  constexpr std::array<const char*, kImputedKinds.size()> kMeanings = {
      "executing and loading programs, before profrt could start",
      "the kernel's work in ending processes",
      "threads' time that no tick met, put under a stack of the same thread",
      "brief threads that had no sample, put under a like thread's stack",
  };
  for (size_t kind = 0; kind < kMeanings.size(); ++kind) {
    if (coverage.imputed[kind] == 0) continue;
    lines.push_back(absl::StrCat(AmountAndShare(coverage, coverage.imputed[kind]),
                                 " is imputed, not sampled: ", kMeanings[kind],
                                 " (select it with -l imputed=", std::string(kImputedKinds[kind]),
                                 ")"));
  }
}

void AddTickBias(const Coverage& coverage, Lines& lines) {
  if (coverage.tick_biased == 0) return;
  constexpr size_t kMaxNames = 3;
  const std::vector<std::string>& threads = coverage.tick_biased_threads;
  std::string names;
  for (size_t i = 0; i < std::min(threads.size(), kMaxNames); ++i) {
    absl::StrAppend(&names, i == 0 ? " in " : ", ", Printable(threads[i]));
  }
  if (threads.size() > kMaxNames)
    absl::StrAppend(&names, " and ", threads.size() - kMaxNames, " more");
  lines.push_back(absl::StrCat("the split of ", AmountAndShare(coverage, coverage.tick_biased),
                               " between functions is unsure", names,
                               ": the work is in step with the kernel's tick, and perf events are "
                               "denied or it is in the kernel (select it with -l bias=tick)"));
}

}  // namespace

std::string CoverageLine(const Coverage& coverage) {
  std::string line = "sampled " + Amount(coverage);
  if (const int64_t imputed = std::reduce(coverage.imputed.begin(), coverage.imputed.end());
      imputed != 0) {
    absl::StrAppend(&line, " (", FormatValue(imputed, coverage.type.unit), " of it imputed)");
  }
  if (coverage.duration_ns != 0) absl::StrAppend(&line, " in ", FormatTime(coverage.duration_ns));
  if (coverage.processes != 0)
    line += ", " + FormatCount(coverage.processes, "process", "processes");
  if (coverage.threads != 0) line += ", " + FormatCount(coverage.threads, "thread", "threads");
  // Other programs do not mark the stacks that they cut.
  if (coverage.total != 0 && (coverage.header || coverage.processes != 0)) {
    absl::StrAppend(&line, ", ", FormatShare(coverage.whole, coverage.total), " whole stacks");
  }
  return line;
}

std::vector<std::string> LossLines(const Coverage& coverage) {
  const uint64_t max_frames = coverage.header ? coverage.header->max_frames : 0;
  const std::array<std::string, format::kFirstLocationId> causes = {
      "",
      max_frames == 0 ? "the stack was too deep"
                      : absl::StrCat("the stack was deeper than ", max_frames, " frames"),
      "the callers could not be found, as in code with no unwind information",
      "the file had no room for the stack",
      "a collector has taken its stacks from the file",
      "a part of the interpreter's stack could not be read",
  };
  Lines lines = coverage.faults ? FaultLossLines(coverage) : Lines();
  if (coverage.header) {
    AddPauses(coverage, lines);
    AddRefusals(*coverage.header, lines);
    AddGaps(coverage, lines);
    AddRate(*coverage.header, lines);
    AddSteps(*coverage.header, lines);
  }
  AddImputed(coverage, lines);
  AddTickBias(coverage, lines);
  for (size_t marker = format::kTruncated; marker < causes.size(); ++marker) {
    const int64_t value = coverage.marked[marker];
    if (value == 0) continue;
    lines.push_back(absl::StrCat(AmountAndShare(coverage, value), " is under ",
                                 std::string(format::kFixedStrings[marker]), ": ", causes[marker]));
  }
  return lines;
}

Coverage WithoutTrifles(Coverage coverage) {
  for (int64_t& imputed : coverage.imputed) {
    if (imputed < coverage.total / 50) imputed = 0;
  }
  if (coverage.tick_biased < coverage.total / 50) coverage.tick_biased = 0;
  return coverage;
}

std::vector<std::string> InterpreterLines(const Profile& profile) {
  Lines lines;
  for (const Interpreter& interpreter : profile.interpreters) {
    if (interpreter.status == format::InterpreterStatus::kRead) continue;
    const std::string line = absl::StrCat(
        kLanguageNames[static_cast<size_t>(interpreter.language)],
        interpreter.version.empty() ? "" : " ", Printable(interpreter.version),
        interpreter.status == format::InterpreterStatus::kUnknownVersion
            ? " is not a known version, so its stacks are native only"
            : " has native stacks only where profrt could not catch SIGSEGV and SIGBUS");
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  return lines;
}

Span ShownSpan(const Profile& profile) {
  if (profile.timeline.has_times) return profile.timeline.extent;
  return {profile.time_ns, profile.time_ns == 0 ? 0 : profile.time_ns + profile.duration_ns};
}

std::vector<std::string> TimeLines(const Profile& profile) {
  Lines lines;
  const int64_t start_ns = profile.RunStartNs();
  const Span shown = ShownSpan(profile);
  if (start_ns > 0) {
    const std::string start = FormatLocalTime(start_ns);
    const auto clock = [&](int64_t time_ns) {
      const std::string time = FormatLocalTime(time_ns);
      return start.starts_with(time.substr(0, time.find(' '))) ? FormatTimeOfDay(time_ns) : time;
    };
    lines.push_back(absl::StrCat(
        profile.timeline.is_live ? "running since " : "run began ", start, "; showing ",
        shown.empty() ? "all of it"
                      : absl::StrCat(FormatOffset(shown.begin_ns - start_ns), " to ",
                                     FormatOffset(shown.end_ns - start_ns), " (",
                                     clock(shown.begin_ns), " to ", clock(shown.end_ns), ")")));
  }
  const std::vector<std::string> notes = profile.timeline.NoteTexts();
  for (const std::string& note : notes) lines.push_back(Printable(note));
  for (const auto& caveat : {CaveatOnEnd(profile), CaveatOnPauses({&shown, 1}, profile.timeline)}) {
    if (caveat && std::ranges::count(notes, *caveat) == 0) lines.push_back(*caveat);
  }
  return lines;
}

}  // namespace profrt::tools
