#include "tools/fleet/live_windows.h"

#include "absl/cleanup/cleanup.h"
#include "tools/base/status.h"

namespace profrt::tools {
namespace {

// If the server has restarted in another mode, what came before cannot be added.
void AddOrRestart(const Profile& window, Merger& sum) {
  if (sum.Add(window).ok()) return;
  sum.Take();
  sum.Add(window).IgnoreError();
}

}  // namespace

void LiveWindows::Add(const Profile& window, const WindowReader& /*reader*/) {
  metrics_.Add(window);
  for (Merger& sum : waiting_) AddOrRestart(window, sum);
  if (!is_slice_open_) {
    if (window.samples.empty() && !slices_.empty()) return;
    if (slices_.size() == kSlicesKept) slices_.pop_front();
    slices_.emplace_back();
    is_slice_open_ = true;
  }
  AddOrRestart(window, slices_.back());
}

void LiveWindows::Tick() {
  const std::lock_guard lock(mutex_);
  collector_.Tick();
  if (Clock::now() < slice_end_) return;
  collector_.Cut().IgnoreError();
  is_slice_open_ = false;
  slice_end_ = Clock::now() + kSlice;
}

void LiveWindows::Stop() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  stopping_.notify_all();
}

absl::StatusOr<Profile> LiveWindows::Next(std::chrono::nanoseconds duration) {
  std::unique_lock lock(mutex_);
  if (waiting_.size() == kMaxWaiting) {
    return absl::ResourceExhaustedError(
        absl::StrCat("already taking ", kMaxWaiting, " profiles, which is the limit"));
  }
  const Clock::time_point end = Clock::now() + duration;
  PROFRT_RETURN_IF_ERROR(collector_.Cut());
  const auto sum = waiting_.emplace(waiting_.end());
  const absl::Cleanup leave = [&] { waiting_.erase(sum); };
  if (stopping_.wait_until(lock, end, [this] { return is_stopping_; })) {
    return absl::UnavailableError("shutting down");
  }
  PROFRT_RETURN_IF_ERROR(collector_.Cut());
  return sum->Take();
}

absl::StatusOr<Profile> LiveWindows::Recent() {
  const std::lock_guard lock(mutex_);
  PROFRT_RETURN_IF_ERROR(collector_.Cut());
  Merger sum;
  for (const Merger& slice : slices_) AddOrRestart(slice.sum(), sum);
  return sum.Take();
}

std::string LiveWindows::MetricsText() {
  const std::lock_guard lock(mutex_);
  collector_.Cut().IgnoreError();  // The gauges tell of it.
  return metrics_.Text(collector_);
}

}  // namespace profrt::tools
