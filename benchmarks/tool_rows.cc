#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "benchmarks/files.h"
#include "benchmarks/rows.h"

namespace profrt::benchmarks {
namespace {

constexpr char kTime[] = "time, s";
constexpr char kMemory[] = "peak memory, MiB";

// A profile of Python with times, which is filled when it is first needed.
class FullFile {
 public:
  FullFile(const Rig& rig, int scale) : rig_(rig), scale_(scale) {}

  absl::StatusOr<std::string> Path(const std::string& directory) {
    if (folder_ == nullptr) {
      folder_ = std::make_unique<ScratchDirectory>("/dev/shm");
      status_ = Fill(directory);
    }
    if (!status_.ok()) return status_;
    return path();
  }

 private:
  std::string path() const { return folder_->path() + "/" + kProfileName; }

  absl::Status Fill(const std::string& directory) const {
    Profiler fast = rig_.profrt.With(absl::StrCat("PROFRT_SIZE=", rig_.Seconds(32) * scale_, "M"));
    fast.hz = 10'000;
    const Words filler = {"/usr/bin/python3", rig_.workloads + "/scripts/new_stacks.py",
                          absl::StrCat(rig_.Seconds(3.5) * scale_)};
    absl::StatusOr<Outcome> done = Run({filler, fast.Environment(path())}, directory);
    if (done.ok()) done = Run({{rig_.tool, "report", path()}}, directory);
    if (done.ok() && !absl::StrContains(done->output, "[overflow]"))
      return absl::UnknownError("the file did not fill");
    return done.status();
  }

  const Rig& rig_;
  int scale_;
  std::unique_ptr<ScratchDirectory> folder_;
  absl::Status status_;
};

// The program itself, without the time that `go tool` takes to find it.
absl::StatusOr<Words> PprofCommand(const std::string& directory) {
  const absl::StatusOr<Outcome> found = Run({{"go", "tool", "-n", "pprof"}}, directory);
  if (!found.ok()) return found.status();
  return Words{std::string(absl::StripAsciiWhitespace(found->output)), "-top"};
}

Arm Reader(const Rig& rig, const std::string& name, bool is_peer,
           const std::shared_ptr<FullFile>& file) {
  return {name, is_peer,
          [&rig, is_peer, file](const std::string& directory) -> absl::StatusOr<Metrics> {
            const absl::StatusOr<std::string> path = file->Path(directory);
            if (!path.ok()) return path.status();
            const absl::StatusOr<Words> command =
                is_peer ? PprofCommand(directory) : Words{rig.tool, "report"};
            if (!command.ok()) return command.status();
            const absl::StatusOr<Outcome> outcome = Run({*command + Words{*path}}, directory);
            if (!outcome.ok()) return outcome.status();
            return Metrics{{kTime, outcome->elapsed_seconds}, {kMemory, outcome->peak_mib}};
          }};
}

}  // namespace

std::vector<Row> ToolRows(const Rig& rig) {
  static constexpr char kPprof[] = "pprof";
  static constexpr char kLarge[] = "profrt, ten times";
  static constexpr char kLargePprof[] = "pprof, ten times";
  const auto usual = std::make_shared<FullFile>(rig, 1);
  const auto large = std::make_shared<FullFile>(rig, 10);
  const auto compare = [](const Results& results) -> std::vector<Comparison> {
    const auto over = [&](const char* arm, const char* baseline, const char* metric) {
      return Ratio(results.Of(arm, metric), results.Of(baseline, metric));
    };
    return {{"time over pprof's", over(kProfrt, kPprof, kTime), 0.5},
            {"time over pprof's, at ten times the size", over(kLarge, kLargePprof, kTime), 0.5},
            {"growth of time with ten times the size", over(kLarge, kProfrt, kTime)},
            {"growth of memory with ten times the size", over(kLarge, kProfrt, kMemory)}};
  };
  return {
      {"tool",
       "`report` beside `pprof -top`, on a full default file of Python and one ten times as large",
       {Reader(rig, kProfrt, false, usual), Reader(rig, kPprof, true, usual),
        Reader(rig, kLarge, false, large), Reader(rig, kLargePprof, true, large)},
       compare,
       {"go"}}};
}

}  // namespace profrt::benchmarks
