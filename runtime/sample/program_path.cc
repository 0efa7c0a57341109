#include "runtime/sample/program_path.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/base/files.h"
#include "runtime/base/kept_text.h"
#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"

namespace profrt {
namespace {

enum class Progress { kNothingNoted, kUnasked, kBeingKept, kKept };
constinit std::atomic<Progress> progress = Progress::kNothingNoted;

PROFRT_LARGE constinit Path long_executed_path{absl::kConstInit};
constinit KeptText<long_executed_path> executed_path;
PROFRT_LARGE constinit Path long_real_path{absl::kConstInit};
constinit KeptText<long_real_path> real_path;
// If so, the kernel takes the loader for the program.
constinit bool was_loader_executed = false;

constinit std::pair<dev_t, ino_t> first_root = {};

std::pair<dev_t, ino_t> Root() {
  const struct stat status = StatusOf("/");
  return {status.st_dev, status.st_ino};
}

// The path by which the program was executed is the second best: it may be a link's or a script's.
std::string_view AskKernel(Path& buffer) {
  // The kernel would answer from a root that no hook saw the host take.
  if (was_loader_executed || Root() != first_root) return executed_path.view();
  buffer.AssignBy([](char* bytes, size_t size) -> size_t {
    return std::max<int64_t>(
        Syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/exe", bytes, size), 0);
  });
  std::string_view path = buffer.view();
  // An upgrade may have replaced the file since.
  constexpr std::string_view kGone = " (deleted)";
  if (path.ends_with(kGone)) path.remove_suffix(kGone.size());
  return path.empty() ? executed_path.view() : path;
}

}  // namespace

void PrepareProgramPath(Path& buffer) {
  if (MakeAbsolute(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), buffer) == 0)
    executed_path.Assign(buffer.view());
  was_loader_executed = getauxval(AT_BASE) == 0;
  first_root = Root();
  progress = Progress::kUnasked;
}

std::string_view ProgramPath(Path& buffer) {
  if (progress == Progress::kKept) return real_path.view();
  const std::string_view path = AskKernel(buffer);
  if (Progress unasked = Progress::kUnasked;
      progress.compare_exchange_strong(unasked, Progress::kBeingKept)) {
    real_path.Assign(path);
    progress = Progress::kKept;
  }
  return path;
}

void KeepProgramPath() {
  if (progress != Progress::kUnasked) return;
  // The caller's stack may have no room for a path.
  PROFRT_LARGE static constinit Path buffer{absl::kConstInit};
  static constinit std::atomic<bool> is_buffer_taken = false;
  if (!is_buffer_taken.exchange(true)) ProgramPath(buffer);
}

}  // namespace profrt
