// The command line of `profrt`. CLI11 is slow to compile, so only this file includes it.
#include <CLI/CLI.hpp>
#include <chrono>
#include <functional>
#include <map>
#include <new>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "tools/base/output.h"
#include "tools/base/status.h"
#include "tools/cli/commands.h"
#include "tools/cli/record.h"
#include "tools/cli/suggest.h"
#include "tools/cli/top.h"
#include "tools/fleet/options.h"
#include "tools/profile/time_text.h"

namespace profrt::tools {
namespace {

constexpr char kVersion[] = "profrt 0.1.0";
constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr int kRegression = 3;

std::chrono::nanoseconds ParseDuration(const std::string& option, const std::string& given) {
  const std::chrono::nanoseconds duration(ParseDurationNs(given).value_or(0));
  if (duration < std::chrono::milliseconds(10) || duration > std::chrono::hours(24)) {
    throw CLI::ValidationError(
        option, "'" + given + "' is not a time from 10ms to 24h, such as 5 or 500ms");
  }
  return duration;
}

double ParseShare(const std::string& option, const std::string& given) {
  absl::string_view number = absl::StripAsciiWhitespace(given);
  const bool has_sign = absl::ConsumeSuffix(&number, "%");
  double percent = 0;
  if (!absl::SimpleAtod(number, &percent) || !(percent >= 0 && percent <= 1e6)) {
    throw CLI::ValidationError(option, "'" + given + "' is not a percentage, such as 5%");
  }
  if (!has_sign && percent > 0 && percent < 1) {
    throw CLI::ValidationError(
        option, absl::StrCat("write ", percent, "% or ", 100 * percent, "%, whichever is meant"));
  }
  return percent / 100;
}

// No command writes a picture, and a file that only has the name of one would not open.
void CheckNotAPicture(const std::string& path) {
  for (const char* ending : {".svg", ".png", ".jpg", ".jpeg", ".gif", ".pdf"}) {
    if (!absl::EndsWithIgnoreCase(path, ending)) continue;
    throw CLI::ValidationError(
        "--output", absl::StrCat("profrt writes no ", ending,
                                 " files; its flame graph is a page, whose name ends in .html"));
  }
}

void FitToOutput(ReportOptions& report) {
  const TerminalSize size = OutputSize();
  report.style = {WantsColor(), size.columns != 0 ? size.columns : kUnlimited};
  if (size.rows != 0) report.height = size.rows - 1;  // One is for the prompt.
}

size_t ParseCount(const std::string& option, const std::string& given) {
  uint32_t count = 0;
  if (!absl::SimpleAtoi(given, &count)) {
    throw CLI::ValidationError(option, "'" + given + "' is not a whole number of 0 or more");
  }
  return count;
}

template <typename Choice>
Choice ParseChoice(const std::string& option, const std::string& given,
                   const std::map<std::string, Choice>& choices) {
  const auto found = choices.find(absl::AsciiStrToLower(absl::StripAsciiWhitespace(given)));
  if (found != choices.end()) return found->second;
  std::string names;
  for (const auto& [name, choice] : choices) names += (names.empty() ? "" : ", ") + name;
  throw CLI::ValidationError(option, "'" + given + "' is not one of " + names);
}

// Declares the commands and holds what their options say.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", kVersion);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(28);
    app_.footer(R"(Examples:
  profrt record -o app.prof -- ./server    Profile a command and all that it starts
  profrt report app.prof                   Who used the CPU, and in what code
  profrt top app.prof                      The same, live, while it runs
  profrt report app.prof --last 10s        What it did just now
  profrt flamegraph app.prof -o app.html
  profrt push app.prof --url URL           Send it to Pyroscope, for as long as it runs
  profrt help COMMAND)");
    AddRecord();
    AddReport();
    AddTop();
    AddFlameGraph();
    AddDiff();
    AddExport();
    AddMerge();
    AddPauseAndResume();
    AddServe();
    AddPush();
  }

  int Run(int argc, char** argv) {
    if (argc > 1 && argv[1] == std::string_view("help")) return Help(argc > 2 ? argv[2] : "");
    try {
      app_.parse(TakeRecordedCommand(argc, argv), argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      // A mistyped option is what makes its value seem one too many, or a needed one missing.
      const std::vector<std::string> unknown = app_.remaining(true);
      return BadUsage(unknown.empty() ? error.what() : DescribeUnknown(unknown));
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kBadUsage;
    }
    query_.symbols.progress = ShowProgress;
    fleet_.argv = argv;
    FitToOutput(options_.report);
    const absl::Status status = actions_[app_.get_subcommands().front()]();
    if (status.ok() || absl::IsCancelled(status)) return exit_status_;
    Say(std::string(status.message()));
    return kFailure;
  }

 private:
  using Setter = std::function<void(const std::string&)>;

  int BadUsage(const std::string& cause) const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    Say(absl::StrCat(cause, "; see `profrt ", chosen.empty() ? "" : chosen[0]->get_name() + " ",
                     "--help`"));
    return kBadUsage;
  }

