#include "tools/cli/outside_tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "absl/time/clock.h"
#include "runtime/exec/next_program.h"
#include "runtime/format/cpu_reports.h"
#include "tools/cli/child.h"
#include "tools/profile/run_file.h"

namespace profrt::tools {
namespace {

constexpr std::string_view kExecuteOption = "--execute-for-record";

// Ahead of the tool's own start-up, which would otherwise be sampled. glibc passes main's arguments
// to constructors.
[[gnu::constructor(101)]] void ExecuteIfAsked(int argc, char** argv) {
  if (argc < 3 || argv[1] != kExecuteOption) return;
  execvp(argv[2], argv + 2);
  std::fprintf(stderr, "profrt: cannot run the command: %s\n", std::strerror(errno));
  _exit(kCannotExecute);
}

int64_t ReapedChildrenNs() {
  rusage usage = {};
  getrusage(RUSAGE_CHILDREN, &usage);
  return format::UsedNs(usage);
}

}  // namespace

[[gnu::weak]] std::string ProgramThatExecutes() { return "/proc/self/exe"; }

OutsideTree::OutsideTree(std::vector<std::string> command)
    : command_(std::move(command)),
      start_ns_(absl::GetCurrentTimeNanos()),
      earlier_children_ns_(ReapedChildrenNs()),
      is_static_(InspectProgram({.path = command_.front().c_str(), .is_searched = true}, "") ==
                 ProgramKind::kStatic) {
  if (is_static_)
    command_.insert(command_.begin(), {ProgramThatExecutes(), std::string(kExecuteOption)});
}

void OutsideTree::Settle(const std::string& path) {
  const absl::StatusOr<std::unique_ptr<InputFile>> input =
      InputFile::OpenAt(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!input.ok() || !S_ISREG((*input)->info().st_mode)) return;
  absl::StatusOr<RunFile> file = RunFile::Open(**input);
  if (!file.ok()) return;
  const auto settle = [&] {
    const format::Header settings = file->view().ReadHeader();
    const format::Layout& layout = file->view().layout();
    // The first process of a run that began earlier is not our child.
    if (static_cast<int64_t>(settings.start_time_ns) < start_ns_ ||
        layout != format::Layout(layout.file_size())) {
      return absl::OkStatus();
    }
    return file->Edit({0, layout.cpu_reports.end}, [&](uint64_t* words) {
      SettleFirstProcess(*reinterpret_cast<format::Header*>(words),
                         {words + layout.cpu_reports.begin / format::kWordSize,
                          layout.cpu_reports.size() / format::kWordSize});
      return absl::OkStatus();
    });
  };
  file->Use(settle).IgnoreError();  // Reading the profile tells of a broken file.
}

void OutsideTree::SettleFirstProcess(format::Header& header, std::span<uint64_t> reports) {
  const format::CpuReports table(header, reports);
  using State = format::CpuReport::State;
  const pid_t child = table.FirstPid();
  const std::optional<format::CpuReport> entry = table.Find(child);
  // If it lives, it is a daemon that the command started without loading the library itself.
  if (child <= 0 || !entry || kill(child, 0) == 0 || errno != ESRCH) return;
  has_joined_ = entry->state != State::kExecuted;
  const int64_t used_ns = ReapedChildrenNs() - earlier_children_ns_;
  if (entry->state == State::kExited) return;
  if (entry->state == State::kExecuted) table.Reap(child, used_ns);
  // Not added: it may have reaped, past the hooks, children that have reported for themselves.
  table.RaiseTotalTo(used_ns);
  std::atomic_ref(header.end_time_ns) = absl::GetCurrentTimeNanos();
  std::atomic_ref(header.awaits_final_reading) = 0;
}

}  // namespace profrt::tools
