#include "tools/base/output.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "absl/strings/numbers.h"
#include "tools/base/destination.h"
#include "tools/base/status.h"
#include "tools/base/text.h"

namespace profrt::tools {
namespace {

namespace fs = std::filesystem;

bool IsStandardOutput(const std::string& path) {
  return path == kStandardOutput || path == "/dev/stdout";
}

absl::StatusOr<Destination> FindOutput(const std::string& path) {
  PROFRT_ASSIGN_OR_RETURN(output, Destination::Find(path));
  const mode_t kind = output.existing ? output.existing->st_mode : S_IFREG;
  if (S_ISDIR(kind) || path.ends_with('/')) return SystemError("cannot create", EISDIR);
  if (S_ISFIFO(kind) && !output.is_descriptor && MayBePlanted(*output.existing)) {
    return absl::PermissionDeniedError("this pipe may be another user's, so it is not written to");
  }
  return std::move(output);
}

// A device, a pipe or an open file is written to where it is.
bool IsReplaced(const Destination& output) {
  return !output.is_descriptor && (!output.existing || S_ISREG(output.existing->st_mode));
}

mode_t ModeFor(const Destination& output) {
  const mode_t mask = umask(0);
  umask(mask);
  const mode_t usual = 0666 & ~mask;
  if (!output.existing || output.existing->st_uid != geteuid()) return usual;
  return output.existing->st_mode & (MayBePlanted(*output.existing) ? usual : 0777);
}

absl::Status Write(const std::string& path, std::string_view bytes) {
  PROFRT_ASSIGN_OR_RETURN(output, FindOutput(path));
  const int folder = output.folder->fd();
  if (IsReplaced(output)) {
    const std::string temporary = absl::StrCat(".profrt-", absl::Hex(std::random_device()()));
    return ReplaceFile(folder, output.name, temporary, ModeFor(output), bytes);
  }
  const int flags = O_WRONLY | (output.is_descriptor ? O_TRUNC : O_NOFOLLOW);
  PROFRT_ASSIGN_OR_RETURN(file, InputFile::OpenAt(folder, output.name, flags));
  if (file->info().st_ino != output.existing->st_ino ||
      file->info().st_uid != output.existing->st_uid) {
    return absl::AbortedError("it was replaced while it was being opened");
  }
  return WriteAll(file->fd(), bytes);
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

TerminalSize OutputSize() {
  winsize window = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  const auto size = [](const char* variable, size_t of_terminal) -> size_t {
    const char* const text = std::getenv(variable);
    int given = 0;
    return text != nullptr && absl::SimpleAtoi(text, &given) && given > 0 ? given : of_terminal;
  };
  return {size("COLUMNS", window.ws_col), size("LINES", window.ws_row)};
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
  if (IsStandardOutput(path)) return absl::OkStatus();
  const absl::StatusOr<Destination> output = FindOutput(path);
  PROFRT_RETURN_IF_ERROR(About(path, output.status()));
  if (IsReplaced(*output) && faccessat(output->folder->fd(), ".", W_OK, 0) != 0) {
    return About(path, SystemError("cannot create"));
  }
  return absl::OkStatus();
}

absl::Status WriteOutput(const std::string& path, std::string_view bytes) {
  return IsStandardOutput(path) ? Print(bytes) : About(path, Write(path, bytes));
}

}  // namespace profrt::tools
