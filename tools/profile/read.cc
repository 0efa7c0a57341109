#include "tools/profile/read.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "tools/base/input_file.h"
#include "tools/base/processes.h"
#include "tools/base/status.h"
#include "tools/profile/decode.h"
#include "tools/profile/gzip.h"
#include "tools/profile/run_progress.h"
#include "tools/profile/snapshot.h"

namespace profrt::tools {
namespace {

using namespace std::string_view_literals;

// Names the files that people mistake for a profile.
absl::Status RefuseForeign(std::string_view bytes) {
  constexpr std::pair<std::string_view, const char*> kKinds[] = {
      {"PERFILE2", "a perf.data file"},
      {"\177ELF", "a program or library"},
      {"\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"sv, "a gperftools profile (`pprof -proto` converts it)"},
  };
  for (const auto& [magic, kind] : kKinds) {
    if (bytes.starts_with(magic)) {
      return absl::InvalidArgumentError(absl::StrCat("is ", kind, ", not a pprof profile"));
    }
  }
  return absl::OkStatus();
}

bool LooksLikeText(std::string_view bytes) {
  return std::ranges::none_of(bytes.substr(0, 512), [](char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
  });
}

absl::StatusOr<Profile> ParseUnpacked(std::string_view bytes) {
  if (bytes.empty()) return absl::InvalidArgumentError("is empty");
  if (IsProfrtFile(bytes)) {
    PROFRT_ASSIGN_OR_RETURN(view, FileView::Open(bytes));
    PROFRT_ASSIGN_OR_RETURN(snapshot, TakeSnapshot(view));
    return RunProgress().Advance(snapshot);
  }
  PROFRT_RETURN_IF_ERROR(RefuseForeign(bytes));
  absl::StatusOr<Profile> profile = DecodePprof(bytes);
  if (!profile.ok() && LooksLikeText(bytes)) {
    return absl::InvalidArgumentError("is text, not a pprof profile");
  }
  return profile;
}

absl::StatusOr<Profile> ReadRun(InputFile& file) {
  PROFRT_ASSIGN_OR_RETURN(snapshot, TakeSnapshot(file));
  if (MayHaveWriters(file)) {
    snapshot.live_at_ns = absl::GetCurrentTimeNanos();
  } else {
    snapshot.header.lacks_final_reading = snapshot.header.awaits_final_reading;
  }
  return RunProgress().Advance(snapshot);
}

absl::StatusOr<Profile> ReadUnlabelled(const std::string& path) {
  PROFRT_ASSIGN_OR_RETURN(file, InputFile::Open(path));
  const std::string start = file->Start();
  if (IsProfrtFile(start)) return ReadRun(*file);
  PROFRT_RETURN_IF_ERROR(RefuseForeign(start));
  PROFRT_ASSIGN_OR_RETURN(bytes, file->ReadAll(kMaxProfileBytes));
  return ParseProfile(bytes);
}

}  // namespace

absl::StatusOr<Profile> ParseProfile(std::string_view bytes) {
  if (!IsGzip(bytes)) return ParseUnpacked(bytes);
  PROFRT_ASSIGN_OR_RETURN(unpacked, Gunzip(bytes, kMaxProfileBytes));
  return ParseUnpacked(unpacked.bytes());
}

absl::StatusOr<Profile> ReadProfile(const std::string& path) {
  absl::StatusOr<Profile> profile = ReadUnlabelled(path);
  if (!profile.ok()) return About(path, profile.status());
  return profile;
}

absl::StatusOr<std::string> ReadSnapshotAsPprof(const std::string& path) {
  PROFRT_ASSIGN_OR_RETURN(file, InputFile::OpenRegular(path));
  if (!IsProfrtFile(file->Start())) return absl::InvalidArgumentError("not a profrt file");
  PROFRT_ASSIGN_OR_RETURN(snapshot, TakeSnapshot(*file, kNoTimedSamples));
  return std::move(snapshot.shown.pprof);
}

}  // namespace profrt::tools
