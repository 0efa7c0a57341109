// The file of one run, open for writing. At any moment someone may cut it or copy another over it,
// and from then on not a byte of it is ours to change.
#ifndef PROFRT_TOOLS_FLEET_RUN_FILE_H_
#define PROFRT_TOOLS_FLEET_RUN_FILE_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tools/profile/input_file.h"

namespace profrt::tools {

// Not thread-safe.
class RunFile {
 public:
  // Opens the same file again.
  static absl::StatusOr<RunFile> Open(const InputFile& file);

  int fd() const { return file_->fd(); }
  uint32_t size() const { return size_; }

  // Runs `work`. Fails with kDataLoss if the file is not the run's, or stops being so.
  absl::Status Use(absl::FunctionRef<absl::Status()> work);

  // These are for `work`. Offsets and sizes are multiples of a word.
  std::string_view bytes() const { return bytes_; }
  uint64_t Load(uint32_t offset) const;
  // Stores each word at once, in ascending order. Its pages exist afterwards.
  absl::Status Write(uint32_t offset, const void* words, size_t size) const;

 private:
  bool HasToken() const;

  std::unique_ptr<InputFile> file_;
  uint32_t size_ = 0;
  uint64_t run_token_ = 0;
  std::string_view bytes_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_RUN_FILE_H_
