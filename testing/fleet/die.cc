// Preloaded into a collector, kills it just before its DIE_AT'th write to the profile.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace {

void Step() {
  static int64_t steps_left = std::strtoll(std::getenv("DIE_AT"), nullptr, 10);
  if (--steps_left == 0) raise(SIGKILL);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
// This comes before each write.
extern "C" int madvise(void* address, size_t size, int advice) noexcept {
  if (advice == MADV_POPULATE_WRITE) {
    usleep(40'000);  // So that some writers are late.
    Step();
  }
  return static_cast<int>(syscall(SYS_madvise, address, size, advice));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
