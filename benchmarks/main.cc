// Measures each cost of profrt beside no profiler and the peers, and prints Markdown tables.

#include <err.h>
#include <getopt.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "benchmarks/files.h"
#include "benchmarks/rows.h"
#include "benchmarks/turns.h"

namespace profrt::benchmarks {
namespace {

namespace fs = std::filesystem;

constexpr char kUsage[] = R"(usage: scripts/benchmark.sh [OPTION...] [ROW...]

Runs the named rows, or all. Exits with 1 if an arm other than a peer's could not be measured.

  --list                  name the rows
  --quick                 short trials and 2 rounds, to check that all works
  --rounds N              how often each arm is measured; 7 by default
  --gperftools PATH       a libprofiler.so to compare with, beside the system's; may be repeated
  --async-profiler PATH   a libasyncProfiler.so to compare with; may be repeated
  --profrt PATH           a libprofrt.so other than this checkout's
  --directory PATH        for profiles and servers' data, on a disk; /var/tmp by default
)";

struct Options {
  bool list = false;
  bool quick = false;
  int rounds = 0;
  std::string profrt;
  std::string directory = "/var/tmp";
  Profilers peers;
  Words rows;
};

std::string ExistingPath(const char* path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) errx(2, "%s: %s", path, error.message().c_str());
  return real;
}

void AddPeer(const char* name, Profiler::Kind kind, const char* path, Profilers& peers) {
  peers.push_back({absl::StrFormat("%s (%s)", name, path), kind, ExistingPath(path)});
}

Options ParseOptions(int argc, char** argv) {
  Options options;
  for (const char* packaged :
       {"/usr/lib/x86_64-linux-gnu/libprofiler.so.0", "/usr/lib64/libprofiler.so.0"}) {
    if (access(packaged, R_OK) != 0) continue;
    options.peers.push_back({"gperftools (packaged)", Profiler::kGperftools, packaged});
    break;
  }
  const option names[] = {{"list", no_argument, nullptr, 'l'},
                          {"quick", no_argument, nullptr, 'q'},
                          {"rounds", required_argument, nullptr, 'r'},
                          {"gperftools", required_argument, nullptr, 'g'},
                          {"async-profiler", required_argument, nullptr, 'a'},
                          {"profrt", required_argument, nullptr, 'p'},
                          {"directory", required_argument, nullptr, 'd'},
                          {"help", no_argument, nullptr, 'h'},
                          {}};
  for (int key; (key = getopt_long(argc, argv, "h", names, nullptr)) != -1;) {
    switch (key) {
      case 'l':
        options.list = true;
        break;
      case 'q':
        options.quick = true;
        break;
      case 'r':
        if (!absl::SimpleAtoi(optarg, &options.rounds) || options.rounds < 1 ||
            options.rounds > 1000) {
          errx(2, "--rounds takes a number from 1 to 1000, not '%s'", optarg);
        }
        break;
      case 'g':
        AddPeer("gperftools", Profiler::kGperftools, optarg, options.peers);
        break;
      case 'a':
        AddPeer("async-profiler", Profiler::kAsyncProfiler, optarg, options.peers);
        break;
      case 'p':
        options.profrt = ExistingPath(optarg);
        break;
      case 'd':
        options.directory = ExistingPath(optarg);
        break;
      default:
        std::fputs(kUsage, key == 'h' ? stdout : stderr);
        std::exit(key == 'h' ? 0 : 2);
    }
  }
  if (options.rounds == 0) options.rounds = options.quick ? 2 : 7;
  for (int i = optind; i < argc; ++i) options.rows.push_back(absl::AsciiStrToLower(argv[i]));
  return options;
}

// A server that runs as another user may be unable to read the checkout.
std::string CopyInto(const ScratchDirectory& scratch, const fs::path& library) {
  const std::string copy = scratch.path() / library.filename();
  WriteFile(copy, ReadFile(library));
  return copy;
}

void PrintMachine(int rounds) {
  utsname system;
  uname(&system);
  const std::string cpus = ReadFile("/proc/cpuinfo");
  const size_t model = cpus.find(": ", cpus.find("model name")) + 2;
  double load = 0;
  getloadavg(&load, 1);
  absl::PrintF("%s, %d cores, Linux %s, load %.1f at the start. Medians of %d rounds.\n",
               cpus.substr(model, cpus.find('\n', model) - model), sysconf(_SC_NPROCESSORS_ONLN),
               system.release, load, rounds);
}

