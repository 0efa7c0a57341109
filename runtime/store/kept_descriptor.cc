#include "runtime/store/kept_descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/base/syscall.h"

namespace profrt::kept_descriptor {
namespace {

// Far from those that shells, scripts and socket activation choose. The smaller ones are for a low
// RLIMIT_NOFILE, and the larger for a server with many connections; they come last, as the kernel
// copies a table of that size at each fork.
constexpr std::array<int, 9> kNumbers = {1021, 1019, 509, 251, 123, 29, 4093, 16381, 65533};

// Past the end of any profile, and within what every file system allows.
constexpr int64_t kPosition = 0x70726f66;

bool IsOurs(int fd) {
  struct stat status = {};
  return Syscall(SYS_newfstatat, fd, "", &status, AT_EMPTY_PATH) == 0 && S_ISREG(status.st_mode) &&
         status.st_size < kPosition && Syscall(SYS_lseek, fd, 0, SEEK_CUR) == kPosition;
}

}  // namespace

constinit std::atomic<int> last_number = -1;

std::optional<int> Find() {
  const int fd = last_number;
  return fd >= 0 && IsOurs(fd) ? std::optional(fd) : std::nullopt;
}

void FindInherited() {
  const auto* const fd = std::ranges::find_if(kNumbers, IsOurs);
  if (fd != kNumbers.end()) last_number = *fd;
}

std::optional<int> Keep(const File& file) {
  if (Syscall(SYS_lseek, file.fd(), kPosition, SEEK_SET) != kPosition) return std::nullopt;
  for (const int fd : kNumbers) {
    // This gives the lowest free number from there on, where dup2 could close one of the host's.
    const int64_t result = Syscall(SYS_fcntl, file.fd(), F_DUPFD_CLOEXEC, fd);
    if (result == fd) return last_number = fd;
    if (result < 0) continue;
    Syscall(SYS_close, result);
    // Another thread was first.
    if (IsOurs(fd)) return last_number = fd;
  }
  return std::nullopt;
}

bool SetInheritable(int fd, bool is_inheritable) {
  return Syscall(SYS_fcntl, fd, F_SETFD, is_inheritable ? 0 : FD_CLOEXEC) == 0;
}

void Close() {
  if (const std::optional<int> fd = Find()) Syscall(SYS_close, *fd);
}

}  // namespace profrt::kept_descriptor
