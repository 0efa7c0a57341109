#include "tools/fleet/collector.h"

#include <filesystem>

#include "tools/base/status.h"

namespace profrt::tools {

Collector::Collector(const std::string& path, std::string bookmark, Sink& sink)
    : path_(path),
      bookmark_(std::move(bookmark)),
      sink_(sink),
      absence_("waiting for a server to write it", "following " + path),
      reading_("trying again", path + " can be read again"),
      writing_("going on without new generations, so the file may fill and lose detail",
               path + " can be written again") {}

absl::Status Collector::Open() {
  PROFRT_ASSIGN_OR_RETURN(reader, WindowReader::Resume(path_, bookmark_));
  reader_ = std::move(reader);
  if (!sink_.WantsTimes()) reader_->LeaveOutTimes();
  bookmark_.clear();
  return absl::OkStatus();
}

absl::Status Collector::Check(const std::string& path) {
  const absl::Status status = WindowReader::Open(path, WindowReader::From::kStartOfRun).status();
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::absolute(path, error).parent_path();
  const bool may_come = absl::IsNotFound(status) && std::filesystem::is_directory(folder, error);
  return may_come ? absl::OkStatus() : status;
}

absl::Status Collector::Cut() {
  if (!reader_) PROFRT_RETURN_IF_ERROR(Open());
  const absl::StatusOr<Profile> window = reader_->Take();
  reading_.Update(window.status());
  if (window.ok()) sink_.Add(*window, *reader_);
  return window.status();
}

FileUse Collector::Use() { return reader_ ? MeasureUse(reader_->file()) : FileUse(); }

void Collector::WatchPath() {
  // A restart leaves the path empty for a moment.
  constexpr int kTicksBeforeSaying = 4;
  ticks_away_ = is_at_path() ? 0 : ticks_away_ + 1;
  if (ticks_away_ == 0) absence_.Update(absl::OkStatus());
  if (ticks_away_ != kTicksBeforeSaying) return;
  // A new run that measures something else waits for the next window.
  Cut().IgnoreError();
  absl::Status cause = WindowReader::Open(path_, WindowReader::From::kStartOfRun).status();
  if (cause.ok()) return;
  absence_.Update(absl::NotFoundError(
      absl::StrCat(cause.message(), "; still reading the file that was there")));
}

void Collector::Recycle() {
  const std::pair file(reader_->file().info().st_ino, reader_->run_token());
  if (file != recycled_file_) {
    absl::StatusOr<std::unique_ptr<Recycler>> opened = Recycler::Open(reader_->file());
    // A file that is being copied into place is opened again when it is whole.
    if (!absl::IsDataLoss(opened.status())) {
      recycled_file_ = file;
      writing_.Update(About(path_, opened.status()));
    }
    recycler_ = std::move(opened).value_or(nullptr);
  }
  const Recycler::Clock::time_point now = Recycler::Clock::now();
  if (!recycler_ || now < recycle_after_ || !recycler_->IsDue(now)) return;
  absl::Status status = Cut();
  if (status.ok()) {
    sink_.Secure();
    status = About(path_, recycler_->StartGeneration());
    writing_.Update(status);
  }
  recycle_after_ = now + (status.ok() ? Recycler::kGrace : 5 * Recycler::kGrace);
}

void Collector::Tick() {
  if (!reader_) {
    absence_.Update(Open());
    if (!reader_) return;
  }
  // Only a cut reads all of the file, so only a cut can tell that a trouble is over.
  if (const absl::Status status = reader_->Poll(); !status.ok()) return reading_.Update(status);
  WatchPath();
  Recycle();
}

}  // namespace profrt::tools
