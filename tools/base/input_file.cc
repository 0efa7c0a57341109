#include "tools/base/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "tools/base/mapping_guard.h"
#include "tools/base/status.h"

namespace profrt::tools {

absl::StatusOr<std::unique_ptr<InputFile>> InputFile::Open(const std::string& path) {
  return OpenAt(AT_FDCWD, path, O_RDONLY);
}

absl::StatusOr<std::unique_ptr<InputFile>> InputFile::OpenAt(int folder_fd, const std::string& name,
                                                             int flags) {
  const int fd = openat(folder_fd, name.c_str(), flags | O_CLOEXEC | O_NOCTTY);
  if (fd < 0) return SystemError("cannot open");
  auto file = std::make_unique<InputFile>(fd);
  if (fstat(fd, &file->info_) != 0) return SystemError("cannot examine");
  return file;
}

absl::StatusOr<std::unique_ptr<InputFile>> InputFile::OpenRegular(const std::string& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode)) {
    return absl::FailedPreconditionError("not a regular file");
  }
  return Open(path);
}

InputFile::~InputFile() {
  Unmap();
  close(fd_);
}

int64_t InputFile::modified_ns() const {
  return info_.st_mtim.tv_sec * 1'000'000'000 + info_.st_mtim.tv_nsec;
}

bool InputFile::IsAt(const std::string& path) const {
  struct stat other = {};
  return stat(path.c_str(), &other) == 0 && other.st_dev == info_.st_dev &&
         other.st_ino == info_.st_ino;
}

std::string InputFile::Start() const {
  std::string start(S_ISREG(info_.st_mode) ? 64 : 0, '\0');
  start.resize(std::max<ssize_t>(pread(fd_, start.data(), start.size(), 0), 0));
  return start;
}

absl::StatusOr<std::string> InputFile::ReadAll(size_t limit) const {
  std::string bytes;
  size_t size = 0;
  while (std::max<size_t>(size, info_.st_size) <= limit) {
    if (size == bytes.size()) {
      bytes.resize(
          std::clamp<size_t>(std::max<size_t>(2 * size, info_.st_size + 1), 4096, limit + 1));
    }
    const ssize_t count = read(fd_, &bytes[size], bytes.size() - size);
    if (count < 0 && errno != EINTR) return SystemError("cannot read");
    if (count > 0) size += count;
    if (count == 0) {
      bytes.resize(size);
      return bytes;
    }
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("larger than the limit of ", limit >> 20, " MiB"));
}

absl::Status InputFile::View(absl::FunctionRef<absl::Status(std::string_view)> read) {
  PROFRT_RETURN_IF_ERROR(Map());
  const MappingGuard guard(mapped_);
  absl::Status status = read(mapped_);
  const size_t size_before = mapped_.size();
  if (guard.has_faulted()) Unmap();
  // What is cut from within a page reads as zeros, with no fault.
  PROFRT_ASSIGN_OR_RETURN(size, Size());
  if (size < size_before) return absl::DataLossError("cut short while it was read");
  if (!guard.has_faulted()) return status;
  return absl::DataLossError("overwritten while it was read, or its disk has failed");
}

absl::StatusOr<size_t> InputFile::Size() const {
  struct stat now = {};
  if (fstat(fd_, &now) != 0) return SystemError("cannot examine");
  return static_cast<size_t>(now.st_size);
}

absl::Status InputFile::Map() {
  PROFRT_ASSIGN_OR_RETURN(size, Size());
  if (size == mapped_.size()) return absl::OkStatus();
  Unmap();
  if (size == 0) return absl::OkStatus();
  const void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd_, 0);
  if (address == MAP_FAILED) return SystemError("cannot map");
  mapped_ = {static_cast<const char*>(address), size};
  return absl::OkStatus();
}

void InputFile::Unmap() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
  mapped_ = {};
}

}  // namespace profrt::tools
