#include "tools/symbolize/kept_files.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "tools/base/destination.h"
#include "tools/base/status.h"
#include "tools/symbolize/profiled_run.h"

namespace profrt::tools {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefaultLimitMb = 2048;
// What a folder or a link counts as, which bounds their number.
constexpr uint64_t kEntrySize = 4096;

std::string Home() {
  // `sudo -E` and `setpriv` leave another user's HOME, where that user would find our folders.
  struct stat info = {};
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home == '/' && (stat(home, &info) != 0 || info.st_uid == geteuid())) {
    return home;
  }
  passwd user = {};
  passwd* found = nullptr;
  std::array<char, 4096> texts = {};
  getpwuid_r(geteuid(), &user, texts.data(), texts.size(), &found);
  return found == nullptr ? "/nonexistent" : user.pw_dir;
}

fs::path Root() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  return fs::path(cache != nullptr && *cache == '/' ? cache : Home() + "/.cache") / "profrt/kept";
}

// Whether only we can add to `root`, or swap it for another folder.
bool IsPrivate(const fs::path& root) {
  return std::ranges::all_of(std::array{root, root.parent_path()}, [](const fs::path& folder) {
    struct stat link = {};
    struct stat info = {};
    return lstat(folder.c_str(), &link) == 0 && stat(folder.c_str(), &info) == 0 &&
           link.st_uid == geteuid() && info.st_uid == geteuid() &&
           (info.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  });
}

absl::Status MakeFolders(const fs::path& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return absl::OkStatus();
  if (errno == ENOENT && path.has_relative_path()) {
    PROFRT_RETURN_IF_ERROR(MakeFolders(path.parent_path()));
    if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return absl::OkStatus();
  }
  return SystemError("cannot create " + path.string());
}

bool Touch(const std::string& path) { return utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0; }

// The profiled server may need this disk more than we do.
bool LeavesRoomOnDisk(const std::string& folder, uint64_t size) {
  struct statvfs disk = {};
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return true;
  const uint64_t reserve = std::min<uint64_t>(disk.f_blocks * disk.f_frsize / 10, 1 << 30);
  return disk.f_bavail * disk.f_frsize >= size + reserve;
}

absl::Status Copy(const InputFile& source, int target) {
  const struct stat& before = source.info();
  // Where the file system can share blocks, that takes no time and no room.
  for (off_t done = ioctl(target, FICLONE, source.fd()) == 0 ? before.st_size : 0;
       done < before.st_size;) {
    const ssize_t count = sendfile(target, source.fd(), &done, before.st_size - done);
    if (count < 0 && errno != EINTR) return SystemError("cannot copy");
    if (count == 0) break;
  }
  struct stat after = {};
  fstat(source.fd(), &after);
  if (after.st_size != before.st_size || Nanoseconds(after.st_mtim) != source.modified_ns()) {
    return absl::AbortedError("it was written to meanwhile");
  }
  return absl::OkStatus();
}

}  // namespace

std::string FindKeptEntry(const std::string& entry) {
  static const fs::path root = Root();
  const std::string path = root / entry;
  if (access(path.c_str(), F_OK) != 0 || !IsPrivate(root)) return "";
  Touch(path);
  utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);  // If it is an alias.
  return path;
}

absl::StatusOr<uint64_t> CacheLimit() {
  const char* text = std::getenv("PROFRT_CACHE_MB");
  uint32_t megabytes = kDefaultLimitMb;
  if (text != nullptr && *text != '\0' && !absl::SimpleAtoi(text, &megabytes)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "PROFRT_CACHE_MB=", text, " is not valid; use a whole number, or 0 to keep nothing"));
  }
  return uint64_t{megabytes} << 20;
}

absl::Status CacheWriter::Prepare() {
  if (!root_.empty()) return absl::OkStatus();
  const fs::path root = Root();
  PROFRT_RETURN_IF_ERROR(MakeFolders(root));
  if (!IsPrivate(root)) {
    return absl::PermissionDeniedError("another user can write to " + root.string());
  }
  root_ = root;
  return absl::OkStatus();
}

