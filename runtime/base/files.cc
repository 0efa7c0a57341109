#include "runtime/base/files.h"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cerrno>

#include "runtime/base/syscall.h"

namespace profrt {

File File::Open(const char* path, int flags, mode_t mode) {
  return File(Syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode));
}

File::~File() {
  if (result_ >= 0) Syscall(SYS_close, result_);
}

struct stat StatusOf(int fd) {
  struct stat status = {};
  if (fd >= 0) Syscall(SYS_newfstatat, fd, "", &status, AT_EMPTY_PATH);
  return status;
}

struct stat StatusOf(const char* path) {
  struct stat status = {};
  Syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0);
  return status;
}

ProcStat::ProcStat(const char* path) {
  const File file = File::Open(path, O_RDONLY);
  const int64_t size =
      file.error() == 0 ? Syscall(SYS_read, file.fd(), text_.data(), text_.size()) : 0;
  size_ = std::max<int64_t>(size, 0);
}

std::string_view ProcStat::Field(int number) const {
  // The name may hold anything, so fields are counted from its end.
  constexpr int kNameField = 2;
  std::string_view fields(text_.data(), size_);
  fields.remove_prefix(fields.rfind(')') + 1);
  for (int field = kNameField; field < number; ++field) ConsumeUntil(fields, ' ');
  return ConsumeUntil(fields, ' ');
}

uint64_t ProcStat::Number(int number) const {
  std::string_view field = Field(number);
  return ConsumeNumber(field).value_or(0);
}

bool FindLine(const char* path, absl::FunctionRef<bool(std::string_view)> visit) {
  const File file = File::Open(path, O_RDONLY);
  if (file.error() != 0) return false;
  Path line;
  std::array<char, 2048> buffer;
  for (int64_t size; (size = Syscall(SYS_read, file.fd(), buffer.data(), buffer.size())) > 0;) {
    for (const char& c : std::span(buffer.data(), size)) {
      if (c != '\n') {
        line.Append({&c, 1});
        continue;
      }
      if (visit(line.view())) return true;
      line.Assign("");
    }
  }
  return !line.empty() && visit(line.view());
}

std::optional<uint64_t> ReadStatusField(const char* path, std::string_view key, unsigned base) {
  std::optional<uint64_t> value;
  FindLine(path, [&](std::string_view line) {
    if (ConsumeUntil(line, ':') != key) return false;
    line = Trim(line);
    value = ConsumeNumber(line, base);
    return true;
  });
  return value;
}

void ForEachProcEntry(const char* directory, absl::FunctionRef<void(pid_t)> visit) {
  const File file = File::Open(directory, O_RDONLY | O_DIRECTORY);
  if (file.error() != 0) return;
  alignas(dirent64) std::array<char, 2048> buffer = {};
  for (int64_t size;
       (size = Syscall(SYS_getdents64, file.fd(), buffer.data(), buffer.size())) > 0;) {
    for (int64_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      std::string_view name = entry->d_name;
      if (const std::optional<uint64_t> id = ConsumeNumber(name)) visit(static_cast<pid_t>(*id));
      at += entry->d_reclen;
    }
  }
}

int MakeAbsolute(std::string_view path, Path& out) {
  out.Assign("");
  if (!path.starts_with('/')) {
    int64_t result = 0;
    out.AssignBy([&](char* buffer, size_t size) {
      result = Syscall(SYS_getcwd, buffer, size);
      return std::max<int64_t>(result - 1, 0);  // It counts the NUL.
    });
    if (result < 0) return ErrorOf(result);
    if (!out.view().starts_with('/')) return ENOENT;  // Outside the root, after a chroot.
    if (!out.view().ends_with('/')) out.Append("/");
    while (path.starts_with("./")) path.remove_prefix(2);
  }
  return out.Append(path).was_cut() ? ENAMETOOLONG : 0;
}

}  // namespace profrt
