// Files by system call, with no stdio and no allocation.
//
// Signal safety: may be called in a handler. A fresh child opens nothing.
#ifndef PROFRT_RUNTIME_BASE_FILES_H_
#define PROFRT_RUNTIME_BASE_FILES_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/base/text.h"

namespace profrt {

// Owns a descriptor, or holds the reason why there is none.
class File {
 public:
  // `result` is what a system call returned.
  explicit File(int64_t result) : result_(static_cast<int>(result)) {}
  static File Open(const char* path, int flags, mode_t mode = 0);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  int fd() const { return result_; }
  int error() const { return result_ < 0 ? -result_ : 0; }

 private:
  int result_;
};

// Calls `visit` with each line of a text file, cut to 4 KiB, until it returns true. Returns whether
// it did.
bool FindLine(const char* path, absl::FunctionRef<bool(std::string_view)> visit);

// The number after "`key`:" in a status file of /proc.
std::optional<uint64_t> ReadStatusField(const char* path, std::string_view key, unsigned base);

// Calls `visit` with each numeric name in a directory of /proc.
void ForEachProcEntry(const char* directory, absl::FunctionRef<void(pid_t)> visit);

// Sets `out` to `path`, prefixed with the working directory if relative. Returns 0 or an errno
// value.
[[nodiscard]] int MakeAbsolute(std::string_view path, Path& out);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_FILES_H_