uint64_t CacheWriter::EvictDownTo(uint64_t target) {
  struct Entry {
    int64_t used_ns;
    uint64_t size;
    std::string path;
  };
  std::vector<Entry> entries;
  uint64_t total = 0;
  uint64_t pinned = 0;
  for (const std::string& name : ListFolder(root_)) {
    const fs::path path = fs::path(root_) / name;
    struct stat info = {};
    if (lstat(path.c_str(), &info) != 0) continue;
    Entry entry = {Nanoseconds(info.st_mtim), kEntrySize, path};
    if (S_ISDIR(info.st_mode)) {
      for (const std::string& file : ListFolder(path)) {
        if (lstat((path / file).c_str(), &info) == 0) entry.size += info.st_size;
      }
    }
    total += entry.size;
    if (in_use_.contains(name)) {
      pinned += entry.size;
    } else {
      entries.push_back(std::move(entry));
    }
  }
  if (pinned > target) return total;  // Emptying the rest would not help.
  std::ranges::sort(entries, {}, &Entry::used_ns);
  for (const Entry& entry : entries) {
    if (total <= target) break;
    std::error_code error;
    fs::remove_all(entry.path, error);
    if (!fs::exists(entry.path, error)) total -= entry.size;
  }
  return total;
}

absl::Status CacheWriter::MakeRoom(uint64_t size) {
  if (size <= limit_ && (!used_ || *used_ + size > limit_)) used_ = EvictDownTo(limit_ - size);
  if (size > limit_ || used_.value_or(0) + size > limit_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the cache is limited to ", limit_ >> 20, " MiB by PROFRT_CACHE_MB"));
  }
  if (!LeavesRoomOnDisk(root_, size)) {
    return absl::ResourceExhaustedError("the disk of " + root_ + " is nearly full");
  }
  used_ = used_.value_or(0) + size;
  return absl::OkStatus();
}

absl::StatusOr<bool> CacheWriter::Keep(const KeptName& name, const InputFile& source) {
  return Add(name, source.info().st_size, [&](int fd) { return Copy(source, fd); });
}

absl::StatusOr<bool> CacheWriter::Keep(const KeptName& name, std::string_view bytes) {
  return Add(name, std::ssize(bytes), [&](int fd) { return WriteAll(fd, bytes); });
}

absl::StatusOr<bool> CacheWriter::Add(const KeptName& name, off_t size,
                                      absl::FunctionRef<absl::Status(int fd)> fill) {
  PROFRT_RETURN_IF_ERROR(Prepare());
  const std::string folder = root_ + "/" + name.entry;
  const std::string path = folder + "/" + name.file;
  in_use_.insert(name.entry);
  if (struct stat kept = {}; stat(path.c_str(), &kept) == 0 && kept.st_size >= size) {
    Touch(folder);
    return false;
  }
  PROFRT_RETURN_IF_ERROR(MakeRoom(size + kEntrySize));
  PROFRT_RETURN_IF_ERROR(MakeFolders(folder));
  // If we are killed, this counts towards the limit and goes with its entry.
  std::string part = folder + "/.part-XXXXXX";
  const int fd = mkostemp(part.data(), O_CLOEXEC);
  if (fd < 0) return SystemError("cannot write to " + folder);
  absl::Status status = fill(fd);
  if (close(fd) != 0 || (status.ok() && rename(part.c_str(), path.c_str()) != 0)) {
    status.Update(SystemError("cannot write to " + folder));
  }
  if (status.ok()) return true;
  unlink(part.c_str());
  return status;
}

absl::Status CacheWriter::AddAlias(const std::string& alias, const std::string& entry) {
  in_use_.insert(alias);
  PROFRT_RETURN_IF_ERROR(MakeRoom(kEntrySize));
  if (symlink(entry.c_str(), (root_ + "/" + alias).c_str()) != 0 && errno != EEXIST) {
    return SystemError("cannot write to " + root_);
  }
  return absl::OkStatus();
}

void CacheWriter::RemoveAlias(const std::string& alias) {
  std::error_code ignored;
  fs::remove_all(root_ + "/" + alias, ignored);
}

void CacheWriter::Trim() {
  if (used_) used_ = EvictDownTo(limit_);
}

}  // namespace profrt::tools
