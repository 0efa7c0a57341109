#include "tools/profile/window.h"

#include <algorithm>
#include <thread>

#include "absl/time/clock.h"
#include "tools/base/status.h"
#include "tools/profile/snapshot.h"

namespace profrt::tools {

namespace {

// A sample may be counted a moment after the time that it bears, and so in the next window.
void FitTimeline(Profile& window) {
  const Span span = {window.time_ns, window.time_ns + std::max<int64_t>(window.duration_ns, 1)};
  Narrow(window.timeline, span);
  for (TimedSample& timed : window.timeline.samples) {
    timed.when.end_ns = std::clamp(timed.when.end_ns, span.begin_ns + 1, span.end_ns);
    timed.when.begin_ns = std::clamp(timed.when.begin_ns, span.begin_ns, timed.when.end_ns - 1);
  }
}

}  // namespace

absl::StatusOr<WindowReader::Run> WindowReader::Run::Open(const std::string& path) {
  PROFRT_ASSIGN_OR_RETURN(file, InputFile::OpenRegular(path));
  PROFRT_ASSIGN_OR_RETURN(snapshot, TakeSnapshot(*file, kNoTimedSamples));
  return Run{std::move(file), snapshot.header, 0, RunProgress()};
}

absl::StatusOr<WindowReader> WindowReader::Open(const std::string& path, From from) {
  absl::StatusOr<Run> run = Run::Open(path);
  if (!run.ok()) return About(path, run.status());
  WindowReader reader(path, *std::move(run));
  reader.window_start_ns_ = static_cast<int64_t>(reader.run_.header.start_time_ns);
  if (from == From::kNow) {
    reader.wants_times_ = false;
    PROFRT_RETURN_IF_ERROR(reader.Take().status());
    reader.wants_times_ = true;
  }
  return reader;
}

absl::StatusOr<WindowReader> WindowReader::Resume(const std::string& path, std::string_view saved) {
  absl::StatusOr<WindowReader> reader = Open(path, From::kStartOfRun);
  if (saved.empty()) return reader;
  PROFRT_ASSIGN_OR_RETURN(bookmark, DecodeBookmark(saved));
  const uint64_t token = bookmark.run_token;
  const int64_t time_ns = bookmark.time_ns;
  if (!reader.ok() || reader->run_token() != token) {
    absl::StatusOr<WindowReader> old = Open(path + ".old", From::kStartOfRun);
    if (old.ok() && (old->run_token() == token || old->window_start_ns_ > time_ns)) {
      reader = std::move(old);
      reader->path_ = path;
    }
  }
  if (reader.ok() && reader->run_token() == token) {
    reader->run_.progress = RunProgress(std::move(bookmark.seen));
    reader->window_start_ns_ = time_ns;
  }
  return reader;
}

std::string WindowReader::SaveBookmark() const {
  return EncodeBookmark({run_token(), window_start_ns_, run_.progress.seen()});
}

// CPU time and elapsed time cannot share a window. The new run waits for the next one.
bool WindowReader::MakeWayForOtherMode() {
  if (!window_.sum().samples.empty()) return false;
  window_.Take();
  return true;
}

absl::Status WindowReader::ReadNews() {
  PROFRT_ASSIGN_OR_RETURN(
      snapshot, TakeSnapshot(*run_.file,
                             wants_times_ ? run_.progress.seen().timed_samples : kNoTimedSamples));
  if (snapshot.header.run_token != run_.header.run_token) {  // Overwritten in place.
    if (snapshot.header.mode != run_.header.mode && !MakeWayForOtherMode()) return absl::OkStatus();
    run_.header = snapshot.header;
    run_.progress = RunProgress();
    return ReadNews();
  }
  snapshot.live_at_ns = absl::GetCurrentTimeNanos();
  PROFRT_ASSIGN_OR_RETURN(news, run_.progress.Advance(snapshot));
  run_.generation = snapshot.shown.number;
  // These count the processes and threads that are new, not those at work in the window.
  news.header->processes = 0;
  news.header->threads = 0;
  if (!wants_times_) news.DropTimeline();
  return window_.Add(news);
}

absl::Status WindowReader::FollowRestart() {
  if (run_.file->IsAt(path_)) return absl::OkStatus();
  absl::StatusOr<Run> next = Run::Open(path_);
  if (!next.ok()) return absl::OkStatus();
  if (next->header.run_token == run_.header.run_token) {  // A copy of the same run.
    run_.file = std::move(next->file);
    return absl::OkStatus();
  }
  const bool same_mode = next->header.mode == run_.header.mode;
  if (!same_mode && !window_.empty()) return absl::OkStatus();
  absl::Status finished = ReadNews();
  if (same_mode || MakeWayForOtherMode()) run_ = *std::move(next);
  return finished;
}

absl::Status WindowReader::Poll() {
  PROFRT_RETURN_IF_ERROR(About(path_, FollowRestart()));
  bool is_unchanged = false;
  const absl::Status status = FileView::With(*run_.file, [&](const FileView& view) {
    is_unchanged = view.ShownGeneration() == run_.generation;
    return absl::OkStatus();
  });
  return status.ok() && is_unchanged ? status : About(path_, ReadNews());
}

absl::StatusOr<Profile> WindowReader::Take() {
  PROFRT_RETURN_IF_ERROR(About(path_, FollowRestart()));
  // What was read before the file broke is not held back, since the file may never mend.
  const absl::Status status = ReadNews();
  if (!status.ok() && window_.sum().samples.empty()) {
    window_.Take();
    return About(path_, status);
  }
  const int64_t now_ns = absl::GetCurrentTimeNanos();
  Profile window = window_.Take();
  window.time_ns = std::clamp<int64_t>(window_start_ns_, 0, now_ns);
  window.duration_ns = now_ns - window.time_ns;
  if (window.timeline.has_times) FitTimeline(window);
  window_start_ns_ = now_ns;
  return window;
}

absl::Status PollFor(std::chrono::nanoseconds duration, std::span<WindowReader> readers) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + duration;
  while (Clock::now() + WindowReader::kPollInterval < end) {
    std::this_thread::sleep_for(WindowReader::kPollInterval);
    for (WindowReader& reader : readers) PROFRT_RETURN_IF_ERROR(reader.Poll());
  }
  std::this_thread::sleep_until(end);
  return absl::OkStatus();
}

}  // namespace profrt::tools
