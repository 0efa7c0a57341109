#include "tools/symbolize/debug_files.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace profrt::tools {
namespace {

constexpr char kSystemDebugDir[] = "/usr/lib/debug";

bool IsBuildId(const std::string& text) {
  return text.size() > 2 && std::ranges::all_of(text, absl::ascii_isxdigit);
}

// The places where `relative`, which starts with a slash, may be in a debug folder.
std::vector<std::string> InDebugDirs(const SearchPaths& paths, const std::string& relative) {
  std::vector<std::string> places;
  for (const std::string& dir : paths.debug_dirs) places.push_back(dir + relative);
  if (!paths.sysroot.empty())
    places.push_back(InSysroot(paths.sysroot, kSystemDebugDir + relative));
  places.push_back(kSystemDebugDir + relative);
  return places;
}

bool HasChecksum(const ElfFile& file, uint32_t checksum) {
  size_t size = 0;
  const char* bytes = elf_rawfile(file.elf(), &size);
  return bytes != nullptr && libdeflate_crc32(0, bytes, size) == checksum;
}

}  // namespace

std::string InSysroot(const std::string& sysroot, const std::string& path) {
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

std::unique_ptr<ElfFile> OpenWithBuildId(const std::string& path, const std::string& build_id) {
  absl::StatusOr<std::unique_ptr<ElfFile>> file = ElfFile::Open(path);
  return file.ok() && (*file)->build_id() == build_id ? *std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> FindByBuildId(const SearchPaths& paths, const std::string& build_id) {
  if (!IsBuildId(build_id)) return nullptr;
  const std::string relative =
      absl::StrCat("/.build-id/", build_id.substr(0, 2), "/", build_id.substr(2), ".debug");
  for (const std::string& place : InDebugDirs(paths, relative)) {
    if (std::unique_ptr<ElfFile> file = OpenWithBuildId(place, build_id)) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> FindByDebugLink(const SearchPaths& paths, const ElfFile& binary,
                                         const std::string& path) {
  GElf_Word checksum = 0;
  const char* name = dwelf_elf_gnu_debuglink(binary.elf(), &checksum);
  if (name == nullptr) return nullptr;
  const std::string dir = path.substr(0, path.rfind('/') + 1);
  std::vector<std::string> places = InDebugDirs(paths, dir + name);
  for (const std::string& debug_dir : paths.debug_dirs) places.push_back(debug_dir + "/" + name);
  places.push_back(InSysroot(paths.sysroot, dir + ".debug/" + name));
  places.push_back(InSysroot(paths.sysroot, dir + name));
  for (const std::string& place : places) {
    if (place == binary.path()) continue;
    std::unique_ptr<ElfFile> file = OpenWithBuildId(place, binary.build_id());
    if (file && (!binary.build_id().empty() || HasChecksum(*file, checksum))) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> FetchFromDebuginfod(const std::string& build_id) {
  const char* urls = std::getenv("DEBUGINFOD_URLS");
  if (urls == nullptr || *urls == '\0' || !IsBuildId(build_id)) return nullptr;
  // Loaded on demand, as libdw does: it brings libcurl, which takes longer to load than most
  // commands take to run.
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
  if (library == nullptr) return nullptr;
  const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
  const auto end = reinterpret_cast<void (*)(void*)>(dlsym(library, "debuginfod_end"));
  const auto find = reinterpret_cast<int (*)(void*, const char*, int, char**)>(
      dlsym(library, "debuginfod_find_debuginfo"));
  // Clients that create the cache folder at the same time fail.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::unique_ptr<void, void (*)(void*)> client(begin(), end);
  char* path = nullptr;
  const int fd = client ? find(client.get(), build_id.c_str(), 0, &path) : -1;
  if (fd < 0) return nullptr;
  close(fd);
  const std::unique_ptr<char, void (*)(void*)> owned_path(path, std::free);
  return OpenWithBuildId(path, build_id);
}

}  // namespace profrt::tools
