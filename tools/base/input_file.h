// A file open for reading.
#ifndef PROFRT_TOOLS_BASE_INPUT_FILE_H_
#define PROFRT_TOOLS_BASE_INPUT_FILE_H_

#include <sys/stat.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace profrt::tools {

// Errors do not repeat the path.
class InputFile {
 public:
  // Takes a pipe too, as from a shell's <(...).
  static absl::StatusOr<std::unique_ptr<InputFile>> Open(const std::string& path);
  // For a path that a profile named: anything but a regular file is refused unopened.
  static absl::StatusOr<std::unique_ptr<InputFile>> OpenRegular(const std::string& path);
  // As openat() does.
  static absl::StatusOr<std::unique_ptr<InputFile>> OpenAt(int folder_fd, const std::string& name,
                                                           int flags);

  explicit InputFile(int fd) : fd_(fd) {}
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  int fd() const { return fd_; }
  // As at Open.
  const struct stat& info() const { return info_; }
  int64_t modified_ns() const;
  bool IsAt(const std::string& path) const;

  // The first few bytes of a regular file.
  std::string Start() const;
  absl::StatusOr<std::string> ReadAll(size_t limit) const;
  // Gives `read` a shared view of the file at its present size. If the file is cut or its disk
  // fails meanwhile, `read` finds zeros, and the result is kDataLoss.
  absl::Status View(absl::FunctionRef<absl::Status(std::string_view)> read);

 private:
  absl::StatusOr<size_t> Size() const;
  absl::Status Map();
  void Unmap();

  int fd_;
  struct stat info_ = {};
  std::string_view mapped_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_BASE_INPUT_FILE_H_
