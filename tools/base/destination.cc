#include "tools/base/destination.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <vector>

#include "absl/strings/str_split.h"
#include "tools/base/status.h"

namespace profrt::tools {
namespace {

constexpr int kMaxLinks = 40;  // As in the kernel.

absl::StatusOr<std::unique_ptr<InputFile>> Locate(int folder_fd, const std::string& name,
                                                  int flags = 0) {
  return InputFile::OpenAt(folder_fd, name, O_PATH | flags);
}

// In a user namespace, root's files have another owner.
bool IsUsOrRoot(uid_t user) {
  struct stat root = {};
  return user == geteuid() || user == 0 || (stat("/", &root) == 0 && user == root.st_uid);
}

bool IsInProc(const InputFile& file) {
  struct statfs system = {};
  return fstatfs(file.fd(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// A link on the way, such as /srv/app/current, may be its folder's owner's. The last may not, since
// it would choose the file's name too.
bool MayFollow(const struct stat& link, const struct stat& folder, bool is_last) {
  const bool is_shared = (folder.st_mode & (S_IWGRP | S_IWOTH)) != 0;
  if (!is_shared && IsUsOrRoot(folder.st_uid) && IsUsOrRoot(link.st_uid)) return true;
  return !MayBePlanted(link) || (!is_last && !is_shared && link.st_uid == folder.st_uid);
}

// The names that are still to be walked, the next one last.
class Walk {
 public:
  absl::StatusOr<Destination> Run(const std::string& path) && {
    PROFRT_RETURN_IF_ERROR(Prepend(path));
    while (true) {
      at_.name = std::move(names_.back());
      names_.pop_back();
      absl::StatusOr<std::unique_ptr<InputFile>> next = Locate(folder(), at_.name, O_NOFOLLOW);
      if (names_.empty() && absl::IsNotFound(next.status())) return std::move(at_);
      PROFRT_RETURN_IF_ERROR(next.status());
      if (S_ISLNK((*next)->info().st_mode)) {
        if (!IsInProc(**next)) {
          PROFRT_RETURN_IF_ERROR(Follow(**next));
          continue;
        }
        // Its text, such as "pipe:[7]", is no path.
        next = Locate(folder(), at_.name);
        PROFRT_RETURN_IF_ERROR(next.status());
        at_.is_descriptor = names_.empty();
      }
      if (names_.empty()) {
        at_.existing = (*next)->info();
        return std::move(at_);
      }
      at_.folder = *std::move(next);
    }
  }

 private:
  int folder() const { return at_.folder->fd(); }

  absl::Status Prepend(const std::string& path) {
    if (path.empty()) return SystemError("cannot open", ENOENT);
    if (path[0] == '/' || !at_.folder) {
      PROFRT_ASSIGN_OR_RETURN(start, Locate(AT_FDCWD, path[0] == '/' ? "/" : "."));
      at_.folder = std::move(start);
    }
    std::vector<std::string> names = absl::StrSplit(path, '/', absl::SkipEmpty());
    if (names.empty()) names.emplace_back(".");
    names_.insert(names_.end(), names.rbegin(), names.rend());
    return absl::OkStatus();
  }

  absl::Status Follow(const InputFile& link) {
    if (++links_ > kMaxLinks) return SystemError("cannot open", ELOOP);
    if (!MayFollow(link.info(), at_.folder->info(), names_.empty())) {
      return absl::PermissionDeniedError(
          absl::StrCat("the link '", at_.name, "' may be another user's, so it is not followed"));
    }
    std::string text(PATH_MAX, '\0');
    const ssize_t size = readlinkat(link.fd(), "", text.data(), text.size());
    if (size < 0) return SystemError("cannot read a link");
    return Prepend(text.substr(0, size));
  }

  Destination at_;
  std::vector<std::string> names_;
  int links_ = 0;
};

}  // namespace

absl::StatusOr<Destination> Destination::Find(const std::string& path) { return Walk().Run(path); }

bool MayBePlanted(const struct stat& file) { return !IsUsOrRoot(file.st_uid) || file.st_nlink > 1; }

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EPIPE) return absl::CancelledError("");
    if (count < 0 && errno != EINTR) return SystemError("cannot write");
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(int folder_fd, const std::string& name, const std::string& temporary,
                         mode_t mode, std::string_view bytes) {
  unlinkat(folder_fd, temporary.c_str(), 0);
  const int fd = openat(folder_fd, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        S_IRUSR | S_IWUSR);
  if (fd < 0) return SystemError("cannot create");
  absl::Status status = WriteAll(fd, bytes);
  fchmod(fd, mode);
  if (close(fd) != 0) status.Update(SystemError("cannot write"));
  if (status.ok() && renameat(folder_fd, temporary.c_str(), folder_fd, name.c_str()) != 0) {
    status = SystemError("cannot replace");
  }
  if (!status.ok()) unlinkat(folder_fd, temporary.c_str(), 0);
  return status;
}

}  // namespace profrt::tools