// Returns false if an arm that is not a peer's failed. An arm that fails is not tried again.
bool Measure(const Row& row, int rounds, const ScratchDirectory& scratch, Results& results) {
  bool sound = true;
  std::set<const Arm*> failed;
  for (int round = 0; round < rounds; ++round) {
    std::map<const Arm*, absl::StatusOr<Metrics>> measured;
    std::vector<std::function<void()>> trials;
    for (size_t i = 0; i < row.arms.size(); ++i) {
      // Each round starts with another arm, so that none always follows the same one.
      const Arm& arm = row.arms[(round + i) % row.arms.size()];
      if (failed.contains(&arm)) continue;
      trials.emplace_back([&arm, &scratch, &metrics = measured[&arm]] {
        if (!Interrupted()) metrics = arm.measure(ScratchDirectory(scratch.path()).path());
      });
    }
    if (row.takes_turns) {
      TakeTurns(trials);
    } else {
      for (const std::function<void()>& trial : trials) trial();
    }
    if (Interrupted()) return false;
    for (const auto& [arm, metrics] : measured) {
      if (metrics.ok()) {
        results.Record(*arm, round, *metrics);
      } else {
        absl::PrintF("Failed with %s: %s\n\n", arm->name, metrics.status().message());
        failed.insert(arm);
        sound &= arm->is_peer;
      }
    }
  }
  return sound;
}

int RunRows(const std::vector<Row>& rows, int rounds, const ScratchDirectory& scratch) {
  PrintMachine(rounds);
  bool sound = true;
  std::vector<Comparison> summary;
  for (const Row& row : rows) {
    absl::PrintF("\n## %s\n\n%s.\n\n", row.name, row.description);
    const auto missing = std::find_if(row.programs.begin(), row.programs.end(),
                                      [](const auto& name) { return FindProgram(name).empty(); });
    Results results(rounds);
    if (missing != row.programs.end()) {
      absl::PrintF("Skipped: %s is not installed.\n", *missing);
    } else {
      sound &= Measure(row, rounds, scratch, results);
      if (Interrupted()) return 1;
      absl::PrintF("%s", results.Table());
    }
    for (Comparison& comparison : row.compare(results)) {
      comparison.title = row.name + ": " + comparison.title;
      summary.push_back(std::move(comparison));
    }
  }
  absl::PrintF("\n## profrt against its targets\n\n%s", ComparisonTable(summary));
  return sound ? 0 : 1;
}

int Main(int argc, char** argv) {
  const Options options = ParseOptions(argc, argv);
  setlinebuf(stdout);
  umask(022);
  CatchInterrupts();
  const fs::path here = fs::canonical("/proc/self/exe").parent_path();
  const fs::path library =
      options.profrt.empty() ? here.parent_path() / "libprofrt.so" : fs::path(options.profrt);
  const ScratchDirectory scratch(options.directory);
  const Rig rig = {.profrt = {kProfrt, Profiler::kProfrtOn, CopyInto(scratch, library)},
                   .peers = options.peers,
                   .workloads = here / "workloads",
                   .handler_timer = CopyInto(scratch, here / "libhandler_timer.so"),
                   .empty_signal = here / "libempty_signal.so",
                   .half_timed = here / "libprofrt_half_timed.so",
                   .tool = here.parent_path() / "tools/cli/profrt",
                   .quick = options.quick};

  std::vector<Row> all;
  for (const auto make_rows :
       {SampleRows, HostRows, RecorderRows, InterpreterRows, ProgramRows, ToolRows}) {
    for (Row& row : make_rows(rig)) all.push_back(std::move(row));
  }
  if (options.list) {
    for (const Row& row : all) absl::PrintF("%-19s %s\n", row.name, row.description);
    return 0;
  }
  std::vector<Row> chosen;
  for (const std::string& name : options.rows) {
    const auto row =
        std::find_if(all.begin(), all.end(), [&](const Row& each) { return each.name == name; });
    if (row == all.end()) {
      warnx("there is no row '%s'; --list names them", name.c_str());
      return 2;
    }
    chosen.push_back(*row);
  }
  return RunRows(chosen.empty() ? all : chosen, options.rounds, scratch);
}

}  // namespace
}  // namespace profrt::benchmarks

int main(int argc, char** argv) { return profrt::benchmarks::Main(argc, argv); }
