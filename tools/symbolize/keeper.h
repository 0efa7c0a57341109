// Copies what names a run's code into the cache, while the run goes on: a binary may be rebuilt or
// deleted before it ends.
#ifndef PROFRT_TOOLS_SYMBOLIZE_KEEPER_H_
#define PROFRT_TOOLS_SYMBOLIZE_KEEPER_H_

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tools/profile/profile.h"
#include "tools/symbolize/binary.h"
#include "tools/symbolize/kept_files.h"
#include "tools/symbolize/search.h"

namespace profrt::tools {

// No failure here stops a run. Not thread-safe.
class Keeper {
 public:
  // Make it before the run begins: a profile that is already at the path belongs to another.
  Keeper(std::string profile_path, uint64_t cache_limit);

  // Costs a few system calls, unless the run has come to a new binary. Call it often.
  void Poll();

  // Given the run's last profile. Returns a line for each reason why something was not kept.
  std::vector<std::string> Finish(Profile profile);

 private:
  // A kept binary that has no build id, so that the profile cannot tell it from its successor.
  struct Watched {
    std::string alias;
    timespec changed;
  };

  std::shared_ptr<const Search> NewSearch(int64_t start_ns) const;
  void KeepBinaries(const Profile& profile);
  absl::Status KeepBinary(const std::shared_ptr<const Search>& search, const BinaryId& id);
  absl::Status KeepDebugFiles(const std::shared_ptr<const Search>& search, const BinaryId& id,
                              const Binary& binary, const std::string& entry, bool is_new);
  absl::StatusOr<bool> KeepFile(const KeptName& name, const ElfFile& file);
  void KeepPerfMaps(Profile& profile, const Search& search);
  void CheckForSuccessors();
  void NoteWritersOfPerfMaps();
  void NoteFailure(const std::string& path, const absl::Status& status);

  std::string profile_path_;
  CacheWriter cache_;
  std::vector<uint64_t> mappings_mark_;
  int64_t start_ns_ = 0;
  std::set<std::pair<std::string, std::string>> seen_;  // Paths and build ids.
  std::map<std::string, Watched> watched_;              // By path.
  int64_t perf_folder_changed_ns_ = 0;
  std::set<std::pair<std::string, ino_t>> seen_maps_;
  std::set<uid_t> users_;
  std::map<std::string, std::vector<std::string>> failures_;  // Paths, by the reason.
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_KEEPER_H_
