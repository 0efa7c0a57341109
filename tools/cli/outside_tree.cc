#include "tools/cli/outside_tree.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "runtime/format/ledger_table.h"
#include "runtime/format/unsampled.h"
#include "runtime/profiler/next_program.h"
#include "tools/cli/child.h"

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

OutsideTree::OutsideTree(std::vector<std::string> command)
    : command_(std::move(command)),
      start_ns_(absl::GetCurrentTimeNanos()),
      earlier_children_ns_(ReapedChildrenNs()),
      is_static_(InspectProgram({.path = command_.front().c_str(), .is_searched = true}, "") ==
                 ProgramKind::kStatic) {
  if (is_static_)
    command_.insert(command_.begin(), {"/proc/self/exe", std::string(kExecuteOption)});
}

void OutsideTree::Settle(const std::string& path) {
  const int fd = open(path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (fd < 0) return;
  const absl::Cleanup close_file = [&] { close(fd); };
  format::Header settings = {};
  // The first process of a run that began earlier is not our child.
  if (pread(fd, &settings, sizeof settings, 0) != sizeof settings ||
      settings.magic != format::kMagic || settings.version != format::kVersion ||
      !format::IsValidFileSize(settings.file_size) ||
      static_cast<int64_t>(settings.start_time_ns) < start_ns_) {
    return;
  }
  const format::Extent ledger = format::Layout(static_cast<uint32_t>(settings.file_size)).ledger;
  void* const file = mmap(nullptr, ledger.end, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (file == MAP_FAILED) return;
  const absl::Cleanup unmap = [&] { munmap(file, ledger.end); };
  // This fails where a write would raise SIGBUS. Older kernels do not know it.
  if (madvise(file, ledger.end, MADV_POPULATE_WRITE) != 0 && errno != EINVAL) return;
  format::Header& header = *static_cast<format::Header*>(file);
  const format::LedgerTable table(header,
                                  {static_cast<uint64_t*>(file) + ledger.begin / format::kWordSize,
                                   ledger.size() / format::kWordSize});
  using State = format::LedgerEntry::State;
  const pid_t child = table.FirstPid();
  const std::optional<format::LedgerEntry> entry = table.Find(child);
  // If it lives, it is a daemon that the command started without loading the library itself.
  if (child <= 0 || !entry || kill(child, 0) == 0 || errno != ESRCH) return;
  has_joined_ = entry->state != State::kExecuted;
  const int64_t used_ns = ReapedChildrenNs() - earlier_children_ns_;
  if (entry->state == State::kExited) return;
  if (entry->state == State::kExecuted) table.Reap(child, used_ns);
  // Not added: it may have reaped, past the hooks, children that have reported for themselves.
  table.RaiseTotalTo(used_ns);
  std::atomic_ref(format::Obstacles(header)) &= ~format::kAwaitsFinalReading;
}

}  // namespace profrt::tools
