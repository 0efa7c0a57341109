#include "tools/symbolize/keeper.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "tools/base/status.h"
#include "tools/profile/file_view.h"
#include "tools/profile/read.h"
#include "tools/symbolize/debug_files.h"
#include "tools/symbolize/debug_info.h"
#include "tools/symbolize/generated_code.h"
#include "tools/symbolize/live_binary.h"
#include "tools/symbolize/perf_maps.h"

namespace profrt::tools {
namespace {

// Changes when the profile gains a mapping, and is far cheaper than reading it.
std::vector<uint64_t> MappingsMark(const std::string& path) {
  const auto file = InputFile::OpenRegular(path);
  std::vector<uint64_t> mark;
  if (!file.ok()) return mark;
  FileView::With(**file, [&](const FileView& view) {
    const format::Header header = view.ReadHeader();
    mark = {header.run_token, header.mappings};
    return absl::OkStatus();
  }).IgnoreError();
  return mark;
}

}  // namespace

Keeper::Keeper(std::string profile_path, uint64_t cache_limit)
    : profile_path_(std::move(profile_path)),
      cache_(cache_limit),
      mappings_mark_(MappingsMark(profile_path_)) {}

std::shared_ptr<const Search> Keeper::NewSearch(int64_t start_ns) const {
  return std::make_shared<Search>(SearchPaths{}, profile_path_, start_ns, users_);
}

void Keeper::Poll() {
  CheckForSuccessors();
  if (start_ns_ != 0) NoteWritersOfPerfMaps();
  std::vector<uint64_t> mark = MappingsMark(profile_path_);
  if (mark.empty() || mark == mappings_mark_) return;
  const absl::StatusOr<Profile> profile = ReadProfile(profile_path_);
  mappings_mark_ = std::move(mark);
  if (profile.ok()) KeepBinaries(*profile);
}

void Keeper::KeepBinaries(const Profile& profile) {
  start_ns_ = profile.RunStartNs();
  const std::shared_ptr<const Search> search = NewSearch(start_ns_);
  for (const Mapping& mapping : profile.mappings) {
    const std::string& path = profile.strings[mapping.path];
    if (path == kVdso || LanguageOfMapping(path)) continue;
    if (!seen_.emplace(path, profile.strings[mapping.build_id]).second) continue;
    NoteFailure(path, KeepBinary(search, BinaryId(profile, mapping)));
  }
}

absl::StatusOr<bool> Keeper::KeepFile(const KeptName& name, const ElfFile& file) {
  return file.file() != nullptr ? cache_.Keep(name, *file.file()) : cache_.Keep(name, file.image());
}

absl::Status Keeper::KeepBinary(const std::shared_ptr<const Search>& search, const BinaryId& id) {
  absl::StatusOr<std::unique_ptr<ElfFile>> in_place = OpenInPlace(*search, id);
  const absl::Status trouble = in_place.status();
  Binary binary;
  binary.file =
      trouble.ok() ? *std::move(in_place) : OpenLiveBinary(search->run(), id, Sighting::kFirst);
  if (!binary.file) return id.FindKept(*search).empty() ? trouble : absl::OkStatus();

  // Another user's file may bear any build id, so it must not stand for that build in other runs.
  const std::string alias = id.RunEntry(*search);
  std::string entry = alias;
  const struct stat* const info = binary.file->file() ? &binary.file->file()->info() : nullptr;
  if (info != nullptr) {
    entry = IsBuildId(id.build_id) && (info->st_uid == 0 || info->st_uid == geteuid())
                ? id.build_id
                : FileEntry(*info);
  }
  PROFRT_ASSIGN_OR_RETURN(is_new, KeepFile({entry, kKeptBinary}, *binary.file));
  if (entry != alias && entry != id.build_id) PROFRT_RETURN_IF_ERROR(cache_.AddAlias(alias, entry));
  if (id.build_id.empty())
    watched_[id.path] = {alias, info != nullptr ? info->st_ctim : timespec{}};
  return KeepDebugFiles(search, id, binary, entry, is_new);
}

absl::Status Keeper::KeepDebugFiles(const std::shared_ptr<const Search>& search, const BinaryId& id,
                                    const Binary& binary, const std::string& entry, bool is_new) {
  // What debuginfod gives is in its own cache.
  DebugFiles files(search, id, binary, DebugFiles::Network::kOff);
  const std::unique_ptr<ElfFile> debug = binary.file->HasDwarf() ? nullptr : files.FindDebugFile();
  if (debug) {
    PROFRT_ASSIGN_OR_RETURN(is_debug_new, KeepFile({entry, kKeptDebugFile}, *debug));
    is_new |= is_debug_new;
  }
  ElfFile& dwarf = debug ? *debug : *binary.file;
  if (const std::unique_ptr<ElfFile> shared = files.FindShared(dwarf)) {
    PROFRT_RETURN_IF_ERROR(KeepFile({entry, kKeptSharedFile}, *shared).status());
  }
  absl::Status status;
  if (!is_new) return status;
  DebugInfo::ForEachSkeleton(dwarf, [&](const Skeleton& skeleton) {
    const std::unique_ptr<SplitUnit> unit =
        status.ok() ? files.FindSplit(dwarf, skeleton) : nullptr;
    if (!unit) return;
    const std::string name = unit->is_in_package() ? kKeptPackage : KeptSplitFile(skeleton);
    status = KeepFile({entry, name}, unit->source()).status();
  });
  return status;
}

void Keeper::CheckForSuccessors() {
  std::erase_if(watched_, [&](const auto& entry) {
    const auto& [path, watched] = entry;
    struct stat now = {};
    if (stat(path.c_str(), &now) != 0 || Nanoseconds(now.st_ctim) == Nanoseconds(watched.changed) ||
        !MayHaveBeenRead(path, now)) {
      return false;
    }
    cache_.RemoveAlias(watched.alias);
    NoteFailure(path, absl::AbortedError("it has no build id, and two builds may have run"));
    return true;
  });
}

// A worker that has dropped root writes its map as its own user. Only while it runs can that user
// be told from a stranger.
void Keeper::NoteWritersOfPerfMaps() {
  struct stat info = {};
  if (stat(kPerfMapFolder, &info) != 0 ||
      std::exchange(perf_folder_changed_ns_, Nanoseconds(info.st_mtim)) ==
          Nanoseconds(info.st_mtim)) {
    return;
  }
  const std::shared_ptr<const Search> search = NewSearch(start_ns_);
  for (const std::string& name : ListFolder(kPerfMapFolder)) {
    if (PidOfPerfMap(name) && lstat(absl::StrCat(kPerfMapFolder, "/", name).c_str(), &info) == 0 &&
        seen_maps_.emplace(name, info.st_ino).second && search->Trusts(info.st_uid)) {
      users_.insert(info.st_uid);
    }
  }
}

// The next process with the same pid will write over its map.
void Keeper::KeepPerfMaps(Profile& profile, const Search& search) {
  const std::set<int64_t> pids = NameGeneratedCode(profile, search).maps_used;
  // A daemon's map is still growing.
  if (pids.empty() || !search.run().processes().empty()) return;
  PerfMaps maps(search);
  for (const int64_t pid : pids) {
    if (const InputFile* const map = maps.Open(pid)) {
      NoteFailure(PerfMapName(pid),
                  cache_.Keep({search.RunEntry(), PerfMapName(pid)}, *map).status());
    }
  }
}

void Keeper::NoteFailure(const std::string& path, const absl::Status& status) {
  if (!status.ok()) failures_[std::string(status.message())].push_back(path);
}

std::vector<std::string> Keeper::Finish(Profile profile) {
  KeepBinaries(profile);
  CheckForSuccessors();
  const std::shared_ptr<const Search> search = NewSearch(start_ns_);
  // A daemon goes on, with nobody to see it run a successor.
  if (!watched_.empty() && !search->run().processes().empty()) {
    for (const auto& [path, watched] : watched_) {
      cache_.RemoveAlias(watched.alias);
      NoteFailure(path, absl::AbortedError("it has no build id, and the run goes on"));
    }
  }
  KeepPerfMaps(profile, *search);
  cache_.Trim();
  std::vector<std::string> lines;
  for (const auto& [reason, paths] : failures_) {
    lines.push_back(absl::StrCat(
        "cannot keep the names of ", paths.front(),
        paths.size() == 1 ? "" : absl::StrCat(" and ", paths.size() - 1, " more"), ": ", reason));
  }
  return lines;
}

}  // namespace profrt::tools
