#include "tools/cli/top.h"

#include <algorithm>
#include <deque>
#include <thread>

#include "absl/strings/str_join.h"
#include "tools/base/output.h"
#include "tools/base/processes.h"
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

// Where screens come from: the latest windows, or the query's span.
class Feed {
 public:
  struct Frame {
    View view;
    std::vector<IdleThreads> idle;
    std::string warning;
    bool is_last = false;
  };

  static absl::StatusOr<Feed> Open(const Query& query, nanoseconds interval) {
    if (!query.span.empty()) return Feed(query, interval, std::nullopt, 0);
    PROFRT_ASSIGN_OR_RETURN(reader, WindowReader::Open(query.paths.front()));
    PROFRT_RETURN_IF_ERROR(CheckIsLive(query.paths.front()));
    const nanoseconds span = query.window.value_or(std::max(kDefaultSpan, interval));
    interval = std::min(interval, span);
    return Feed(query, interval, std::move(reader), (span + interval / 2) / interval);
  }

  nanoseconds interval() const { return interval_; }
  absl::Status Poll() { return reader_ ? reader_->Poll() : absl::OkStatus(); }

  absl::StatusOr<Frame> Next(Pipeline& pipeline, const ReportOptions& report) {
    PROFRT_ASSIGN_OR_RETURN(frame, reader_ ? NextWindow(pipeline) : NextSpan(pipeline));
    if (!report.shows_idle_threads) frame.idle = TakeOutIdleThreads(frame.view.profile);
    return std::move(frame);
  }

 private:
  Feed(const Query& query, nanoseconds interval, std::optional<WindowReader> reader, size_t windows)
      : query_(query), interval_(interval), reader_(std::move(reader)), recent_(windows) {}

  absl::StatusOr<Frame> NextWindow(Pipeline& pipeline) {
    PROFRT_ASSIGN_OR_RETURN(window, reader_->Take());
    const bool has_ended = window.samples.empty() && !MayHaveWriters(reader_->file());
    PROFRT_ASSIGN_OR_RETURN(view,
                            pipeline.Refine(recent_.Add(std::move(window)), Audience::kPerson));
    return Frame{std::move(view),
                 {},
                 has_ended ? "nothing writes to the file any more; waiting for a new run\n" : ""};
  }

  absl::StatusOr<Frame> NextSpan(Pipeline& pipeline) const {
    PROFRT_ASSIGN_OR_RETURN(views, pipeline.Load());
    const bool is_last = !query_.span.to.empty() || !views.front().profile.timeline.is_live;
    return Frame{std::move(views.front()), {}, "", is_last};
  }

  const Query& query_;
  nanoseconds interval_;
  std::optional<WindowReader> reader_;
  Recent recent_;
};

std::string Render(const Feed::Frame& frame, const ReportOptions& report) {
  return frame.warning + TopReport(frame.view.profile, frame.view.coverage, frame.idle, report);
}

// The full-screen form, which takes keys between windows.
class Display {
 public:
  Display(Screen& screen, const std::string& path, ReportOptions report)
      : screen_(screen), path_(path), report_(std::move(report)) {
    Draw();
  }

  // The latest few stay above the tables, as stderr would be drawn over.
  void Note(const std::string& line) {
    constexpr size_t kMaxNotes = 3;
    notes_.push_back(Printable(line) + "\n");
    if (notes_.size() > kMaxNotes) notes_.pop_front();
  }

  void Show(Feed::Frame frame) {
    if (paused_) return;
    frame_ = std::move(frame);
    Draw();
  }

  // Fails with kCancelled when the user quits.
  absl::Status Wait(Feed& feed) {
    for (const Clock::time_point end = Clock::now() + feed.interval(); Clock::now() < end;) {
      const int key =
          screen_.ReadKey(std::min<nanoseconds>(WindowReader::kPollInterval, end - Clock::now()));
      if (key == 'q' || key == Screen::kHungUp) return absl::CancelledError("");
      if (key == 't') report_.by_total = !report_.by_total;
      if (key == ' ') paused_ = !paused_;
      if (key != Screen::kNoKey) Draw();
      PROFRT_RETURN_IF_ERROR(feed.Poll());
    }
    return absl::OkStatus();
  }

 private:
  void Draw() {
    report_.height = std::max<ptrdiff_t>(screen_.height() - 1 - std::ssize(notes_), 0);
    report_.style.width = std::max(screen_.width() - 1, 1);
    screen_.Draw(frame_ ? absl::StrJoin(notes_, "") + Render(*frame_, report_) : "sampling...",
                 absl::StrCat(" q quit   t sort by ", report_.by_total ? "self" : "total",
                              "   space ", paused_ ? "go on" : "freeze", "   ", path_));
  }

  Screen& screen_;
  const std::string& path_;
  ReportOptions report_;
  std::optional<Feed::Frame> frame_;
  std::deque<std::string> notes_;
  bool paused_ = false;
};

absl::Status Wait(Feed& feed) {
  for (const Clock::time_point end = Clock::now() + feed.interval(); Clock::now() < end;) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + WindowReader::kPollInterval));
    PROFRT_RETURN_IF_ERROR(feed.Poll());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunTop(const Query& query, const TopOptions& options, const ReportOptions& report) {
  PROFRT_ASSIGN_OR_RETURN(feed, Feed::Open(query, options.interval));
  Query quiet = query;
  quiet.symbols.progress = nullptr;
  std::optional<Display> display;
  Pipeline pipeline(quiet,
                    [&](const std::string& line) { display ? display->Note(line) : Say(line); });
  // A span is there to be shown at once, and a window has to pass first.
  std::optional<Feed::Frame> frame;
  if (!query.span.empty()) {
    PROFRT_ASSIGN_OR_RETURN(first, feed.Next(pipeline, report));
    if (first.is_last) return Print(Render(first, report));
    frame = std::move(first);
  }
  // With a count, the user wants the lines to stay.
  const std::unique_ptr<Screen> screen = options.count == 0 ? Screen::Open() : nullptr;
  if (screen) display.emplace(*screen, query.paths.front(), report);

  for (size_t shown = 0; options.count == 0 || shown < options.count; ++shown) {
    if (!frame) {
      PROFRT_RETURN_IF_ERROR(display ? display->Wait(feed) : Wait(feed));
      PROFRT_ASSIGN_OR_RETURN(next, feed.Next(pipeline, report));
      frame = std::move(next);
    }
    if (display) {
      display->Show(*std::move(frame));
    } else {
      PROFRT_RETURN_IF_ERROR(Print(Render(*frame, report) + "\n"));
      if (frame->is_last) break;
    }
    frame = std::nullopt;
  }
  return absl::OkStatus();
}

}  // namespace profrt::tools
