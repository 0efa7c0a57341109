#include "tools/profile/pause.h"

#include <atomic>

#include "absl/time/clock.h"
#include "tools/base/processes.h"
#include "tools/base/status.h"
#include "tools/profile/read.h"
#include "tools/profile/run_file.h"
#include "tools/profile/time_text.h"

namespace profrt::tools {
namespace {

// Any number of these may race: one of them changes the word, and it alone keeps the books.
bool Pause(format::Header& header, uint64_t now_ns) {
  uint64_t running = 0;
  return std::atomic_ref(header.paused_since_ns).compare_exchange_strong(running, now_ns);
}

bool Resume(format::Header& header, std::span<format::Pause> pauses, uint64_t now_ns) {
  const uint64_t since_ns = std::atomic_ref(header.paused_since_ns).exchange(0);
  if (since_ns == 0) return false;
  const uint64_t end_ns = std::max(now_ns, since_ns);
  std::atomic_ref(header.paused_ns) += end_ns - since_ns;
  const uint64_t number = std::atomic_ref(header.pauses)++;
  if (!pauses.empty()) pauses[number % pauses.size()] = {since_ns, end_ns};
  return true;
}

absl::Status CannotBePaused(const std::string& cause, const std::string& path) {
  const absl::StatusOr<Profile> profile = ReadProfile(path);
  if (!profile.ok() || !profile->timeline.has_times) return absl::FailedPreconditionError(cause);
  return absl::FailedPreconditionError(absl::StrCat(
      cause, "; the profile covers ", FormatSpan(profile->timeline.extent, profile->RunStartNs())));
}

absl::StatusOr<bool> SetPausedIn(const std::string& path, bool paused) {
  PROFRT_ASSIGN_OR_RETURN(input, InputFile::OpenRegular(path));
  if (!IsProfrtFile(input->Start())) {
    return absl::FailedPreconditionError("not the PROFRT_OUT of a run, so nothing samples into it");
  }
  PROFRT_RETURN_IF_ERROR(FileView::With(*input, [](const FileView& view) {
    if (view.version() != 1) return absl::OkStatus();
    return absl::FailedPreconditionError("has format version 1, whose library cannot be paused");
  }));
  if (!MayHaveWriters(*input)) {
    return CannotBePaused("the run has finished, and no process writes to it", path);
  }
  absl::StatusOr<RunFile> file = RunFile::Open(*input);
  if (!file.ok()) return CannotBePaused(std::string(file.status().message()), path);
  bool has_changed = false;
  PROFRT_RETURN_IF_ERROR(file->Use([&] {
    const format::Extent pauses = file->view().layout().pauses;
    return file->Edit({0, pauses.end}, [&](uint64_t* words) {
      auto& header = *reinterpret_cast<format::Header*>(words);
      auto* const first =
          reinterpret_cast<format::Pause*>(words + pauses.begin / format::kWordSize);
      const uint64_t now_ns = absl::GetCurrentTimeNanos();
      has_changed = paused ? Pause(header, now_ns)
                           : Resume(header, {first, pauses.size() / sizeof *first}, now_ns);
      return absl::OkStatus();
    });
  }));
  return has_changed;
}

}  // namespace

absl::StatusOr<bool> SetPaused(const std::string& path, bool paused) {
  absl::StatusOr<bool> has_changed = SetPausedIn(path, paused);
  if (!has_changed.ok()) return About(path, has_changed.status());
  return has_changed;
}

}  // namespace profrt::tools
