#include "tools/cli/keeping.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <system_error>

#include "tools/base/output.h"

namespace profrt::tools {
namespace {

using std::chrono::nanoseconds;

nanoseconds ThreadCpuTime() {
  timespec now = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return nanoseconds(Nanoseconds(now));
}

// Looks often, since a test may be built, run and deleted in a moment, but not so often as to take
// CPU time from the command.
void PollUntil(const std::future<void>& stop, Keeper& keeper) {
  constexpr nanoseconds kInterval = std::chrono::milliseconds(10);
  constexpr nanoseconds kLongestPause = std::chrono::seconds(1);
  constexpr int kTimePerCpuTime = 50;
  constexpr nanoseconds kAllowance = std::chrono::milliseconds(250);
  const auto start = std::chrono::steady_clock::now();
  for (auto next = start + kInterval; stop.wait_until(next) == std::future_status::timeout;) {
    keeper.Poll();
    const auto now = std::chrono::steady_clock::now();
    next = std::clamp(start + (ThreadCpuTime() - kAllowance) * kTimePerCpuTime, now + kInterval,
                      now + kLongestPause);
  }
}

}  // namespace

Keeping::Keeping(const std::string& profile_path, uint64_t cache_limit) {
  if (cache_limit != 0) keeper_.emplace(profile_path, cache_limit);
}

void Keeping::Start() {
  if (!keeper_) return;
  try {
    thread_ = std::async(std::launch::async, PollUntil, stop_.get_future(), std::ref(*keeper_));
  } catch (const std::system_error&) {
    // At the limit of processes, Finish still keeps what is there at the end.
  }
}

void Keeping::Stop() {
  if (!thread_.valid()) return;
  stop_.set_value();
  thread_ = {};  // Waits for it.
}

void Keeping::Finish(Profile profile) {
  Stop();
  if (!keeper_) return;
  for (const std::string& line : keeper_->Finish(std::move(profile))) Say(line);
}

}  // namespace profrt::tools
