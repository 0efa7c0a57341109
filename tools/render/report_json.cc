#include "absl/strings/ascii.h"
#include "tools/profile/frames.h"
#include "tools/render/coverage_text.h"
#include "tools/render/json.h"
#include "tools/render/naming_hints.h"
#include "tools/render/report.h"
#include "tools/render/summary.h"

namespace profrt::tools {
namespace {

// For figures in which 0 means unknown.
template <typename Number>
void KnownOrNull(Json& json, const char* key, Number number) {
  number == 0 ? json.Field(key, nullptr) : json.Field(key, number);
}

// Only those of the kinds that the `whole` profile has.
void WriteStates(Json& json, const ByState& whole, const ByState& sum) {
  if (whole.in_kernel() != 0) {
    json.Field("user", sum[State::kUser]);
    json.Field("syscall", sum[State::kSyscall]);
    json.Field("fault", sum[State::kFault]);
  }
  if (whole.copied() != 0 || whole[State::kNew] != 0) {
    json.Field("copied", sum.copied());
    json.Field("new", sum[State::kNew]);
  }
}

void WriteCoverage(Json& json, const Coverage& coverage) {
  const format::Header header = coverage.header.value_or(format::Header{});
  json.Field("summary", CoverageLine(coverage));
  json.Field("sampled", coverage.total);
  json.Field("whole_stacks", coverage.whole);
  KnownOrNull(json, "real_cpu_ns", header.real_cpu_ns);
  json.Field("real_cpu_is_known", header.real_cpu_ns != 0 && !coverage.lacks_final_reading);
  KnownOrNull(json, "real_cpu_at_least_ns", coverage.known_cpu_ns);
  json.Field("imputed", [&] {
    json.Object([&] {
      for (size_t kind = 0; kind < kImputedKinds.size(); ++kind) {
        json.Field(std::string(kImputedKinds[kind]).c_str(), coverage.imputed[kind]);
      }
    });
  });
  if (coverage.faults) {
    json.Field("sampled_faults", coverage.faults->count);
    KnownOrNull(json, "real_faults", header.real_faults);
    KnownOrNull(json, "fault_period", header.fault_period);
    json.Field("estimated_bytes", coverage.faults->estimated_bytes);
  }
  json.Field("is_paused", coverage.is_paused);
  json.Field("paused_ns", coverage.paused_ns);
  json.Field("paused_cpu_ns", coverage.paused_cpu_ns);
  json.Field("tick_biased", coverage.tick_biased);
  KnownOrNull(json, "duration_ns", coverage.duration_ns);
  KnownOrNull(json, "period_ns", header.period_ns);
  KnownOrNull(json, "processes", coverage.processes);
  KnownOrNull(json, "threads", coverage.threads);
  json.Field("losses", [&] { json.Values(LossLines(coverage)); });
}

void WriteTimes(Json& json, const Profile& profile) {
  const Span shown = ShownSpan(profile);
  KnownOrNull(json, "run_start_ns", profile.RunStartNs());
  KnownOrNull(json, "begin_ns", shown.begin_ns);
  KnownOrNull(json, "end_ns", shown.empty() ? 0 : shown.end_ns);
  json.Field("is_live", profile.timeline.is_live);
  json.Field("notes", [&] { json.Values(profile.timeline.NoteTexts()); });
}

void WriteInterpreters(Json& json, const Profile& profile) {
  constexpr std::array kStatuses = {"read", "unknown_version", "faults_not_ours"};
  json.Objects("interpreters", profile.interpreters, [&](const Interpreter& interpreter) {
    json.Field("language",
               absl::AsciiStrToLower(kLanguageNames[static_cast<size_t>(interpreter.language)]));
    json.Field("version", interpreter.version);
    json.Field("module", interpreter.module_path);
    json.Field("status", std::string(kStatuses[static_cast<size_t>(interpreter.status)]));
  });
}

void WriteGroups(Json& json, const NamedStacks& stacks, const ByState& whole) {
  const Groups groups = SumGroups(stacks);
  const auto common = [&](const Group& group) {
    json.Field("role", group.role);
    json.Field("value", group.value);
    WriteStates(json, whole, group.states);
    json.Field("hottest", stacks.Name(group.hottest));
  };
  json.Objects("roles", groups.roles, [&](const Group& group) {
    common(group);
    KnownOrNull(json, "processes", group.processes);
    if (group.workers != 0) {
      json.Field("workers", group.workers);
      json.Field("copied_each", group.copied_by_worker);
    }
    KnownOrNull(json, "threads", group.threads);
  });
  json.Objects("processes", groups.processes, [&](const Group& group) {
    json.Field("pid", group.pid);
    json.Field("title", group.title);
    common(group);
  });
  json.Objects("thread_names", groups.thread_names, [&](const Group& group) {
    json.Field("name", group.name);
    common(group);
    KnownOrNull(json, "threads", group.threads);
  });
  json.Objects("threads", groups.threads, [&](const Group& group) {
    json.Field("pid", group.pid);
    json.Field("tid", group.tid);
    json.Field("name", group.name);
    common(group);
  });
  json.Objects("labels", groups.labels, [&](const Group& group) {
    json.Field("label", group.name);
    json.Field("value", group.value);
  });
}

void WriteFunctions(Json& json, NamedStacks& stacks, const ByState& whole) {
  const std::vector<Calls> calls = SumCalls(stacks, std::vector<bool>(stacks.size(), true));
  const auto write_call = [&](const Call& call) {
    json.Field("name", stacks.Name(call.name));
    json.Field("value", call.value);
  };
  json.Objects("functions", SumFunctions(stacks), [&](const FunctionSum& sum) {
    json.Field("name", stacks.Name(sum.name));
    json.Field("module", stacks.Module(sum.name));
    if (const Function* script = stacks.Script(sum.name)) {
      json.Field("file", stacks.profile().strings[script->file]);
      json.Field("line", script->start_line);
    }
    json.Field("self", sum.self);
    json.Field("self_with_libraries", sum.own);
    json.Field("total", sum.total);
    WriteStates(json, whole, sum.states);
    json.Objects("callers", calls[sum.name].callers, write_call);
    json.Objects("callees", calls[sum.name].callees, write_call);
  });
  json.Objects("lines", SumLines(stacks), [&](const LineSum& sum) {
    json.Field("file", stacks.profile().strings[sum.file]);
    json.Field("line", sum.line);
    json.Field("function", stacks.Name(sum.name));
    json.Field("self", sum.self);
    WriteStates(json, whole, sum.states);
  });
}

}  // namespace

std::string JsonReport(const Profile& profile, const Coverage& coverage) {
  NamedStacks stacks(profile);
  const ByState whole = SumStates(profile);
  Json json;
  json.Object([&] {
    json.Field("type", coverage.type.type);
    json.Field("unit", coverage.type.unit);
    json.Field("total", profile.Total());
    WriteStates(json, whole, whole);
    json.Field("coverage", [&] { json.Object([&] { WriteCoverage(json, coverage); }); });
    json.Field("span", [&] { json.Object([&] { WriteTimes(json, profile); }); });
    WriteInterpreters(json, profile);
    WriteGroups(json, stacks, whole);
    WriteFunctions(json, stacks, whole);
    json.Field("hints", [&] { json.Values(NamingHints(profile)); });
  });
  return json.Text();
}

}  // namespace profrt::tools
