#include "tools/symbolize/debug_files.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tools/symbolize/debuginfod.h"

namespace profrt::tools {
namespace {

namespace fs = std::filesystem;

constexpr char kSystemDebugDir[] = "/usr/lib/debug";
constexpr char kSharedLink[] = ".gnu_debugaltlink";

bool HasChecksum(const ElfFile& file, uint32_t checksum) {
  // Through a second handle, as libelf would keep all that it has read.
  const absl::StatusOr<std::unique_ptr<ElfFile>> again = ElfFile::Open(file.path());
  size_t size = 0;
  const char* bytes = again.ok() ? elf_rawfile((*again)->elf(), &size) : nullptr;
  return bytes != nullptr && libdeflate_crc32(0, bytes, size) == checksum;
}

fs::path RealPath(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? fs::path(path) : real;
}

}  // namespace

std::string KeptSplitFile(const Skeleton& skeleton) {
  return absl::StrCat(absl::Hex(skeleton.id), ".dwo");
}

DebugFiles::DebugFiles(std::shared_ptr<const Search> search, const BinaryId& id,
                       const Binary& binary, Network network)
    : search_(std::move(search)),
      id_(id),
      binary_(binary),
      network_(network),
      kept_(id.FindKept(*search_)) {}

bool DebugFiles::Trusts(const ElfFile& file) {
  const uid_t user = file.file()->info().st_uid;
  const InputFile* binary = binary_.file ? binary_.file->file() : nullptr;
  if ((binary != nullptr && binary->info().st_uid == user) || search_->Trusts(user)) return true;
  notices_.insert(NotTrusted(file.path(), user));
  return false;
}

// The places where `relative`, which starts with a slash, may be in a debug folder.
std::vector<std::string> DebugFiles::InDebugDirs(const std::string& relative) const {
  std::vector<std::string> places;
  for (const std::string& dir : search_->paths().debug_dirs) places.push_back(dir + relative);
  if (!search_->paths().sysroot.empty())
    places.push_back(search_->InSysroot(kSystemDebugDir + relative));
  places.push_back(kSystemDebugDir + relative);
  return places;
}

std::vector<std::string> DebugFiles::PlacesByBuildId(const std::string& build_id,
                                                     const char* kept) const {
  std::vector<std::string> places;
  if (IsBuildId(build_id)) {
    places = InDebugDirs(
        absl::StrCat("/.build-id/", build_id.substr(0, 2), "/", build_id.substr(2), ".debug"));
    for (std::string& copy : search_->CopiesInDebugDirs(build_id))
      places.push_back(std::move(copy));
  }
  if (!kept_.empty()) places.push_back(kept_ + "/" + kept);
  return places;
}

// A stripped copy of the binary has its build id too, so a file with DWARF goes first.
std::unique_ptr<ElfFile> DebugFiles::FirstWithBuildId(const std::vector<std::string>& places,
                                                      const std::string& build_id) {
  std::unique_ptr<ElfFile> best;
  for (const std::string& place : places) {
    std::unique_ptr<ElfFile> file = OpenWithBuildId(place, build_id);
    if (!file || !Trusts(*file)) continue;
    if (file->HasDwarf()) return file;
    if (!best && (!file->HasCode() || file->FindSection(".symtab") != nullptr))
      best = std::move(file);
  }
  return best;
}

std::unique_ptr<ElfFile> DebugFiles::FindByDebugLink() {
  GElf_Word checksum = 0;
  const char* name =
      binary_.file ? dwelf_elf_gnu_debuglink(binary_.file->elf(), &checksum) : nullptr;
  if (name == nullptr) return nullptr;
  const std::string dir = id_.path.substr(0, id_.path.rfind('/') + 1);
  std::vector<std::string> places = InDebugDirs(dir + name);
  for (const std::string& debug_dir : search_->paths().debug_dirs)
    places.push_back(debug_dir + "/" + name);
  places.push_back(search_->InSysroot(dir + ".debug/" + name));
  places.push_back(search_->InSysroot(dir + name));
  const std::string& build_id = binary_.file->build_id();
  for (const std::string& place : places) {
    if (place == binary_.file->path()) continue;
    std::unique_ptr<ElfFile> file = OpenWithBuildId(place, build_id);
    if (file && (!build_id.empty() || HasChecksum(*file, checksum)) && Trusts(*file)) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::Fetch(const std::string& build_id) {
  std::unique_ptr<ElfFile> file =
      network_ == Network::kOn ? FetchFromDebuginfod(build_id) : nullptr;
  return file && Trusts(*file) ? std::move(file) : nullptr;  // Its cache may be another's.
}

std::unique_ptr<ElfFile> DebugFiles::FindDebugFile() {
  const std::string& build_id = binary_.file ? binary_.file->build_id() : id_.build_id;
  std::unique_ptr<ElfFile> file =
      FirstWithBuildId(PlacesByBuildId(build_id, kKeptDebugFile), build_id);
  const auto improve = [&](const auto& find) {
    if (file && file->HasDwarf()) return;
    if (std::unique_ptr<ElfFile> other = find()) file = std::move(other);
  };
  improve([&] { return FindByDebugLink(); });
  improve([&] { return Fetch(id_.build_id); });
  return file;
}

bool DebugFiles::NeedsShared(const ElfFile& dwarf) {
  return dwarf.FindSection(kSharedLink) != nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::FindShared(const ElfFile& dwarf) {
  if (!NeedsShared(dwarf)) return nullptr;
  const std::string_view link = ElfFile::Content(*dwarf.FindSection(kSharedLink));
  const std::string path(link.substr(0, link.find('\0')));
  const std::string_view id = Slice(link, path.size() + 1);
  const std::string build_id = BuildIdText(id.data(), std::ssize(id));
  std::vector<std::string> places = PlacesByBuildId(build_id, kKeptSharedFile);
  places.insert(places.begin(),
                {path.starts_with('/') ? search_->InSysroot(path)
                                       : (RealPath(dwarf.path()).parent_path() / path).string(),
                 path});
  std::unique_ptr<ElfFile> file = FirstWithBuildId(places, build_id);
  if (!file) file = Fetch(build_id);
  if (!file)
    notices_.insert(
        absl::StrCat(id_.path, ": no lines or inlined frames, as its debug file needs ", path));
  return file;
}

std::shared_ptr<ElfFile> DebugFiles::OpenSplitFile(const std::string& place) {
  absl::StatusOr<std::unique_ptr<ElfFile>> file = ElfFile::Open(place);
  return file.ok() && Trusts(**file) ? *std::move(file) : nullptr;
}

std::vector<std::shared_ptr<ElfFile>> DebugFiles::OpenPackages(const ElfFile& dwarf) {
  std::set<std::string> places;
  const std::string in_place = search_->InSysroot(id_.path);
  for (const std::string& path : {in_place, RealPath(in_place).string(), dwarf.path()}) {
    places.insert({path + ".dwp", absl::StrCat(absl::StripSuffix(path, ".debug"), ".dwp")});
  }
  for (const std::string& dir : search_->paths().debug_dirs)
    places.insert(absl::StrCat(dir, "/", id_.name(), ".dwp"));
  for (const std::string& place : InDebugDirs(id_.path + ".dwp")) places.insert(place);
  std::vector<std::shared_ptr<ElfFile>> packages;
  for (const std::string& place : places) {
    if (std::shared_ptr<ElfFile> file = OpenSplitFile(place)) packages.push_back(std::move(file));
  }
  if (std::shared_ptr<ElfFile> file =
          kept_.empty() ? nullptr : OpenSplitFile(kept_ + "/" + kKeptPackage)) {
    packages.insert(packages.begin(), std::move(file));
  }
  return packages;
}

std::unique_ptr<SplitUnit> DebugFiles::FindSplit(const ElfFile& dwarf, const Skeleton& skeleton) {
  const fs::path binary_dir = RealPath(search_->InSysroot(id_.path)).parent_path();
  // A unit's id stands for its entries and not for its code, so that of a later build may be equal.
  const auto open = [&](const std::shared_ptr<ElfFile>& file) -> std::unique_ptr<SplitUnit> {
    if (!file) return nullptr;
    const bool is_copy =
        (!kept_.empty() && file->path().starts_with(kept_)) ||
        std::ranges::any_of(search_->paths().debug_dirs, [&](const std::string& dir) {
          return file->path().starts_with(dir + "/");
        });
    const bool is_later = !binary_.trouble.empty() && !is_copy &&
                          file->file()->modified_ns() > search_->run().start_ns();
    return is_later ? nullptr : SplitUnit::Open(file, skeleton);
  };
  if (!kept_.empty()) {
    if (auto unit = open(OpenSplitFile(kept_ + "/" + KeptSplitFile(skeleton)))) return unit;
  }
  if (!packages_) packages_ = OpenPackages(dwarf);
  for (const std::shared_ptr<ElfFile>& package : *packages_) {
    if (auto unit = open(package)) return unit;
  }
  const fs::path built = fs::path(skeleton.directory) / skeleton.name;
  std::vector<std::string> places = {search_->InSysroot(built), built};
  std::vector<fs::path> dirs = {binary_dir, RealPath(dwarf.path()).parent_path()};
  dirs.insert(dirs.end(), search_->paths().debug_dirs.begin(), search_->paths().debug_dirs.end());
  for (const fs::path& dir : dirs) {
    places.insert(places.end(), {dir / skeleton.name, dir / built, dir / built.filename()});
  }
  for (const std::string& place : places) {
    if (auto unit = open(OpenSplitFile(place))) return unit;
  }
  notices_.insert(absl::StrCat(id_.path, ": inlined frames are missing, as its .dwo files or ",
                               id_.name(),
                               ".dwp are missing or of another build; give them with --debug-dir"));
  return nullptr;
}

}  // namespace profrt::tools
