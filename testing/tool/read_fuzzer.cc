// A libFuzzer target for the reader and all that renders what it read. fuzz.sh runs it.
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "tools/base/input_file.h"
#include "tools/profile/encode.h"
#include "tools/profile/fake_run.h"
#include "tools/profile/merge.h"
#include "tools/profile/read.h"
#include "tools/profile/run_progress.h"
#include "tools/render/export.h"
#include "tools/render/firefox.h"
#include "tools/render/page/page.h"
#include "tools/render/report.h"

namespace profrt::tools {
namespace {

// A small file with two generations, and the offsets of its words that are in use.
struct GoodFile {
  GoodFile() {
    std::string dir = std::filesystem::temp_directory_path() / "profrt-fuzz-XXXXXX";
    if (mkdtemp(dir.data()) == nullptr) std::abort();
    FakeRun run(dir + "/profile", 1);
    for (const char* title : {"web: worker 1", "web: master"}) {
      run.ClearHiddenBank();
      run.ShowHiddenBank();
      run.AbandonRecords();
      run.Count(title, 1000);
    }
    bytes = InputFile::Open(dir + "/profile").value()->ReadAll(kMaxProfileBytes).value();
    std::filesystem::remove_all(dir);
    for (size_t at = 0; at < bytes.size(); at += format::kWordSize) {
      if (at < sizeof(format::FileStart) ||
          bytes.find_first_not_of('\0', at) < at + format::kWordSize) {
        used.push_back(at);
      }
    }
  }

  std::string bytes;
  std::vector<size_t> used;
};

void Render(const absl::StatusOr<Profile>& profile) {
  if (!profile.ok()) return;
  const Coverage coverage = MeasureCoverage(*profile);
  Profile busy = Compact(*profile);
  const std::vector<IdleThreads> idle = TakeOutIdleThreads(busy);
  ReportOptions options;
  options.style.width = 60;
  TextReport(busy, coverage, idle, options);
  ExportFirefox(*profile, "");
  JsonReport(*profile, coverage);
  FlameGraphPage(*profile, coverage, "", "");
  ExportFolded(*profile, Grouping::kThread);
  ExportSpeedscope(*profile, Grouping::kRole, "");
  if (ParseProfile(EncodePprof(Compact(*profile))).value().Total() != profile->Total())
    std::abort();
}

// A profrt file is mostly zeros, so the input is a list of scribbles: word, byte in it, value.
void Scribble(std::string_view input) {
  static const GoodFile good;
  std::string bytes = good.bytes;
  for (; input.size() >= 3; input.remove_prefix(3)) {
    const size_t place = static_cast<uint8_t>(input[0]) << 8 | static_cast<uint8_t>(input[1]);
    bytes[good.used[place / format::kWordSize % good.used.size()] + place % format::kWordSize] =
        input[2];
  }
  Render(ParseProfile(bytes));
  RunProgress progress;
  for (const std::string_view state : {std::string_view(bytes), std::string_view(good.bytes)}) {
    const absl::StatusOr<FileView> view = FileView::Open(state);
    if (!view.ok()) continue;
    const absl::StatusOr<Snapshot> snapshot = TakeSnapshot(*view);
    if (snapshot.ok()) progress.Advance(*snapshot).IgnoreError();
  }
}

}  // namespace
}  // namespace profrt::tools

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string input(data, size);  // Aligned.
  if (input.starts_with('!')) {
    profrt::tools::Scribble(std::string_view(input).substr(1));
  } else {
    profrt::tools::Render(profrt::tools::ParseProfile(input));
  }
  return 0;
}
