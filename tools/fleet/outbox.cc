#include "tools/fleet/outbox.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "tools/base/status.h"
#include "tools/fleet/series.h"
#include "tools/profile/decode.h"
#include "tools/profile/encode.h"
#include "tools/profile/read.h"

namespace profrt::tools {

using Kind = Reply::Kind;

absl::Status Outbox::Restore(const PushState& state) {
  for (const std::string& bytes : state.backlog) {
    PROFRT_ASSIGN_OR_RETURN(sum, DecodePprof(bytes));
    backlog_.Add(sum);
  }
  for (const std::string& body : state.uploads) {
    PROFRT_ASSIGN_OR_RETURN(sent, ParseProfile(body));
    requests_.push_back({Upload::Of(sent, body), true, kTriesBeforeSplitting});
  }
  return absl::OkStatus();
}

void Outbox::SaveTo(PushState& state) const {
  state.backlog = backlog_.Encode();
  for (std::string& sum : turned_away_.Encode()) state.backlog.push_back(std::move(sum));
  for (const Request& request : requests_) state.uploads.push_back(request.upload.body);
}

bool Outbox::HasNext() const {
  return !requests_.empty() || !backlog_.empty() ||
         (!turned_away_.empty() && Clock::now() >= offer_again_at_);
}

const Upload& Outbox::Next() {
  if (requests_.empty()) {
    Backlog& from = backlog_.empty() ? turned_away_ : backlog_;
    requests_.push_back({from.TakeUpload(limits_, absl::GetCurrentTimeNanos())});
  }
  return requests_.front().upload;
}

bool Outbox::Settle(Kind answer) {
  Request& request = requests_.front();
  if (answer == Kind::kStored) {
    requests_.pop_front();
    if (requests_.empty() && turned_away_.empty()) is_limited_ = false;
    return true;
  }
  request.is_in_doubt |= answer == Kind::kInDoubt || answer == Kind::kSeriesLimit;
  if (answer == Kind::kSeriesLimit) return SettleSeriesLimit();
  if (request.is_in_doubt && answer != Kind::kTooLarge && answer != Kind::kTooOld) return false;
  return TakeBack(answer);
}

// The answer does not say which series were kept. Sent one by one, each gets a plain yes or no.
bool Outbox::SettleSeriesLimit() {
  is_limited_ = true;
  if (++requests_.front().tries < kTriesBeforeSplitting && turned_away_.empty()) return false;
  std::vector<Profile> parts = SplitBySeries(ParseProfile(requests_.front().upload.body).value());
  requests_.pop_front();
  if (parts.size() == 1) {
    // It may be merged with another series, which the store has under this very time.
    Profile& refused = parts.front();
    refused.duration_ns /= 2;
    refused.time_ns += refused.duration_ns;
    turned_away_.Add(refused);
    turned_away_.Shrink();
    offer_again_at_ = Clock::now() + interval_;
    return true;
  }
  for (const Profile& part : parts) {
    requests_.push_front({Upload::Of(part, ExportPprof(part)), true, kTriesBeforeSplitting});
  }
  return true;
}

// Returns a refused request to the backlog, and learns the store's limits from it.
bool Outbox::TakeBack(Kind refusal) {
  constexpr size_t kFewestSamples = 16;
  const Request request = std::move(requests_.front());
  requests_.pop_front();
  const Profile refused = ParseProfile(request.upload.body).value();
  backlog_.Add(refused);
  if (refusal == Kind::kTooOld && !request.is_in_doubt) {
    const std::chrono::nanoseconds age(absl::GetCurrentTimeNanos() - refused.time_ns);
    limits_.age = std::max<std::chrono::nanoseconds>(std::min(age, limits_.age) / 2, interval_);
  }
  if (refusal != Kind::kTooLarge || refused.samples.size() <= kFewestSamples) return false;
  limits_.samples = refused.samples.size() / 2;
  return true;
}

}  // namespace profrt::tools