  int Help(const std::string& name) const {
    if (name.empty()) std::cout << app_.help();
    for (const auto& [command, action] : actions_) {
      if (command->get_name() != name) continue;
      std::cout << command->help("profrt");
      return 0;
    }
    return name.empty() ? 0 : BadUsage(DescribeUnknown({name}));
  }

  std::string DescribeUnknown(const std::vector<std::string>& arguments) const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    std::vector<std::string> known;
    if (chosen.empty() && !arguments.front().starts_with('-')) {
      for (const auto& [command, action] : actions_) known.push_back(command->get_name());
      return "'" + arguments.front() + "' is not a command" + Suggestion(arguments.front(), known);
    }
    for (const CLI::Option* option : (chosen.empty() ? app_ : *chosen[0]).get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    return absl::StrCat(
        "not expected: ", absl::StrJoin(arguments, " "),
        Suggestion(arguments.front().substr(0, arguments.front().find('=')), known));
  }

  // Takes the command of `record` off the end, and returns how many arguments are left. CLI11 would
  // find options, commands and lists in it.
  int TakeRecordedCommand(int argc, char** argv) {
    if (argc < 2 || argv[1] != std::string_view("record")) return argc;
    int end = 2;
    for (; end < argc && argv[end][0] == '-' && argv[end] != std::string_view("--"); ++end) {
      const CLI::Option* option = app_.get_subcommand("record")->get_option_no_throw(argv[end]);
      if (option != nullptr && option->get_expected_min() > 0 && end + 1 < argc) ++end;
    }
    const bool has_separator = end < argc && argv[end] == std::string_view("--");
    record_.command.assign(argv + end + (has_separator ? 1 : 0), argv + argc);
    return end;
  }

  CLI::App& Command(const char* name, const char* purpose, const char* examples,
                    std::function<absl::Status()> action) {
    CLI::App* command = app_.add_subcommand(name, purpose);
    command->footer(absl::StrCat("Examples:\n", examples));
    actions_[command] = std::move(action);
    return *command;
  }

  // An option that takes one value each time that it is given.
  static CLI::Option* Option(CLI::App& command, const char* names, const char* value,
                             const char* help, const Setter& set) {
    const auto set_each = [set](const CLI::results_t& results) {
      for (const std::string& result : results) set(result);
      return true;
    };
    return command.add_option(names, CLI::callback_t(set_each), help)->type_name(value)->take_all();
  }
  static Setter Into(std::string& text) {
    return [&text](const std::string& given) { text = given; };
  }
  static Setter Into(std::vector<std::string>& list) {
    return [&list](const std::string& given) { list.push_back(given); };
  }

  Setter IntoOutput() {
    return [this](const std::string& given) { CheckNotAPicture(options_.output = given); };
  }

