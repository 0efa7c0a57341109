#include "tools/profile/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "tools/profile/status.h"

namespace profrt::tools {

absl::StatusOr<std::unique_ptr<InputFile>> InputFile::Open(const std::string& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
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

absl::StatusOr<std::string_view> InputFile::Map() {
  // Touching the mapping past the end of a file that was cut would raise SIGBUS.
  struct stat now = {};
  if (fstat(fd_, &now) != 0) return SystemError("cannot examine");
  const auto size = static_cast<size_t>(now.st_size);
  if (size == mapped_.size()) return mapped_;
  Unmap();
  if (size == 0) return mapped_;
  const void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd_, 0);
  if (address == MAP_FAILED) return SystemError("cannot map");
  return mapped_ = {static_cast<const char*>(address), size};
}

void InputFile::Unmap() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
  mapped_ = {};
}

}  // namespace profrt::tools
