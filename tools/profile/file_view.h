// The one reader of a profrt file's layout, for every version. Writers may be changing the file or
// may have scribbled on it, so each word is loaded atomically and each position is checked.
#ifndef PROFRT_TOOLS_PROFILE_FILE_VIEW_H_
#define PROFRT_TOOLS_PROFILE_FILE_VIEW_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/format/layout.h"
#include "tools/base/input_file.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// Whether a file that starts with `start` was written by the runtime.
bool IsProfrtFile(std::string_view start);

// Touches only what is asked for: on tmpfs, a page that no writer has used does not exist.
class FileView {
 public:
  struct Record {
    format::Extent extent;
    uint64_t field_word;  // As it was when `extent` was worked out.
    bool is_published;
  };

  // `bytes` is the whole of a profrt file, aligned to 8 bytes, and outlives the view.
  static absl::StatusOr<FileView> Open(std::string_view bytes);
  // Gives `read` a view of `file`. kFailedPrecondition if the runtime did not write it.
  static absl::Status With(InputFile& file, absl::FunctionRef<absl::Status(const FileView&)> read);

  uint32_t version() const { return version_; }
  const format::Layout& layout() const { return layout_; }

  // Offsets and sizes are multiples of a word. Words are loaded in ascending order.
  uint64_t Load(uint32_t offset) const {
    return __atomic_load_n(reinterpret_cast<const uint64_t*>(&bytes_[offset]), __ATOMIC_ACQUIRE);
  }
  void Copy(format::Extent extent, void* out) const;
  template <typename T>
  T Read(uint32_t offset) const {
    static_assert(sizeof(T) % format::kWordSize == 0);
    T value;
    Copy({offset, offset + uint32_t{sizeof value}}, &value);
    return value;
  }

  // In the current version's form, whatever the file's.
  format::Header ReadHeader() const;
  format::BankHeader ReadBankHeader(size_t bank) const;
  std::vector<Interpreter> ReadInterpreters() const;

  // Whether it is still the file of that run.
  bool HasToken(uint64_t run_token) const;
  size_t ShownBank() const { return layout_.SelectedBank(Load(layout_.selector)); }
  // 0 if the bank holds none.
  uint64_t GenerationOf(size_t bank) const;
  uint64_t ShownGeneration() const { return GenerationOf(ShownBank()); }

  // Visits the records of one of a bank's regions, up to its free space. One that is only claimed
  // comes last, and is empty.
  absl::Status ForEachRecord(format::Extent region,
                             absl::FunctionRef<void(const Record&)> visit) const;

 private:
  explicit FileView(std::string_view bytes) : bytes_(bytes) {}

  // Where the pprof field that starts at `offset` ends; past `limit` if it does not fit.
  uint64_t EndOfField(uint64_t offset, uint32_t limit) const;

  std::string_view bytes_;
  uint32_t version_ = 0;
  format::Layout layout_ = {};
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_FILE_VIEW_H_
