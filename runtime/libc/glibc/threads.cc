#include "runtime/libc/threads.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "runtime/arch/context.h"
#include "runtime/base/files.h"
#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"
#include "runtime/libc/loaded_elf.h"
#include "runtime/libc/symbols.h"

namespace profrt::libc {
namespace {

PROFRT_CHILD_PAGE constinit const std::atomic<int>* thread_count = nullptr;
PROFRT_CHILD_PAGE constinit int parents_threads = 0;

}  // namespace

void PrepareThreads() {
  // From 2.34 on glibc exports it for debuggers. Until then it makes all threads through our hook.
  thread_count = LoadedElf::Libc().FindAs<const std::atomic<int>>("__nptl_nthreads");
}

// Where the pointer leads to glibc's control block, that holds its own address twice.
[[gnu::hot]] bool HasThreadPointer() {
  if constexpr (kAreThreadLocalsAbovePointer) return HasOwnThreadLocals();
  const uintptr_t block = WordAtThreadPointer<0>();
  return block != 0 && block == WordAtThreadPointer<2 * sizeof(uintptr_t)>();
}

// From 2.38 on, which brought this function, it has the kernel clear the child's handlers.
bool DoesSpawnIgnoreReserved() {
  return LoadedElf::Libc().FindSymbol("__isoc23_strtol") == nullptr;
}

// The thread's control block is at the top of its stack, less than a page from the end.
AddressRange OwnStackOfSize(size_t size) {
  const uintptr_t top = pthread_self();
  return size > PageSize() ? AddressRange{top + PageSize() - size, top} : AddressRange{};
}

bool IsKeyPreallocated(pthread_key_t key) {
  constexpr pthread_key_t kKeysInControlBlock = 32;
  return key < kKeysInControlBlock;
}

// Before 2.32 it does not say, and has no use for knowing.
bool IsSingleThreaded() {
  static constexpr char kNo = 0;
  static constinit std::atomic<const char*> flag = nullptr;
  if (flag == nullptr) {
    const char* const found = FindDefaultAs<const char>("__libc_single_threaded");
    flag = found != nullptr ? found : &kNo;
  }
  return *flag != 0;
}

bool IsWait4Cancellable() { return thread_count != nullptr; }

[[gnu::hot]] int ThreadCount() {
  return thread_count != nullptr ? *thread_count - parents_threads : 0;
}

PROFRT_FORK_PATH void CountOneThread() {
  if (thread_count != nullptr) parents_threads = *thread_count - 1;
}

std::optional<bool> IsStartedThread(pid_t tid) {
  // glibc registers this list in each of its threads, first thing.
  void* list = nullptr;
  size_t size = 0;
  const int error = ErrorOf(Syscall(SYS_get_robust_list, tid, &list, &size));
  return error == 0 || error == ESRCH ? std::optional(list != nullptr) : std::nullopt;
}

bool IsUnstartedThread(pid_t tid) {
  constexpr int64_t kMaxStartNs = 200'000;
  constexpr int kStateField = 3;
  constexpr int kFlagsField = 9;
  constexpr int kMaskField = 32;
  constexpr uint64_t kKernelsWorker = 0x10 | 0x4000;  // PF_IO_WORKER and PF_USER_WORKER.
  // The field has the first 31 signals. glibc starts a thread with all of them blocked.
  constexpr uint64_t kAllBlocked = 0x7fffffff & ~(1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1));

  FixedText<48> path;
  const ProcStat stat(path.Append("/proc/self/task/").AppendNumber(tid).Append("/stat").c_str());
  return stat.Field(kStateField) != "S" && (stat.Number(kFlagsField) & kKernelsWorker) == 0 &&
         stat.Number(kMaskField) == kAllBlocked && ReadClock(ThreadCpuClock(tid)) < kMaxStartNs;
}

// Whatever the layout of glibc's control block, one with every bit set is alive and already
// cancelled.
void CancelNobody(decltype(&pthread_cancel) cancel) {
  PROFRT_LARGE alignas(64) static constinit std::array<uint64_t, 512> descriptor = {};
  descriptor.fill(~uint64_t{0});
  cancel(reinterpret_cast<pthread_t>(descriptor.data()));
}

}  // namespace profrt::libc
