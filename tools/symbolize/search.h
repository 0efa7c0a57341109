// Where to look for the files that name one run's code, and whose files may be believed.
#ifndef PROFRT_TOOLS_SYMBOLIZE_SEARCH_H_
#define PROFRT_TOOLS_SYMBOLIZE_SEARCH_H_

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/profiled_run.h"

namespace profrt::tools {

struct SearchPaths {
  std::string sysroot;                  // Stands for the / of the profiled processes.
  std::vector<std::string> debug_dirs;  // Searched before /usr/lib/debug.
};

// What it learns of the machine it learns once, so each profile needs a new one. Thread-safe.
class Search {
 public:
  // `users` are known to have had processes in the run.
  Search(SearchPaths paths, const std::string& profile_path, int64_t start_ns,
         std::set<uid_t> users = {});

  const SearchPaths& paths() const { return paths_; }
  const ProfiledRun& run() const { return run_; }

  // `path` as the profiled processes saw it: symbolic links stay inside the sysroot.
  std::string InSysroot(const std::string& path) const;

  // The files with this build id anywhere in the debug folders, whatever their names.
  std::vector<std::string> CopiesInDebugDirs(const std::string& build_id) const;

  // As the run does, and also the owners of the folders that the reader has named.
  bool Trusts(uid_t user) const { return users_.contains(user) || run_.Trusts(user); }

  // The cache's entry for what belongs to this run alone, such as `what`, which may be empty.
  std::string RunEntry(const std::string& what = "") const;

 private:
  SearchPaths paths_;
  ProfiledRun run_;
  std::set<uid_t> users_;
  mutable std::once_flag indexed_;
  mutable std::multimap<std::string, std::string> copies_;  // By build id.
};

// Whether `text` is one, and so safe as part of a path.
bool IsBuildId(const std::string& text);

// Null unless `path` is an ELF file with this build id.
std::unique_ptr<ElfFile> OpenWithBuildId(const std::string& path, const std::string& build_id);

// Why a file of `user` was passed over.
std::string NotTrusted(const std::string& path, uid_t user);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_SEARCH_H_
