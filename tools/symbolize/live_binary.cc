#include "tools/symbolize/live_binary.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "tools/symbolize/loaded_image.h"

namespace profrt::tools {
namespace {

bool LeadsTo(const std::string& path, const MappedFile& mapped) {
  struct stat info = {};
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && info.st_ino == mapped.inode;
}

std::unique_ptr<ElfFile> OpenMapped(const LiveProcess& process, const MappedFile& mapped) {
  std::vector<std::string> ways = {
      process.Path(absl::StrCat("map_files/", absl::Hex(mapped.start), "-", absl::Hex(mapped.end))),
      process.Path("exe"), process.Path("root" + mapped.path)};
  if (mapped.is_deleted) {
    for (const std::string& fd : ListFolder(process.Path("fd")))
      ways.push_back(process.Path("fd/" + fd));
  }
  for (const std::string& way : ways) {
    if (!LeadsTo(way, mapped)) continue;
    if (auto file = ElfFile::Open(way); file.ok()) return *std::move(file);
  }
  return mapped.is_deleted ? ReadLoadedImage(process, mapped) : nullptr;
}

std::unique_ptr<ElfFile> OpenByBuildId(const ProfiledRun& run, const std::string& build_id) {
  std::set<std::pair<dev_t, uint64_t>> seen;
  for (const LiveProcess& process : run.processes()) {
    for (const MappedFile& mapped : process.files) {
      if (!mapped.is_code || seen.contains({mapped.device, mapped.inode})) continue;
      std::unique_ptr<ElfFile> file = OpenMapped(process, mapped);
      if (file && file->build_id() == build_id) return file;
      if (file) seen.emplace(mapped.device, mapped.inode);
    }
  }
  return nullptr;
}

// Only if every process that has samples in it still runs one and the same file.
std::unique_ptr<ElfFile> OpenByPath(const ProfiledRun& run, const BinaryId& id, Sighting sighting) {
  std::error_code ignored;
  const std::string path = std::filesystem::weakly_canonical(id.path, ignored);
  const LiveProcess* holder = nullptr;
  const MappedFile* held = nullptr;
  std::set<int64_t> unseen = id.pids;
  for (const LiveProcess& process : run.processes()) {
    if (!id.pids.empty() && !id.pids.contains(process.label)) continue;
    for (const MappedFile& mapped : process.files) {
      if (!mapped.is_code || mapped.path != path) continue;
      if (held != nullptr && held->inode != mapped.inode) return nullptr;
      holder = &process;
      held = &mapped;
      unseen.erase(process.label);
    }
  }
  if (held == nullptr || !unseen.empty()) return nullptr;
  std::unique_ptr<ElfFile> file = OpenMapped(*holder, *held);
  if (!file || !file->build_id().empty()) return nullptr;
  // A library that is still in place may have been written over; a running program cannot be.
  if (sighting == Sighting::kFirst) {
    return held->is_deleted || LeadsTo(holder->Path("exe"), *held) ? std::move(file) : nullptr;
  }
  // A newer one may have come by an exec that kept the pid.
  const bool is_older = file->file() != nullptr && file->file()->modified_ns() <= run.start_ns();
  return held->is_deleted && is_older ? std::move(file) : nullptr;
}

}  // namespace

std::unique_ptr<ElfFile> OpenLiveBinary(const ProfiledRun& run, const BinaryId& id,
                                        Sighting sighting) {
  return id.build_id.empty() ? OpenByPath(run, id, sighting) : OpenByBuildId(run, id.build_id);
}

}  // namespace profrt::tools
