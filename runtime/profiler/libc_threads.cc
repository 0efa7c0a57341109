#include "runtime/profiler/libc_threads.h"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "runtime/base/files.h"
#include "runtime/base/syscall.h"
#include "runtime/loader/loaded_elf.h"

namespace profrt {
namespace {

// By its number in proc(5), from the text after the name.
uint64_t StatField(std::string_view fields, int number) {
  constexpr int kNameField = 2;
  for (int field = kNameField; field < number; ++field) ConsumeUntil(fields, ' ');
  return ConsumeNumber(fields).value_or(0);
}

}  // namespace

constinit LibcThreadCounter libc_thread_counter;

void PrepareLibcThreads() {
  // glibc exports it for debuggers.
  libc_thread_counter.value = LoadedElf::Libc().FindAs<const std::atomic<int>>("__nptl_nthreads");
}

std::optional<bool> IsLibcThread(pid_t tid) {
  // glibc registers this list in each of its threads, first thing.
  void* list = nullptr;
  size_t size = 0;
  const int error = ErrorOf(Syscall(SYS_get_robust_list, tid, &list, &size));
  return error == 0 || error == ESRCH ? std::optional(list != nullptr) : std::nullopt;
}

bool IsUnstartedLibcThread(pid_t tid) {
  constexpr int64_t kMaxStartNs = 200'000;
  constexpr int kFlagsField = 9;
  constexpr int kMaskField = 32;
  constexpr uint64_t kKernelsWorker = 0x10 | 0x4000;  // PF_IO_WORKER and PF_USER_WORKER.
  // The field has the first 31 signals. glibc starts a thread with all of them blocked.
  constexpr uint64_t kAllBlocked = 0x7fffffff & ~(1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1));

  FixedText<48> path;
  path.Append("/proc/self/task/").AppendNumber(tid).Append("/stat");
  const File file = File::Open(path.c_str(), O_RDONLY);
  std::array<char, 640> buffer;
  const int64_t size =
      file.error() == 0 ? Syscall(SYS_read, file.fd(), buffer.data(), buffer.size()) : 0;
  if (size <= 0) return false;
  std::string_view fields(buffer.data(), size);
  fields.remove_prefix(fields.rfind(')') + 1);
  return !fields.starts_with(" S") && (StatField(fields, kFlagsField) & kKernelsWorker) == 0 &&
         StatField(fields, kMaskField) == kAllBlocked &&
         ReadClock(ThreadCpuClock(tid)) < kMaxStartNs;
}

bool HasEnded(pid_t tid) { return ReadClock(ThreadCpuClock(tid)) == -EINVAL; }

}  // namespace profrt
