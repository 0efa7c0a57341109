// Where to write, in folders that other users can write to as well.
#ifndef PROFRT_TOOLS_BASE_DESTINATION_H_
#define PROFRT_TOOLS_BASE_DESTINATION_H_

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/base/input_file.h"

namespace profrt::tools {

// A name in an open folder, which nobody can exchange for another folder any more. Errors do not
// repeat the path.
struct Destination {
  // Follows the links in `path` one by one, whatever fs.protected_symlinks says, and fails with
  // kPermissionDenied at one that another user may have put in our way.
  static absl::StatusOr<Destination> Find(const std::string& path);

  std::unique_ptr<InputFile> folder;
  std::string name;
  std::optional<struct stat> existing;  // What has the name now.
  // It is like /proc/self/fd/3, the one kind of link that is left for the kernel to follow.
  bool is_descriptor = false;
};

// Whether another user may have made this name: the file is theirs, or has a second name.
bool MayBePlanted(const struct stat& file);

// Fails with kCancelled if nobody reads any more.
absl::Status WriteAll(int fd, std::string_view bytes);

// Writes a new file called `temporary` and renames it, so that `name` is never seen or left half
// written, and whatever had either name is not written to.
absl::Status ReplaceFile(int folder_fd, const std::string& name, const std::string& temporary,
                         mode_t mode, std::string_view bytes);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_BASE_DESTINATION_H_
