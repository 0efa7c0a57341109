// Finds the files that hold a binary's debug information apart from it.
#ifndef PROFRT_TOOLS_SYMBOLIZE_DEBUG_FILES_H_
#define PROFRT_TOOLS_SYMBOLIZE_DEBUG_FILES_H_

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/symbolize/binary.h"
#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/search.h"
#include "tools/symbolize/split_unit.h"

namespace profrt::tools {

// Their names in the binary's entry of the cache.
inline constexpr char kKeptDebugFile[] = "debug";
inline constexpr char kKeptSharedFile[] = "shared";
inline constexpr char kKeptPackage[] = "package";
std::string KeptSplitFile(const Skeleton& skeleton);

// Each search gives null unless it finds a file that provably belongs to the build, and is of a
// trusted user or of the binary's owner.
class DebugFiles {
 public:
  enum class Network { kOff, kOn };  // Whether to ask the servers in DEBUGINFOD_URLS.

  // `id` and `binary` outlive this.
  DebugFiles(std::shared_ptr<const Search> search, const BinaryId& id, const Binary& binary,
             Network network);

  std::unique_ptr<ElfFile> FindDebugFile();
  // Whether dwz has moved entries of `dwarf` to a file that several share, and that file.
  static bool NeedsShared(const ElfFile& dwarf);
  std::unique_ptr<ElfFile> FindShared(const ElfFile& dwarf);
  // `dwarf` is the file that has the skeleton.
  std::unique_ptr<SplitUnit> FindSplit(const ElfFile& dwarf, const Skeleton& skeleton);

  // What a reader should know of files that were passed over, or not found.
  const std::set<std::string>& notices() const { return notices_; }

 private:
  bool Trusts(const ElfFile& file);
  std::vector<std::string> InDebugDirs(const std::string& relative) const;
  std::vector<std::string> PlacesByBuildId(const std::string& build_id, const char* kept) const;
  std::unique_ptr<ElfFile> FirstWithBuildId(const std::vector<std::string>& places,
                                            const std::string& build_id);
  std::unique_ptr<ElfFile> FindByDebugLink();
  std::unique_ptr<ElfFile> Fetch(const std::string& build_id);
  std::shared_ptr<ElfFile> OpenSplitFile(const std::string& place);
  std::vector<std::shared_ptr<ElfFile>> OpenPackages(const ElfFile& dwarf);

  std::shared_ptr<const Search> search_;
  const BinaryId& id_;
  const Binary& binary_;
  Network network_;
  std::string kept_;  // The binary's entry in the cache, if it has one.
  std::optional<std::vector<std::shared_ptr<ElfFile>>> packages_;
  std::set<std::string> notices_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_DEBUG_FILES_H_
