// Files by system call, with no stdio and no allocation.
//
// Signal safety: may be called in a handler. A fresh child opens nothing.
#ifndef PROFRT_RUNTIME_BASE_FILES_H_
#define PROFRT_RUNTIME_BASE_FILES_H_

#include <sys/stat.h>
#include <sys/types.h>

#include <array>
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

// All zero if it cannot be had.
struct stat StatusOf(int fd);
struct stat StatusOf(const char* path);

// Calls `visit` with each line of a text file, cut to 4 KiB, until it returns true. Returns whether
// it did.
bool FindLine(const char* path, absl::FunctionRef<bool(std::string_view)> visit);

// The number after "`key`:" in a status file of /proc.
std::optional<uint64_t> ReadStatusField(const char* path, std::string_view key, unsigned base);

// The `stat` file of a process or a thread in /proc.
class ProcStat {
 public:
  explicit ProcStat(const char* path);

  // By its number in proc(5), from 3. Empty, or 0, if the file could not be read.
  std::string_view Field(int number) const;
  uint64_t Number(int number) const;

 private:
  std::array<char, 640> text_;
  size_t size_;
};

// Calls `visit` with each numeric name in a directory of /proc.
void ForEachProcEntry(const char* directory, absl::FunctionRef<void(pid_t)> visit);

// Sets `out` to `path`, prefixed with the working directory if relative. Returns 0 or an errno
// value.
[[nodiscard]] int MakeAbsolute(std::string_view path, Path& out);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_FILES_H_
