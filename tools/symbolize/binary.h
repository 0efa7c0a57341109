// Finds the very build of a program or library that ran.
#ifndef PROFRT_TOOLS_SYMBOLIZE_BINARY_H_
#define PROFRT_TOOLS_SYMBOLIZE_BINARY_H_

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "tools/profile/profile.h"
#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/search.h"

namespace profrt::tools {

inline constexpr char kVdso[] = "[vdso]";
inline constexpr char kKeptBinary[] = "binary";

// What a profile says of a binary.
struct BinaryId {
  BinaryId(const Profile& profile, const Mapping& mapping);

  std::string name() const;
  // The cache's entry for it in this run alone.
  std::string RunEntry(const Search& search) const { return search.RunEntry(path + build_id); }
  // The path of that entry, or else of its build's; empty if there is neither.
  std::string FindKept(const Search& search) const;

  std::string path;
  std::string build_id;  // Empty if it has none.
  bool was_deleted;      // Already when it began to run.
  bool is_from_profrt;   // Other profilers may leave out a build id that the file has.
  uint64_t code_offset;  // In the file, of one mapping of its code.
  uint64_t code_size;
  std::set<int64_t> pids;  // That have samples in it, if it has no build id. 0 is any.
};

struct Binary {
  enum class Source { kNowhere, kInPlace, kDebugDir, kKept, kProcess };

  std::unique_ptr<ElfFile> file;
  Source source = Source::kNowhere;
  std::string trouble;  // Why its path no longer leads to it; empty if it does.
};

// The cache's entry for this very file, as it is now.
std::string FileEntry(const struct stat& info);

// Whether the file at `path` may have been run since it was put there.
bool MayHaveBeenRead(const std::string& path, const struct stat& info);

// The binary at its own path. With no build id to match, it must provably have been there since the
// run began.
absl::StatusOr<std::unique_ptr<ElfFile>> OpenInPlace(const Search& search, const BinaryId& id);

// Looks at its path, in the debug folders, in the cache and in the run's live processes.
Binary FindBinary(const Search& search, const BinaryId& id);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_BINARY_H_
