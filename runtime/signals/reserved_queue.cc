#include "runtime/signals/reserved_queue.h"

#include <array>
#include <atomic>
#include <cstring>

#include "runtime/base/syscall.h"

namespace profrt::signals {
namespace {

struct Queue {
  int64_t pid;  // A child inherits no pending signal.
  std::atomic<uint32_t> taken;
  std::atomic<uint32_t> added;
  // The start of a siginfo_t, up to its value. Thread-local space is scarce in a library that is
  // loaded late.
  std::array<std::array<std::byte, 32>, 8> entries;
};
constinit thread_local Queue queue = {};

}  // namespace

void QueueReserved(const siginfo_t& info) {
  if (!IsReservedQueued()) {
    queue.taken = queue.added.load();
    queue.pid = Syscall(SYS_getpid);
  }
  if (queue.added - queue.taken == queue.entries.size()) return;
  auto& entry = queue.entries[queue.added++ % queue.entries.size()];
  std::memcpy(entry.data(), &info, entry.size());
}

bool IsReservedQueued() { return queue.added != queue.taken && queue.pid == Syscall(SYS_getpid); }

std::optional<siginfo_t> TakeQueuedReserved() {
  if (!IsReservedQueued()) return std::nullopt;
  siginfo_t info = {};
  const auto& entry = queue.entries[queue.taken % queue.entries.size()];
  std::memcpy(&info, entry.data(), entry.size());
  ++queue.taken;
  return info;
}

void SendQueuedReserved() {
  // A handler may block the signal again, and what is released after that comes back.
  for (uint32_t left = queue.added - queue.taken; left > 0; --left) {
    const std::optional<siginfo_t> info = TakeQueuedReserved();
    if (!info) return;
    Syscall(SYS_rt_tgsigqueueinfo, queue.pid, Syscall(SYS_gettid), info->si_signo, &*info);
  }
}

}  // namespace profrt::signals
