#include "tools/symbolize/search.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace profrt::tools {

Search::Search(SearchPaths paths, const std::string& profile_path, int64_t start_ns,
               std::set<uid_t> users)
    : paths_(std::move(paths)), run_(profile_path, start_ns), users_(std::move(users)) {
  std::vector<std::string> named = paths_.debug_dirs;
  named.push_back(paths_.sysroot);
  for (const std::string& folder : named) {
    if (struct stat info = {}; stat(folder.c_str(), &info) == 0) users_.insert(info.st_uid);
  }
}

std::string Search::InSysroot(const std::string& path) const {
  const std::string& sysroot = paths_.sysroot;
  if (sysroot.empty()) return path;
  const InputFile root(open(sysroot.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const open_how how = {.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT};
  const InputFile found(
      static_cast<int>(syscall(SYS_openat2, root.fd(), path.c_str(), &how, sizeof how)));
  // Under another mount namespace, as with /proc/PID/root, the link names a path that is not ours.
  std::error_code error;
  const std::string link = absl::StrCat("/proc/self/fd/", found.fd());
  const std::filesystem::path resolved = std::filesystem::read_symlink(link, error);
  for (const std::string& candidate : {resolved.string(), sysroot + resolved.string()}) {
    if (std::filesystem::equivalent(link, candidate, error)) return candidate;
  }
  return absl::StrCat(sysroot, path.starts_with('/') ? "" : "/", path);
}

std::vector<std::string> Search::CopiesInDebugDirs(const std::string& build_id) const {
  std::call_once(indexed_, [this] {
    // Nearest first, in case the folder is a whole disk.
    constexpr size_t kMaxFiles = 100'000;
    size_t seen = 0;
    std::deque<std::string> folders(paths_.debug_dirs.begin(), paths_.debug_dirs.end());
    for (; !folders.empty() && seen < kMaxFiles; folders.pop_front()) {
      for (const std::string& name : ListFolder(folders.front())) {
        const std::string path = folders.front() + "/" + name;
        ++seen;
        if (struct stat info = {}; lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode)) {
          if (name != ".build-id") folders.push_back(path);  // Which is looked up directly.
        } else if (const auto file = ElfFile::Open(path); file.ok()) {
          copies_.emplace((*file)->build_id(), path);
        }
      }
    }
  });
  std::vector<std::string> places;
  if (!IsBuildId(build_id)) return places;
  for (const std::string& dir : paths_.debug_dirs) {
    // As distributions and perf lay them out.
    const std::string link =
        absl::StrCat(dir, "/.build-id/", build_id.substr(0, 2), "/", build_id.substr(2));
    places.insert(places.end(), {link, link + "/elf", link + ".debug", link + "/debug"});
  }
  for (auto [copy, end] = copies_.equal_range(build_id); copy != end; ++copy) {
    places.push_back(copy->second);
  }
  return places;
}

std::string Search::RunEntry(const std::string& what) const {
  return absl::StrCat("run-", run_.start_ns(), "-",
                      absl::Hex(libdeflate_crc32(0, what.data(), what.size())));
}

bool IsBuildId(const std::string& text) {
  return text.size() > 2 && std::ranges::all_of(text, absl::ascii_isxdigit);
}

std::unique_ptr<ElfFile> OpenWithBuildId(const std::string& path, const std::string& build_id) {
  absl::StatusOr<std::unique_ptr<ElfFile>> file = ElfFile::Open(path);
  return file.ok() && (*file)->build_id() == build_id ? *std::move(file) : nullptr;
}

std::string NotTrusted(const std::string& path, uid_t user) {
  return absl::StrCat(path, " is not used, as it belongs to another user (uid ", user,
                      "); if you trust it, make it yours");
}

}  // namespace profrt::tools
