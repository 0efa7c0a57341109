#include "tools/fleet/collector_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>

#include "tools/base/status.h"

namespace profrt::tools {
namespace {

struct flock OneByte(int16_t type, off_t offset) {
  struct flock lock = {};
  lock.l_type = type;
  lock.l_start = offset;
  lock.l_len = 1;
  return lock;
}

absl::Status Taken() { return absl::AbortedError("another process holds its lock"); }

absl::Status SetLock(int fd, int16_t type, off_t offset = 0) {
  const struct flock lock = OneByte(type, offset);
  if (fcntl(fd, F_OFD_SETLK, &lock) == 0) return absl::OkStatus();
  return errno == EAGAIN || errno == EACCES ? Taken() : SystemError("cannot lock");
}

}  // namespace

CollectorLock::CollectorLock(int fd) : fd_(fd) { status_ = Take(); }

CollectorLock::~CollectorLock() {
  if (folder_fd_ >= 0) close(folder_fd_);
  SetLock(fd_, F_UNLCK).IgnoreError();
}

absl::Status CollectorLock::Take() {
  absl::Status status = SetLock(fd_, F_WRLCK);
  if (!absl::IsAborted(status)) return status;
  PROFRT_RETURN_IF_ERROR(SetLock(fd_, F_RDLCK));
  return TakeInFolder();
}

// A folder takes only read locks. So each sets one, at the file's inode number, and then looks for
// another's: of two that overlap in time, at least one sees the other.
absl::Status CollectorLock::TakeInFolder() {
  std::error_code error;
  const std::filesystem::path path =
      std::filesystem::read_symlink(absl::StrCat("/proc/self/fd/", fd_), error);
  folder_fd_ = open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat file = {};
  if (folder_fd_ < 0 || fstat(fd_, &file) != 0) return SystemError("cannot lock its folder");
  const auto offset = static_cast<off_t>(file.st_ino % INT64_MAX);
  PROFRT_RETURN_IF_ERROR(SetLock(folder_fd_, F_RDLCK, offset));
  struct flock other = OneByte(F_WRLCK, offset);
  if (fcntl(folder_fd_, F_OFD_GETLK, &other) != 0) return SystemError("cannot lock its folder");
  return other.l_type == F_UNLCK ? absl::OkStatus() : Taken();
}

}  // namespace profrt::tools
