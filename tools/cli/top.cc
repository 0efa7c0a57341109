#include "tools/cli/top.h"

#include <algorithm>
#include <deque>

#include "absl/strings/str_join.h"
#include "tools/base/output.h"
#include "tools/base/status.h"
#include "tools/base/text.h"
#include "tools/cli/screen.h"
#include "tools/profile/merge.h"
#include "tools/profile/window.h"

namespace profrt::tools {
namespace {

using std::chrono::nanoseconds;
using Clock = std::chrono::steady_clock;

constexpr nanoseconds kDefaultSpan = std::chrono::seconds(3);

// The sum of the latest few windows.
class Recent {
 public:
  explicit Recent(size_t count) : count_(count) {}

  Profile Add(Profile window) {
    if (!windows_.empty() && windows_.back().sample_types != window.sample_types) windows_.clear();
    windows_.push_back(std::move(window));
    if (windows_.size() > count_) windows_.pop_front();
    Merger merger;
    for (const Profile& part : windows_) merger.Add(part).IgnoreError();  // The types are equal.
    return merger.Take();
  }

 private:
  size_t count_;
  std::deque<Profile> windows_;
};

// The full-screen form, which takes keys between windows.
class Display {
 public:
  Display(Screen& screen, const std::string& path, const ReportOptions& report)
      : screen_(screen), path_(path), report_(report) {
    Draw();
  }

  // The latest few stay above the tables, as stderr would be drawn over.
  void Note(const std::string& line) {
    constexpr size_t kMaxNotes = 3;
    notes_.push_back(Printable(line) + "\n");
    if (notes_.size() > kMaxNotes) notes_.pop_front();
  }

  void Show(View view) {
    if (paused_) return;
    view_ = std::move(view);
    Draw();
  }

  // Fails with kCancelled when the user quits.
  absl::Status Wait(nanoseconds duration, WindowReader& reader) {
    for (const Clock::time_point end = Clock::now() + duration; Clock::now() < end;) {
      const int key =
          screen_.ReadKey(std::min<nanoseconds>(WindowReader::kPollInterval, end - Clock::now()));
      if (key == 'q' || key == Screen::kHungUp) return absl::CancelledError("");
      if (key == 't') report_.by_total = !report_.by_total;
      if (key == ' ') paused_ = !paused_;
      if (key != Screen::kNoKey) Draw();
      PROFRT_RETURN_IF_ERROR(reader.Poll());
    }
    return absl::OkStatus();
  }

 private:
  void Draw() {
    report_.rows = std::max(screen_.height(), 1);
    report_.group_rows = std::max(screen_.height() / 6, 2);
    report_.color = WantsColor();
    screen_.Draw(
        view_ ? absl::StrJoin(notes_, "") + TopReport(view_->profile, view_->coverage, report_)
              : "sampling...",
        absl::StrCat(" q quit   t sort by ", report_.by_total ? "self" : "total", "   space ",
                     paused_ ? "resume" : "pause", "   ", path_));
  }

  Screen& screen_;
  const std::string& path_;
  ReportOptions report_;
  std::optional<View> view_;
  std::deque<std::string> notes_;
  bool paused_ = false;
};

}  // namespace

absl::Status RunTop(const Query& query, const TopOptions& options, const ReportOptions& report) {
  const std::string& path = query.paths.front();
  PROFRT_ASSIGN_OR_RETURN(reader, WindowReader::Open(path));
  const nanoseconds span = query.window.value_or(std::max(kDefaultSpan, options.interval));
  const nanoseconds interval = std::min(options.interval, span);
  Recent recent((span + interval / 2) / interval);
  Query quiet = query;
  quiet.symbols.progress = nullptr;
  // With a count, the user wants the lines to stay.
  const std::unique_ptr<Screen> screen = options.count == 0 ? Screen::Open() : nullptr;
  std::optional<Display> display;
  if (screen) display.emplace(*screen, path, report);
  Pipeline pipeline(quiet,
                    [&](const std::string& line) { display ? display->Note(line) : Say(line); });

  for (size_t shown = 0; options.count == 0 || shown < options.count; ++shown) {
    PROFRT_RETURN_IF_ERROR(display ? display->Wait(interval, reader)
                                   : PollFor(interval, {&reader, 1}));
    PROFRT_ASSIGN_OR_RETURN(window, reader.Take());
    PROFRT_ASSIGN_OR_RETURN(view, pipeline.Refine(recent.Add(std::move(window))));
    if (display) {
      display->Show(std::move(view));
    } else {
      PROFRT_RETURN_IF_ERROR(Print(TopReport(view.profile, view.coverage, report) + "\n"));
    }
  }
  return absl::OkStatus();
}

}  // namespace profrt::tools
