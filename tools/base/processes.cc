#include "tools/base/processes.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace profrt::tools {
namespace {

using Words = std::vector<absl::string_view>;

std::string ReadText(const std::string& path) {
  constexpr size_t kMaxSize = size_t{256} << 20;
  const auto file = InputFile::Open(path);
  return file.ok() ? (*file)->ReadAll(kMaxSize).value_or("") : "";
}

std::optional<MappedFile> ParseMapping(absl::string_view line) {
  const Words words = absl::StrSplit(line, absl::MaxSplits(absl::ByAnyChar(" "), 5));
  if (words.size() != 6 || words[1].size() != 4) return std::nullopt;
  const std::pair<absl::string_view, absl::string_view> range = absl::StrSplit(words[0], '-');
  const std::pair<absl::string_view, absl::string_view> device = absl::StrSplit(words[3], ':');
  MappedFile file;
  uint32_t major = 0;
  uint32_t minor = 0;
  if (!absl::SimpleAtoi(words[4], &file.inode) || file.inode == 0 ||
      !absl::SimpleHexAtoi(range.first, &file.start) ||
      !absl::SimpleHexAtoi(range.second, &file.end) ||
      !absl::SimpleHexAtoi(words[2], &file.offset) || !absl::SimpleHexAtoi(device.first, &major) ||
      !absl::SimpleHexAtoi(device.second, &minor)) {
    return std::nullopt;
  }
  file.device = makedev(major, minor);
  file.is_code = words[1][2] == 'x';
  file.is_shared_for_writing = words[1] == "rw-s";
  absl::string_view path = absl::StripLeadingAsciiWhitespace(words[5]);
  file.is_deleted = absl::ConsumeSuffix(&path, " (deleted)");
  file.path = std::string(path);
  return file;
}

// Empty if the process has ended, or may not be looked into.
std::vector<MappedFile> MappedFiles(const LiveProcess& process) {
  std::vector<MappedFile> files;
  for (const absl::string_view line : absl::StrSplit(ReadText(process.Path("maps")), '\n')) {
    if (std::optional<MappedFile> file = ParseMapping(line)) files.push_back(*std::move(file));
  }
  return files;
}

// The words after `start`, on the line of its last occurrence in `text`.
Words WordsAfter(absl::string_view text, absl::string_view start) {
  const size_t at = text.rfind(start);
  if (at == absl::string_view::npos) return {};
  text.remove_prefix(at + start.size());
  return absl::StrSplit(text.substr(0, text.find('\n')), absl::ByAnyChar(" \t"), absl::SkipEmpty());
}

// Fills in what stat and status tell. False if the process has ended.
bool Describe(LiveProcess& process) {
  constexpr uint32_t kForkedWithoutExec = 0x40;  // The kernel's PF_FORKNOEXEC.
  const std::string stat = ReadText(process.Path("stat"));
  const std::string status = ReadText(process.Path("status"));
  const Words figures = WordsAfter(stat, ")");
  const Words users = WordsAfter(status, "\nUid:");
  const Words pids = WordsAfter(status, "\nNSpid:");
  uint32_t flags = 0;
  if (figures.size() < 7 || users.empty() || !absl::SimpleAtoi(figures[1], &process.parent) ||
      !absl::SimpleAtoi(figures[6], &flags) || !absl::SimpleAtoi(users.back(), &process.user)) {
    return false;
  }
  if (pids.empty() || !absl::SimpleAtoi(pids.back(), &process.label)) process.label = process.pid;
  process.is_forked = (flags & kForkedWithoutExec) != 0;
  return true;
}

}  // namespace

std::vector<std::string> ListFolder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  std::vector<std::string> names;
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::string LiveProcess::Path(const std::string& entry) const {
  return absl::StrCat("/proc/", pid, "/", entry);
}

std::vector<LiveProcess> FindWriters(const std::string& path, const struct stat& info) {
  std::error_code ignored;
  const std::string real_path = std::filesystem::canonical(path, ignored);
  // On overlayfs and btrfs, maps may show another device than stat does.
  const auto is_the_file = [&](const MappedFile& file) {
    return file.is_shared_for_writing && file.inode == info.st_ino &&
           (file.device == info.st_dev || file.path == real_path);
  };
  std::vector<LiveProcess> writers;
  for (const std::string& name : ListFolder("/proc")) {
    LiveProcess process;
    if (!absl::SimpleAtoi(name, &process.pid) || process.pid == getpid()) continue;
    process.files = MappedFiles(process);
    if (std::ranges::any_of(process.files, is_the_file) && Describe(process)) {
      writers.push_back(std::move(process));
    }
  }
  return writers;
}

// Writers hold a shared lock, which shows from any pid namespace. On overlayfs they lose it.
bool MayHaveWriters(const InputFile& file) {
  if (flock(file.fd(), LOCK_EX | LOCK_NB) != 0) return true;
  flock(file.fd(), LOCK_UN);
  struct statfs system = {};
  return fstatfs(file.fd(), &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
         !FindWriters(absl::StrCat("/proc/self/fd/", file.fd()), file.info()).empty();
}

}  // namespace profrt::tools
