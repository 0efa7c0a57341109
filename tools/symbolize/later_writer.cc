#include "tools/symbolize/later_writer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <fstream>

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

// For a version 1 file, which has no times: one after which the run took no sample.
// A write to a mapped page moves the file's time only if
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

}  // namespace

// The file is read anew, as the profile in hand may be a span or a window of it.
LaterWriter::End LaterWriter::ReadEnd() const {
  constexpr End kUnknown = {kMaxTime, false};
  const auto file = InputFile::OpenRegular(run_.profile_path());
  if (!file.ok() || !IsProfrtFile((*file)->Start())) return kUnknown;
  const absl::StatusOr<Profile> profile = ReadProfile(run_.profile_path());
  if (!profile.ok() || profile->RunStartNs() != run_.start_ns() || profile->timeline.is_live) {
    return kUnknown;
  }
  if (!profile->timeline.has_times) {
    return {QuietSinceNs(**file, run_.start_ns()).value_or(kMaxTime), false};
  }
  const int64_t end_ns = profile->timeline.extent.end_ns;
  return {end_ns, end_ns - ClampTime(profile->header->end_time_ns) < kSecondNs};
}

std::optional<LaterWriter::Evidence> LaterWriter::Find(const InputFile& map) {
  if (!run_.processes().empty()) return std::nullopt;
  if (!end_) end_ = ReadEnd();
  if (map.modified_ns() <= end_->time_ns + kFileClockLagNs) return std::nullopt;
  // A process flushes its streams after the run's last reading, and a busy machine delays that.
  const int64_t surely_after_ns = end_->time_ns + kSecondNs;
  if (end_->is_recorded) {
    return Evidence{map.modified_ns() > surely_after_ns, "it was written after the run ended"};
  }
  if (map.modified_ns() <= surely_after_ns) return std::nullopt;
  // An idle process may add a line without being sampled, but not begin a map for code that ran.
  return BirthNs(map) > surely_after_ns
             ? Evidence{true, "it was made after the run's last sample"}
             : Evidence{false, "it was written after the run's last sample"};
}

}  // namespace profrt::tools
