#include "tools/symbolize/binary.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tools/base/status.h"
#include "tools/base/text.h"
#include "tools/symbolize/kept_files.h"
#include "tools/symbolize/live_binary.h"

namespace profrt::tools {
namespace {

namespace fs = std::filesystem;

constexpr char kDeleted[] = " (deleted)";

// Whether a link or a folder on the way from `from` to `path` was put there after `time_ns`, as
// when a release is switched. The file's own times would not show it.
bool WasRerouted(const fs::path& root, const fs::path& from, const fs::path& path, int64_t time_ns,
                 int links_left = 40) {
  fs::path place = path.is_absolute() ? root : from;
  for (const fs::path& part : path.relative_path()) {
    struct stat parent = {};
    struct stat info = {};
    stat(place.c_str(), &parent);
    place /= part;
    if (part == "." || part == ".." || lstat(place.c_str(), &info) != 0) continue;
    const int64_t changed_ns = Nanoseconds(info.st_ctim);
    std::error_code ignored;
    if (S_ISLNK(info.st_mode) &&
        (changed_ns > time_ns || links_left == 0 ||
         WasRerouted(root, place.parent_path(), fs::read_symlink(place, ignored), time_ns,
                     links_left - 1))) {
      return true;
    }
    // A new file in a folder moves both of its times. A rename moves one, and its parent's.
    if (S_ISDIR(info.st_mode) && changed_ns > std::max(time_ns, Nanoseconds(info.st_mtim)) &&
        Nanoseconds(parent.st_mtim) > time_ns) {
      return true;
    }
  }
  return false;
}

// The user who may have put `path` where it is, through a folder such as /tmp, if not trusted.
std::optional<uid_t> Intruder(const Search& search, const std::string& path) {
  for (fs::path place = path; place.has_relative_path(); place = place.parent_path()) {
    struct stat info = {};
    struct stat parent = {};
    if (lstat(place.c_str(), &info) == 0 && stat(place.parent_path().c_str(), &parent) == 0 &&
        (parent.st_mode & (S_IWGRP | S_IWOTH)) != 0 && info.st_uid != parent.st_uid &&
        !search.Trusts(info.st_uid)) {
      return info.st_uid;
    }
  }
  return std::nullopt;
}

// Whether the file, or the way to it, changed after `time_ns`. Unlike the time of its content, the
// one used here cannot be set, and `mv` moves it too.
bool ChangedAfter(const Search& search, const BinaryId& id, const struct stat& info,
                  int64_t time_ns) {
  const std::string& sysroot = search.paths().sysroot;
  return Nanoseconds(info.st_ctim) > time_ns ||
         WasRerouted(sysroot.empty() ? "/" : sysroot, ".", id.path, time_ns);
}

// For a file whose times cannot tell whether it came just before the run began or just after:
// whether anything else shows that another one ran. Reading the file would spoil its access time.
bool AnotherFileRan(const Search& search, const BinaryId& id, const std::string& place,
                    const struct stat& info) {
  std::error_code ignored;
  if (const std::string kept = id.FindKept(search); !kept.empty()) {
    return fs::canonical(kept, ignored).filename() != FileEntry(info);
  }
  const std::string path = fs::weakly_canonical(id.path, ignored);
  bool is_mapped = false;
  for (const LiveProcess& process : search.run().processes()) {
    for (const MappedFile& mapped : process.files) {
      if (!mapped.is_code || mapped.path != path) continue;
      if (mapped.is_deleted) return true;
      is_mapped |= mapped.inode == info.st_ino;
    }
  }
  return !is_mapped && !MayHaveBeenRead(place, info);
}

absl::StatusOr<std::unique_ptr<ElfFile>> OpenAt(const Search& search, const BinaryId& id,
                                                const std::string& place) {
  const absl::Status replaced = absl::FailedPreconditionError(
      "it has no build id, and was replaced or written after the run began");
  const int64_t start_ns = search.run().start_ns();
  struct stat unread = {};
  const bool is_in_doubt = id.build_id.empty() && id.is_from_profrt &&
                           stat(place.c_str(), &unread) == 0 &&
                           ChangedAfter(search, id, unread, start_ns - kFileClockLagNs) &&
                           !ChangedAfter(search, id, unread, start_ns);
  if (is_in_doubt && AnotherFileRan(search, id, place, unread)) return replaced;
  absl::StatusOr<std::unique_ptr<ElfFile>> file = ElfFile::Open(place);
  if (absl::IsNotFound(file.status()))
    return absl::NotFoundError("it has gone (No such file or directory)");
  if (!file.ok())
    return absl::Status(file.status().code(), absl::StrCat("it was replaced or cannot be read (",
                                                           file.status().message(), ")"));
  if ((*file)->build_id() != id.build_id && (!id.build_id.empty() || id.is_from_profrt)) {
    return absl::FailedPreconditionError("it was replaced since the run");
  }
  const struct stat& info = (*file)->file()->info();
  if (id.build_id.empty() &&
      (id.was_deleted || (start_ns != 0 && ChangedAfter(search, id, info, start_ns)) ||
       (is_in_doubt && !(*file)->HasCodeSegment(id.code_offset, id.code_size)))) {
    return replaced;
  }
  const bool is_newer = Nanoseconds(info.st_ctim) > start_ns;
  // Anyone can copy a build id into a file with other names.
  if (const std::optional<uid_t> user = is_newer ? Intruder(search, place) : std::nullopt) {
    return absl::PermissionDeniedError(
        absl::StrCat("it was replaced by a file of another user (uid ", *user, ")"));
  }
  return file;
}

std::unique_ptr<ElfFile> OpenKept(const Search& search, const BinaryId& id) {
  const std::string entry = id.FindKept(search);
  return entry.empty() ? nullptr : OpenWithBuildId(entry + "/" + kKeptBinary, id.build_id);
}

std::unique_ptr<ElfFile> OpenInDebugDirs(const Search& search, const BinaryId& id) {
  if (id.build_id.empty()) return nullptr;
  for (const std::string& place : search.CopiesInDebugDirs(id.build_id)) {
    std::unique_ptr<ElfFile> file = OpenWithBuildId(place, id.build_id);
    if (file && file->HasCode() && search.Trusts(file->file()->info().st_uid)) return file;
  }
  return nullptr;
}

}  // namespace

BinaryId::BinaryId(const Profile& profile, const Mapping& mapping)
    : path(absl::StripSuffix(profile.strings[mapping.path], kDeleted)),
      build_id(absl::AsciiStrToLower(profile.strings[mapping.build_id])),
      was_deleted(profile.strings[mapping.path].ends_with(kDeleted)),
      is_from_profrt(profile.header.has_value()),
      code_offset(mapping.file_offset),
      code_size(mapping.limit - mapping.start) {
  if (!build_id.empty()) return;
  const auto is_inside = [&](uint32_t location) {
    const uint32_t index = profile.locations[location].mapping;
    return index != kNone && profile.mappings[index].path == mapping.path;
  };
  for (const Sample& sample : profile.samples) {
    if (std::ranges::any_of(profile.Stack(sample), is_inside)) {
      pids.insert(profile.LabelNumber(sample, "pid"));
    }
  }
}

std::string BinaryId::name() const { return path.empty() ? "[unknown]" : FileName(path); }

std::string BinaryId::FindKept(const Search& search) const {
  const std::string of_run = FindKeptEntry(RunEntry(search));
  return of_run.empty() && IsBuildId(build_id) ? FindKeptEntry(build_id) : of_run;
}

std::string FileEntry(const struct stat& info) {
  return absl::StrCat("file-", info.st_dev, "-", info.st_ino, "-", Nanoseconds(info.st_ctim));
}

bool MayHaveBeenRead(const std::string& path, const struct stat& info) {
  struct statvfs disk = {};
  return Nanoseconds(info.st_atim) >= Nanoseconds(info.st_ctim) ||
         statvfs(path.c_str(), &disk) != 0 || (disk.f_flag & (ST_NOATIME | ST_RDONLY)) != 0;
}

absl::StatusOr<std::unique_ptr<ElfFile>> OpenInPlace(const Search& search, const BinaryId& id) {
  if (id.path == kVdso) {
    std::unique_ptr<ElfFile> vdso = ElfFile::OwnVdso();
    if (vdso && !id.build_id.empty() && vdso->build_id() == id.build_id) return vdso;
    return absl::NotFoundError("it is another kernel's");
  }
  // Here /proc/self/fd/3 would be one of our own.
  if ((id.path.starts_with("/proc/") || id.path.starts_with("/dev/")) &&
      id.path.find("/fd/") != std::string::npos) {
    return absl::NotFoundError("it has gone, or never had a path: it was loaded by descriptor");
  }
  auto file = OpenAt(search, id, search.InSysroot(id.path));
  std::vector<std::string> others;
  // The runtime escapes bytes that are not UTF-8.
  if (std::string raw; absl::CUnescape(id.path, &raw) && raw != id.path) {
    others.push_back(search.InSysroot(raw));
  }
  if (!id.build_id.empty() && !search.paths().sysroot.empty()) others.push_back(id.path);
  for (const std::string& place : others) {
    if (file.ok()) break;
    if (auto other = OpenAt(search, id, place); other.ok()) file = std::move(other);
  }
  return file;
}

Binary FindBinary(const Search& search, const BinaryId& id) {
  using Source = Binary::Source;
  Binary best;
  const auto size = [](const ElfFile& file) {
    return file.file() ? file.file()->info().st_size : 0;
  };
  // Of copies of one build, the largest is the least stripped.
  const auto offer = [&](Source source, std::unique_ptr<ElfFile> file) {
    if (!file || (best.file && size(*file) <= size(*best.file))) return;
    best.file = std::move(file);
    best.source = source;
  };
  absl::StatusOr<std::unique_ptr<ElfFile>> in_place = OpenInPlace(search, id);
  best.trouble = std::string(in_place.status().message());
  if (in_place.ok()) offer(Source::kInPlace, *std::move(in_place));
  if (id.path == kVdso || (best.file && best.file->HasDwarf())) return best;
  offer(Source::kDebugDir, OpenInDebugDirs(search, id));
  offer(Source::kKept, OpenKept(search, id));
  if (!best.file) offer(Source::kProcess, OpenLiveBinary(search.run(), id, Sighting::kLate));
  return best;
}

}  // namespace profrt::tools
