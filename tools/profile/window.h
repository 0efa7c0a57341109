// Consecutive windows of a live profrt file.
#ifndef PROFRT_TOOLS_PROFILE_WINDOW_H_
#define PROFRT_TOOLS_PROFILE_WINDOW_H_

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/base/input_file.h"
#include "tools/profile/merge.h"
#include "tools/profile/profile.h"
#include "tools/profile/run_progress.h"

namespace profrt::tools {

// Follows a path across generations and restarts of the server. Every sample lands in exactly one
// window. While the path is gone or holds something else, the last good file is followed. It never
// writes, so any number may follow one file. Not thread-safe.
class WindowReader {
 public:
  enum class From { kNow, kStartOfRun };  // Where the first window begins.

  static constexpr std::chrono::milliseconds kPollInterval{50};

  static absl::StatusOr<WindowReader> Open(const std::string& path, From from = From::kNow);

  // Goes on from SaveBookmark(), in PATH.old if the server has restarted since. With an empty one,
  // or one whose run is gone, it is Open() from the start of the run.
  static absl::StatusOr<WindowReader> Resume(const std::string& path, std::string_view bookmark);

  // From now on, windows have no timeline.
  void LeaveOutTimes() { wants_times_ = false; }

  // Saves what a new generation or run is about to put out of reach, and costs a few system calls
  // otherwise. Time missed by calling it too seldom shows as [collected].
  absl::Status Poll();

  // Ends the window and begins the next. A file that broke is an error once all that was read
  // from it has been returned.
  absl::StatusOr<Profile> Take();

  // Where the next window begins. Only for right after a Take().
  std::string SaveBookmark() const;

  // What is being read, which may no longer be at the path.
  InputFile& file() const { return *run_.file; }
  uint64_t run_token() const { return run_.header.run_token; }

 private:
  struct Run {
    static absl::StatusOr<Run> Open(const std::string& path);

    std::unique_ptr<InputFile> file;
    format::Header header = {};
    uint64_t generation = 0;
    RunProgress progress;
  };

  WindowReader(std::string path, Run run) : path_(std::move(path)), run_(std::move(run)) {}

  bool MakeWayForOtherMode();
  absl::Status ReadNews();
  absl::Status FollowRestart();

  std::string path_;
  Run run_;
  Merger window_;
  bool wants_times_ = true;
  int64_t window_start_ns_ = 0;  // CLOCK_REALTIME.
};

// Waits for `duration`, polling each of `readers` meanwhile.
absl::Status PollFor(std::chrono::nanoseconds duration, std::span<WindowReader> readers);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_WINDOW_H_
