// One reader of the file, shared by all requests.
#ifndef PROFRT_TOOLS_FLEET_LIVE_WINDOWS_H_
#define PROFRT_TOOLS_FLEET_LIVE_WINDOWS_H_

#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "tools/fleet/collector.h"
#include "tools/fleet/metrics.h"
#include "tools/profile/merge.h"

namespace profrt::tools {

// Thread-safe.
class LiveWindows : private Collector::Sink {
 public:
  static constexpr size_t kMaxWaiting = 16;

  explicit LiveWindows(const std::string& path) : collector_(path, {}, *this) {}

  // To be called every Collector::kTickInterval.
  void Tick();
  // Makes Next() fail, now and from now on.
  void Stop();

  // Waits for `duration` and returns what was sampled meanwhile. kResourceExhausted if
  // kMaxWaiting others are waiting.
  absl::StatusOr<Profile> Next(std::chrono::nanoseconds duration);
  // About the last minute in which anything ran. At first, the run so far.
  absl::StatusOr<Profile> Recent();
  std::string MetricsText();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kSlice{10};
  static constexpr size_t kSlicesKept = 7;

  void Add(const Profile& window, const WindowReader& reader) override;
  bool WantsTimes() const override { return true; }

  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  Collector collector_;
  Metrics metrics_;
  std::list<Merger> waiting_;
  std::deque<Merger> slices_;
  Clock::time_point slice_end_;
  bool is_slice_open_ = false;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_LIVE_WINDOWS_H_