  void Files(CLI::App& command, const char* name, int least, int most, const char* help) {
    Option(command, name, "", help, Into(query_.paths))
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw)
        ->expected(least, most)
        ->allow_extra_args(most != 1)
        ->required();
  }

  // Without a `window`, there is no --seconds and no --value.
  void QueryOptions(CLI::App& command,
                    const char* window = "Wait, and use only the next N seconds of a live file") {
    const auto add = [&](const char* group, const char* names, const char* value, const char* help,
                         const Setter& set) {
      return Option(command, names, value, help, set)->group(group);
    };
    const char* group = "Selectors (a PATTERN is text or a regular expression, in any case)";
    Selectors& selectors = query_.selectors;
    add(group, "-p,--process,--pid", "PATTERN", "Processes by title or role, or a pid",
        Into(selectors.processes));
    add(group, "-t,--thread,--tid", "PATTERN", "Threads by name, or a tid",
        Into(selectors.threads));
    const bool has_own_labels = command.get_option_no_throw("--label") != nullptr;
    add(group, has_own_labels ? "--where" : "-l,--label,--where", "KEY=VALUE",
        "Samples with this label", [&selectors](const std::string& given) {
          if (given.find('=') == std::string::npos) {
            throw CLI::ValidationError("--label", "'" + given + "' is not KEY=VALUE");
          }
          selectors.labels.push_back(given);
        });
    add(group, "-f,--function,--focus", "PATTERN", "Stacks with such a function",
        Into(selectors.functions));
    add(group, "--ignore", "PATTERN", "Leave out stacks with such a function",
        Into(selectors.ignored));
    if (window != nullptr) {
      add(group, "--value", "TYPE", "The sample type to show, such as samples",
          Into(query_.sample_type));
    }
    group = "Times (a T is 90s or 1m30s into the run, 09:35:17, or an ISO 8601 date and time)";
    const auto add_time = [&](const char* name, const char* value, const char* help,
                              std::string& text) {
      return add(group, name, value, help, [name, &text](const std::string& given) {
        if (given.empty()) throw CLI::ValidationError(name, "the time is empty");
        text = given;
      });
    };
    const std::array span = {
        add_time("--from", "T", "Only what came after this time", query_.span.from),
        add_time("--to", "T", "Only what came before this time", query_.span.to),
        add_time("--last", "D", "Only this long before the end, such as 10s", query_.span.last)};
    if (window != nullptr) {
      add(group, "-s,--seconds", "N", window, [this, span](const std::string& given) {
        if (std::ranges::any_of(span, [](const CLI::Option* time) { return !time->empty(); })) {
          throw CLI::ValidationError("--seconds", "it cannot go with --from, --to or --last");
        }
        query_.window = ParseDuration("--seconds", given);
      });
    }
    group = "Frames and names";
    add(group, "--hide", "PATTERN", "Take out frames by function, file or binary",
        Into(query_.hidden));
    command.add_flag("--native", query_.native, "Show an interpreter's own C frames too")
        ->group(group);
    add(group, "--sysroot", "DIR", "The root folder of the profiled processes",
        Into(query_.symbols.sysroot))
        ->check(CLI::ExistingDirectory.description(""));
    add(group, "--debug-dir", "DIR", "A folder of debug files or of copies of binaries",
        Into(query_.symbols.debug_dirs))
        ->check(CLI::ExistingDirectory.description(""));
    command
        .add_flag("--full-names", query_.symbols.full_names,
                  "Keep parameters and template arguments")
        ->group(group);
  }

  void TableOptions(CLI::App& command) {
    Option(
        command, "-n,--rows", "N", "Rows in each table; 0 for all (what fits the screen)",
        [this](const std::string& given) { options_.report.rows = ParseCount("--rows", given); });
    Option(command, "--sort", "self|total", "The order of functions (self)",
           [this](const std::string& given) {
             options_.report.by_total =
                 ParseChoice<bool>("--sort", given, {{"self", false}, {"total", true}});
           });
  }

  void IdleOption(CLI::App& command) {
    command.add_flag("--idle", options_.report.shows_idle_threads,
                     "In wall mode, count idle threads like the others");
  }

  void ExportOptions(CLI::App& command) {
    Option(command, "-o,--output", "OUT", "Where to write (standard output)", IntoOutput());
    Option(command, "--format", "FORMAT", "pprof, folded, speedscope or firefox (by OUT's ending)",
           [this](const std::string& given) {
             options_.format =
                 ParseChoice<ExportFormat>("--format", given,
                                           {{"pprof", ExportFormat::kPprof},
                                            {"folded", ExportFormat::kFolded},
                                            {"firefox", ExportFormat::kFirefox},
                                            {"speedscope", ExportFormat::kSpeedscope}});
           });
    Option(command, "--group", "BY",
           "For folded and speedscope: role, process, thread or none (role)",
           [this](const std::string& given) {
             options_.grouping = ParseChoice<Grouping>("--group", given,
                                                       {{"none", Grouping::kFlat},
                                                        {"role", Grouping::kRole},
                                                        {"process", Grouping::kProcess},
                                                        {"thread", Grouping::kThread}});
           });
    QueryOptions(command);
  }

  void AddRecord() {
    CLI::App& command = Command("record", "Run a command, profiling every process that it starts",
                                "  profrt record -- make -j8\n"
                                "  profrt record -o web.prof --hz 1000 -- nginx -g 'daemon off;'",
                                [this] {
                                  const absl::StatusOr<int> status = RunRecord(record_);
                                  exit_status_ = status.value_or(kFailure);
                                  return status.status();
                                });
    Option(command, "-o,--output", "FILE", "The profile ($PROFRT_OUT, else profrt.prof)",
           Into(record_.output));
    Option(command, "--hz", "N", "Samples a second; sets PROFRT_HZ",
           Into(record_.settings["PROFRT_HZ"]));
    Option(command, "--mode", "cpu|wall|faults", "What to sample; sets PROFRT_MODE",
           Into(record_.settings["PROFRT_MODE"]));
    Option(command, "--size", "SIZE", "The file's size; sets PROFRT_SIZE",
           Into(record_.settings["PROFRT_SIZE"]));
    command.add_option("CMD", "The command and its arguments")->expected(0, -1);
    command.final_callback([this] {
      if (record_.command.empty()) throw CLI::RequiredError("CMD");
      if (const std::string problem = FindBadSetting(record_); !problem.empty()) {
        throw CLI::ValidationError(problem);
      }
    });
  }

  void AddReport() {
    CLI::App& command =
        Command("report", "Print the hot code, and the time by role, process and thread",
                "  profrt report app.prof\n"
                "  profrt report app.prof --seconds 5 --process worker\n"
                "  profrt report app.prof --from 09:35 --to 09:36\n"
                "  profrt report app.prof --calls malloc",
                [this] { return RunReport(query_, options_); });
    Files(command, "FILE", 1, 1, kAnyProfile);
    TableOptions(command);
    Option(command, "--calls", "PATTERN",
           "Show callers and callees of such functions (the hottest)", Into(options_.report.calls));
    IdleOption(command);
    command.add_flag("--json", options_.json, "Every row, as JSON");
    QueryOptions(command);
  }

  void AddTop() {
    CLI::App& command = Command("top", "Watch a running server by process and function",
                                "  profrt top app.prof\n"
                                "  profrt top app.prof --seconds 10 --count 60 > log",
                                [this] { return RunTop(query_, top_, options_.report); });
    Files(command, "FILE", 1, 1, kLiveProfile);
    Option(
        command, "--interval", "N", "Seconds between screens (1)",
        [this](const std::string& given) { top_.interval = ParseDuration("--interval", given); });
    Option(command, "--count", "N", "Print this many screens as plain lines, then stop",
           [this](const std::string& given) { top_.count = ParseCount("--count", given); });
    TableOptions(command);
    IdleOption(command);
    QueryOptions(command, "How far back each screen looks (3)");
  }

  void AddFlameGraph() {
    CLI::App& command = Command("flamegraph", "Write a flame graph as one offline page",
                                "  profrt flamegraph app.prof -o app.html\n"
                                "  profrt flamegraph app.prof --seconds 30 --label route=/search",
                                [this] { return RunFlameGraph(query_, options_); });
    Files(command, "FILE", 1, 1, kAnyProfile);
    Option(command, "-o,--output", "OUT", "Where to write (flamegraph.html)", IntoOutput());
    Option(command, "--title", "TEXT", "The page's heading (the file's name)",
           Into(options_.title));
    QueryOptions(command);
  }

  void AddDiff() {
    CLI::App& command = Command("diff", "Compare two profiles, or a span with the rest of its run",
                                "  profrt diff old.pb.gz new.prof --fail-above 5%\n"
                                "  profrt diff old.pb.gz new.prof --normalize -o diff.html\n"
                                "  profrt diff app.prof --from 31s --to 33s",
                                [this] {
                                  const absl::StatusOr<bool> grew = RunDiff(query_, options_);
                                  if (grew.value_or(false)) exit_status_ = kRegression;
                                  return grew.status();
                                });
    Files(command, "BEFORE", 1, 1, kAnyProfile);
    Option(command, "AFTER", "", "Another; without it, the span is compared with the rest",
           Into(query_.paths))
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
    command.final_callback([this] {
      if (query_.paths.size() == 1 && query_.span.empty()) {
        throw CLI::ValidationError("give a second profile, or a span with --from, --to or --last");
      }
    });
    Option(command, "--fail-above", "N%",
           "Exit with 3 if the total or a function grew by this much of the total",
           [this](const std::string& given) {
             options_.fail_above = ParseShare("--fail-above", given);
           });
    command.add_flag("--normalize", options_.normalize, "Scale BEFORE to the total of AFTER");
    Option(command, "-o,--output", "OUT", "Also write a red and blue flame graph", IntoOutput());
    Option(command, "--title", "TEXT", "Its heading (the files' names)", Into(options_.title));
    TableOptions(command);
    command.add_flag("--json", options_.json, "Every row, as JSON");
    QueryOptions(command);
  }

  void AddExport() {
    CLI::App& command =
        Command("export", "Write a compact profile with names, which needs no binaries",
                "  profrt export app.prof -o app.pb.gz\n"
                "  profrt export app.prof --format firefox -o app.json\n"
                "  profrt export app.prof --format folded | grep malloc",
                [this] { return RunExport(query_, options_); });
    Files(command, "FILE", 1, 1, kAnyProfile);
    ExportOptions(command);
  }

  void AddMerge() {
    CLI::App& command = Command("merge", "Export the sum of several profiles",
                                "  profrt merge web1.pb.gz web2.pb.gz -o fleet.pb.gz",
                                [this] { return RunExport(query_, options_); });
    Files(command, "FILE", 1, -1, "Profiles that measure the same thing");
    ExportOptions(command);
  }

  void AddPauseAndResume() {
    constexpr char kExamples[] = "  profrt pause app.prof\n  profrt resume app.prof";
    Files(Command("pause", "Stop sampling in the whole process tree", kExamples,
                  [this] { return RunPause(query_.paths.front(), true); }),
          "FILE", 1, 1, kLiveProfile);
    Files(Command("resume", "Go on sampling after a pause, or after PROFRT_PAUSED=1", kExamples,
                  [this] { return RunPause(query_.paths.front(), false); }),
          "FILE", 1, 1, kLiveProfile);
  }

  // A collector sees only windows, and takes one that a bad span leaves empty for an idle one.
  absl::Status Collect(absl::Status (*run)(const Query&, const FleetOptions&)) const {
    PROFRT_RETURN_IF_ERROR(CheckSpan(query_));
    return run(query_, fleet_);
  }

  void AddServe() {
    CLI::App& command =
        Command("serve", "Serve windows, a flame graph and metrics, and keep the file from filling",
                "  profrt serve app.prof\n"
                "  go tool pprof 'http://localhost:6060/debug/pprof/profile?seconds=5'",
                [this] { return Collect(RunServe); });
    Files(command, "FILE", 1, 1, kLiveProfile);
    Option(command, "--listen", "HOST:PORT", "Where to listen (127.0.0.1:6060)",
           Into(fleet_.listen));
    QueryOptions(command, "The window for a request that names none (30)");
  }

  void AddPush() {
    CLI::App& command =
        Command("push", "Send windows to Pyroscope, and keep the file from filling",
                "  profrt push app.prof --url http://localhost:4040 --label env=prod",
                [this] { return Collect(RunPush); });
    PushOptions& push = fleet_.push;
    Files(command, "FILE", 1, 1, kLiveProfile);
    Option(command, "--url", "URL", "The store", Into(push.url))->required();
    Option(command, "--service", "NAME", "The service's name (the file's)", Into(push.service));
    Option(command, "-l,--label", "KEY=VALUE", "Put this label on all that is sent",
           Into(push.labels));
    Option(
        command, "--interval", "N", "Seconds in a window (10)",
        [&push](const std::string& given) { push.interval = ParseDuration("--interval", given); });
    Option(command, "--timeout", "N", "Seconds that a request may take (30)",
           [&push](const std::string& given) { push.timeout = ParseDuration("--timeout", given); });
    Option(command, "--token-file", "FILE",
           "The token ($PROFRT_PUSH_TOKEN); with $PROFRT_PUSH_USER, a password",
           Into(push.token_file));
    Option(command, "--tenant-file", "FILE", "The tenant ($PROFRT_PUSH_TENANT)",
           Into(push.tenant_file));
    Option(command, "--ca-file", "FILE", "Certificate authorities to trust", Into(push.ca_file));
    command.add_flag("--allow-plain-token", push.allow_plain_token,
                     "Let the token go to another machine over http://");
    Option(command, "--state", "DIR", "Where to keep what is sent and what waits (FILE.push)",
           Into(push.state_dir));
    command.add_flag("--once", push.once, "Send what has not been sent, then exit");
    QueryOptions(command, nullptr);
  }

  static constexpr char kLiveProfile[] = "The PROFRT_OUT of a running server";
  static constexpr char kAnyProfile[] = "A live or finished profrt file, or any pprof file";

  CLI::App app_{"Records and reads CPU profiles of whole process trees.", "profrt"};
  std::map<const CLI::App*, std::function<absl::Status()>> actions_;
  Query query_;
  CommandOptions options_;
  TopOptions top_;
  RecordOptions record_;
  FleetOptions fleet_;
  int exit_status_ = 0;
};

}  // namespace
}  // namespace profrt::tools

int main(int argc, char** argv) {
  try {
    return profrt::tools::CommandLine().Run(argc, argv);
  } catch (const std::bad_alloc&) {
    profrt::tools::Say("out of memory");
  } catch (const std::exception& error) {
    profrt::tools::Say(error.what());
  }
  return profrt::tools::kFailure;
}
