// The cache in which `record` keeps what names its samples, so that they outlive a rebuild.
//
// It is the folder profrt/kept in the user's cache, with an entry for each build. An entry is a
// folder of copies: a hard link would change with `cp` over the original. Each copy appears by
// rename, so any number of processes share the cache with no lock.
#ifndef PROFRT_TOOLS_SYMBOLIZE_KEPT_FILES_H_
#define PROFRT_TOOLS_SYMBOLIZE_KEPT_FILES_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tools/base/input_file.h"

namespace profrt::tools {

// Where a file is kept.
struct KeptName {
  std::string entry;
  std::string file;
};

// The path of an entry, which then counts as just used. Empty if there is none, or if another user
// could have put it there. Thread-safe.
std::string FindKeptEntry(const std::string& entry);

// The most bytes that the cache may hold, by PROFRT_CACHE_MB. With 0, nothing is to be kept.
absl::StatusOr<uint64_t> CacheLimit();

// Adds to the cache, and evicts the entries that have gone unused for longest. Not thread-safe.
class CacheWriter {
 public:
  explicit CacheWriter(uint64_t limit) : limit_(limit) {}

  // Says whether it made a copy. It makes none if the one that is there is as large: one build id
  // stands for a binary both before and after `strip`.
  absl::StatusOr<bool> Keep(const KeptName& name, const InputFile& source);
  absl::StatusOr<bool> Keep(const KeptName& name, std::string_view bytes);

  // Gives `entry` a second name, or takes that away.
  absl::Status AddAlias(const std::string& alias, const std::string& entry);
  void RemoveAlias(const std::string& alias);

  // Evicts what this and other writers together have put over the limit.
  void Trim();

 private:
  absl::StatusOr<bool> Add(const KeptName& name, off_t size,
                           absl::FunctionRef<absl::Status(int fd)> fill);
  absl::Status Prepare();
  absl::Status MakeRoom(uint64_t size);
  // Returns the size that is left, which is above `target` if the entries in use alone are.
  uint64_t EvictDownTo(uint64_t target);

  uint64_t limit_;
  std::string root_;
  std::optional<uint64_t> used_;  // Measured at the first addition.
  std::set<std::string> in_use_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_KEPT_FILES_H_
