// The part that `serve` and `push` share: cuts a path into windows, and keeps its file from
// filling.
#ifndef PROFRT_TOOLS_FLEET_COLLECTOR_H_
#define PROFRT_TOOLS_FLEET_COLLECTOR_H_

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "tools/fleet/daemon.h"
#include "tools/fleet/recycler.h"
#include "tools/profile/window.h"

namespace profrt::tools {

// Not thread-safe.
class Collector {
 public:
  class Sink {
   public:
    virtual ~Sink() = default;
    // Gets every window, in order. `reader` stands at its end.
    virtual void Add(const Profile& window, const WindowReader& reader) = 0;
    virtual bool WantsTimes() const { return false; }
    // The file is about to forget some of what Add() has had.
    virtual void Secure() {}
  };

  static constexpr std::chrono::milliseconds kTickInterval{25};

  // Fails for a path that waiting will not mend. A server that has not started yet is no error.
  static absl::Status Check(const std::string& path);

  // The first window begins at `bookmark`, or without one at the start of the run.
  Collector(const std::string& path, std::string bookmark, Sink& sink);

  // To be called every kTickInterval. Troubles go to the log.
  void Tick();
  // Ends the window and gives it to the sink.
  absl::Status Cut();

  FileUse Use();
  bool is_at_path() const { return reader_ && reader_->file().IsAt(path_); }
  bool can_recycle() const { return recycler_ != nullptr; }

 private:
  absl::Status Open();
  void WatchPath();
  void Recycle();

  std::string path_;
  std::string bookmark_;
  Sink& sink_;
  std::optional<WindowReader> reader_;
  std::unique_ptr<Recycler> recycler_;
  std::pair<ino_t, uint64_t> recycled_file_;  // Its inode and its run.
  Recycler::Clock::time_point recycle_after_;
  int ticks_away_ = 0;
  Trouble absence_;
  Trouble reading_;
  Trouble writing_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_COLLECTOR_H_
