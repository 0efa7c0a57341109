// What to send next, and what each answer of the store means for it.
//
// Pyroscope takes two profiles of one series and one time for the same, and keeps one. So what it
// may have is only ever sent again under the same time, and with nothing added.
#ifndef PROFRT_TOOLS_FLEET_OUTBOX_H_
#define PROFRT_TOOLS_FLEET_OUTBOX_H_

#include <chrono>
#include <deque>

#include "absl/status/status.h"
#include "tools/fleet/backlog.h"
#include "tools/fleet/ingest_client.h"
#include "tools/fleet/push_state.h"

namespace profrt::tools {

// Not thread-safe.
class Outbox {
 public:
  explicit Outbox(std::chrono::nanoseconds interval) : interval_(interval) {}

  absl::Status Restore(const PushState& state);
  void SaveTo(PushState& state) const;

  void Add(const Profile& window) { backlog_.Add(window); }
  void Shrink() { backlog_.Shrink(); }
  bool is_large() const { return backlog_.is_large(); }
  bool empty() const { return requests_.empty() && backlog_.empty() && turned_away_.empty(); }
  // Whether the store has refused a series that it has not taken since.
  bool is_limited() const { return is_limited_; }

  // Whether there is something to send now.
  bool HasNext() const;
  // There must be one. Settle() follows.
  const Upload& Next();
  // Returns whether the next request may follow at once.
  bool Settle(Reply::Kind answer);

 private:
  using Clock = std::chrono::steady_clock;

  // A series limit may be brief, and splitting costs a request for each series.
  static constexpr int kTriesBeforeSplitting = 5;

  struct Request {
    Upload upload;
    bool is_in_doubt = false;
    int tries = 0;
  };

  bool SettleSeriesLimit();
  bool TakeBack(Reply::Kind refusal);

  const std::chrono::nanoseconds interval_;
  std::deque<Request> requests_;
  Backlog backlog_;
  Backlog::Limits limits_;
  // Series that the store has no room for wait apart, so that they do not hold up the others.
  Backlog turned_away_;
  Clock::time_point offer_again_at_;
  bool is_limited_ = false;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_OUTBOX_H_
