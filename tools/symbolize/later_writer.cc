#include "tools/symbolize/later_writer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "tools/profile/read.h"
#include "tools/profile/snapshot.h"

namespace profrt::tools {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

// 0 if unknown.
int64_t BirthNs(const InputFile& file) {
  struct statx info = {};
  if (statx(file.fd(), "", AT_EMPTY_PATH, STATX_BTIME, &info) != 0 ||
      (info.stx_mask & STATX_BTIME) == 0) {
    return 0;
  }
  return info.stx_btime.tv_sec * kSecondNs + info.stx_btime.tv_nsec;
}

int64_t WritebackSettingNs(const std::string& name) {
  int64_t centiseconds = 0;
  std::ifstream("/proc/sys/vm/" + name) >> centiseconds;
  return centiseconds * (kSecondNs / 100);
}

// A time after which the run took no sample. A write to a mapped page moves the file's time only if
// the page has gone to disk since the last one, so never on tmpfs. A copy's times say nothing.
std::optional<int64_t> QuietSinceNs(const InputFile& profile, int64_t start_ns) {
  struct statfs disk = {};
  const bool is_on_disk = fstatfs(profile.fd(), &disk) == 0 &&
                          (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC ||
                           disk.f_type == BTRFS_SUPER_MAGIC);
  const bool is_original = std::abs(BirthNs(profile) - start_ns) < kSecondNs;
  const int64_t interval_ns = WritebackSettingNs("dirty_writeback_centisecs");
  if (!is_on_disk || !is_original || interval_ns == 0) return std::nullopt;
  // Twice as long, for a busy disk.
  return profile.modified_ns() + 2 * (WritebackSettingNs("dirty_expire_centisecs") + interval_ns);
}

std::set<int64_t> PidsInGeneratedCode(const Profile& profile) {
  std::set<int64_t> pids;
  for (const Sample& sample : profile.samples) {
    for (const uint32_t frame : profile.Stack(sample)) {
      const Location& location = profile.locations[frame];
      if (location.mapping == kNone && location.lines.empty()) {
        pids.insert(profile.LabelNumber(sample, "pid"));
        break;
      }
    }
  }
  return pids;
}

}  // namespace

const std::map<int64_t, LaterWriter::LaterRun>& LaterWriter::RunsAfter(int64_t time_ns) {
  if (later_runs_) return *later_runs_;
  later_runs_.emplace();
  constexpr size_t kMaxProfiles = 32;
  size_t read = 0;
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::absolute(run_.profile_path(), ignored).parent_path();
  for (const std::string& name : ListFolder(folder)) {
    const std::string path = folder / name;
    const auto file = InputFile::OpenRegular(path);
    if (!file.ok() || (*file)->modified_ns() <= time_ns || !run_.Trusts((*file)->info().st_uid) ||
        !IsProfrtFile((*file)->Start())) {
      continue;
    }
    if (++read > kMaxProfiles) break;
    const absl::StatusOr<Profile> profile = ReadProfile(path);
    if (profile.ok() && profile->RunStartNs() > std::max(time_ns, run_.start_ns())) {
      (*later_runs_)[profile->RunStartNs()] = {path, PidsInGeneratedCode(*profile)};
    }
  }
  return *later_runs_;
}

std::optional<LaterWriter::Evidence> LaterWriter::Find(int64_t pid, const InputFile& map) {
  const auto profile = InputFile::OpenRegular(run_.profile_path());
  if (!profile.ok() || !IsProfrtFile((*profile)->Start()) ||
      map.modified_ns() <= (*profile)->modified_ns() || !run_.processes().empty()) {
    return std::nullopt;
  }
  const std::optional<int64_t> quiet_ns = QuietSinceNs(**profile, run_.start_ns());
  const bool is_late = quiet_ns && map.modified_ns() > *quiet_ns;
  if (is_late && BirthNs(map) > *quiet_ns) {
    return Evidence{true, "it was made long after the run's last sample"};
  }
  // Neither of these is proof alone. The other run may be in another container, beside this one,
  // and an idle process may add a line without being sampled.
  for (const auto& [start_ns, later] : RunsAfter((*profile)->modified_ns())) {
    if (later.pids.contains(pid) && start_ns <= map.modified_ns() + kFileClockLagNs) {
      return Evidence{is_late, absl::StrCat("it was written after the run in ", later.path,
                                            " began, which had the same pid")};
    }
  }
  if (is_late) return Evidence{false, "it was written long after the run's last sample"};
  return std::nullopt;
}

}  // namespace profrt::tools
