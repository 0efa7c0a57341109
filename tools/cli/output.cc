#include "tools/cli/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "tools/profile/status.h"
#include "tools/profile/text.h"

namespace profrt::tools {
namespace {

namespace fs = std::filesystem;

bool IsStandardOutput(const std::string& path) {
  return path == kStandardOutput || path == "/dev/stdout";
}

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EPIPE) return absl::CancelledError("");
    if (count < 0 && errno != EINTR) return SystemError("cannot write");
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

// A link stays a link, and what it points to is replaced.
fs::path Target(const std::string& path) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : target;
}

mode_t ModeFor(const fs::path& target) {
  struct stat old = {};
  if (stat(target.c_str(), &old) == 0) return old.st_mode & 0777;
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

absl::Status Replace(const fs::path& target, std::string_view bytes) {
  std::string temporary = target.parent_path() / ".profrt-XXXXXX";
  const int fd = mkostemp(temporary.data(), O_CLOEXEC);
  if (fd < 0) return SystemError("cannot create");
  absl::Status status = WriteAll(fd, bytes);
  fchmod(fd, ModeFor(target));
  if (close(fd) != 0) status.Update(SystemError("cannot write"));
  if (status.ok() && rename(temporary.c_str(), target.c_str()) != 0) {
    status = SystemError("cannot replace");
  }
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

}  // namespace

void Say(const std::string& message) {
  std::fprintf(stderr, "profrt: %s\n", Printable(message).c_str());
}

bool WantsColor() {
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0') &&
         terminal != nullptr && terminal != std::string_view("dumb");
}

void ShowProgress(size_t done, size_t total) {
  if (isatty(STDERR_FILENO) == 0) return;
  constexpr int kWidth = 60;
  const std::string line =
      done == total ? ""
                    : absl::StrCat("profrt: reading symbols, ", done, " of ", total, " binaries");
  std::fprintf(stderr, "\r%-*s\r", kWidth, line.c_str());
}

absl::Status Print(std::string_view bytes) {
  return About("standard output", WriteAll(STDOUT_FILENO, bytes));
}

absl::Status CheckOutput(const std::string& path, const std::vector<std::string>& inputs) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (fs::equivalent(IsStandardOutput(path) ? "/dev/stdout" : path, input, error)) {
      return absl::InvalidArgumentError(
          absl::StrCat(input, ": is an input, so it cannot be the output"));
    }
  }
  if (IsStandardOutput(path) || fs::is_other(path, error)) return absl::OkStatus();
  if (fs::is_directory(path, error)) return About(path, SystemError("cannot create", EISDIR));
  if (access(Target(path).parent_path().c_str(), W_OK) != 0) {
    return About(path, SystemError("cannot create"));
  }
  return absl::OkStatus();
}

absl::Status WriteOutput(const std::string& path, std::string_view bytes) {
  if (IsStandardOutput(path)) return Print(bytes);
  if (std::error_code error; !fs::is_other(path, error))
    return About(path, Replace(Target(path), bytes));
  // A device or a pipe.
  const int fd = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY);
  if (fd < 0) return About(path, SystemError("cannot open"));
  const absl::Cleanup closer = [fd] { close(fd); };
  return About(path, WriteAll(fd, bytes));
}

}  // namespace profrt::tools
