// The file of one run, open for writing. At any moment someone may cut it or copy another over it,
// and from then on not a byte of it is ours to change.
#ifndef PROFRT_TOOLS_PROFILE_RUN_FILE_H_
#define PROFRT_TOOLS_PROFILE_RUN_FILE_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tools/base/input_file.h"
#include "tools/profile/file_view.h"

namespace profrt::tools {

// Not thread-safe.
class RunFile {
 public:
  // Opens the same file again.
  static absl::StatusOr<RunFile> Open(const InputFile& file);

  int fd() const { return file_->fd(); }

  // Runs `work`. Fails with kDataLoss if the file is not the run's, or stops being so.
  absl::Status Use(absl::FunctionRef<absl::Status()> work);

  // These are for `work`. Offsets and sizes are multiples of a word.
  const FileView& view() const { return *view_; }
  // Gives `edit` the words of `extent`, to change in place. Their pages exist afterwards.
  absl::Status Edit(format::Extent extent,
                    absl::FunctionRef<absl::Status(uint64_t* words)> edit) const;
  // Stores each word at once, in ascending order.
  absl::Status Write(uint32_t offset, const void* words, size_t size) const;

 private:
  std::unique_ptr<InputFile> file_;
  format::Layout layout_ = {};
  uint64_t run_token_ = 0;
  std::optional<FileView> view_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_RUN_FILE_H_
