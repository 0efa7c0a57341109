#include "runtime/zygote/child_report.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cerrno>

#include "runtime/base/syscall.h"
#include "runtime/threads/thread.h"

namespace profrt::zygote {

int ChildReport::Open() {
  if (owner_ != ForkEpoch()) {
    // An inherited page is our own parent's.
    if (word_ != nullptr) Syscall(SYS_munmap, word_, PageSize());
    word_ = static_cast<std::atomic<int>*>(MapPages(PageSize(), MAP_SHARED));
    if (word_ == nullptr) return ENOMEM;
    owner_ = ForkEpoch();
  }
  *word_ = kPending;
  return 0;
}

void ChildReport::Give(int error) {
  *word_ = error;
  Syscall(SYS_futex, word_, FUTEX_WAKE, 1);
}

int ChildReport::Await(pid_t child) const {
  constexpr timespec kBetweenLooks = {0, 10'000'000};
  while (*word_ == kPending) {
    Syscall(SYS_futex, word_, FUTEX_WAIT, kPending, &kBetweenLooks);
    if (*word_ != kPending) break;
    siginfo_t info = {};
    const int64_t result =
        Syscall(SYS_waitid, P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT, nullptr);
    if (result == -ECHILD || info.si_pid != 0) break;
  }
  return std::max(word_->load(), 0);
}

}  // namespace profrt::zygote
