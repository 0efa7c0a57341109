// `profrt push`. A window goes from the collector to the symbolizer, the outbox and the store.
//
// One thread owns all state and never waits, so that the file is watched whatever else is slow.
// Naming and sending each work on a copy, in a thread of their own.
#include <algorithm>
#include <future>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "tools/base/output.h"
#include "tools/base/status.h"
#include "tools/fleet/collector.h"
#include "tools/fleet/daemon.h"
#include "tools/fleet/ingest_client.h"
#include "tools/fleet/options.h"
#include "tools/fleet/outbox.h"
#include "tools/fleet/push_state.h"
#include "tools/fleet/series.h"
#include "tools/profile/decode.h"
#include "tools/profile/encode.h"

namespace profrt::tools {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Reply::Kind;

constexpr std::chrono::seconds kMaxFarewell{5};
constexpr std::chrono::minutes kMaxRetryAfter{5};
constexpr int kMaxDoublings = 5;  // Of the wait between tries.

template <typename T>
bool IsReady(const std::future<T>& job) {
  return job.valid() && job.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

class Pusher : public Collector::Sink {
 public:
  Pusher(const Query& query, const PushOptions& options, const Series& series, IngestClient& client,
         StateFolder& folder)
      : interval_(options.interval),
        has_span_(!query.span.empty()),
        client_(client),
        folder_(folder),
        pipeline_(query),
        labels_(series),
        sending_trouble_("keeping the windows and trying again",
                         client.shown_url() + " accepts windows again"),
        limit_trouble_("keeping the series that it refuses and trying again",
                       client.shown_url() + " accepts all series again"),
        saving_trouble_("if push restarts now, it will send some samples twice",
                        folder.path() + " can be written again"),
        outbox_(options.interval) {}

  absl::Status Restore(PushState state) {
    bookmark_ = std::move(state.bookmark);
    unnamed_ = std::move(state.unnamed);
    return outbox_.Restore(state);
  }

  void Add(const Profile& window, const WindowReader& reader) override {
    if (window.samples.empty()) return;
    unnamed_.push_back(EncodePprof(window));
    bookmark_ = reader.SaveBookmark();
    is_saved_ = false;
  }

  bool WantsTimes() const override { return has_span_; }

  void Secure() override {
    if (is_saved_) return;
    PushState state = {bookmark_, unnamed_, {}, {}};
    outbox_.SaveTo(state);
    const absl::Status status = folder_.Save(state);
    saving_trouble_.Update(status);
    is_saved_ = status.ok();
  }

  // Asks for all that has been added to be sent.
  void Flush() { is_due_ = true; }
  void ForgetFailures() {
    failures_ = 0;
    retry_at_ = {};
  }

  // Starts what can be started and takes what is finished.
  void Advance() {
    if (IsReady(naming_)) FinishNaming();
    if (!naming_.valid() && !unnamed_.empty()) {
      naming_ = std::async(std::launch::async, &Pusher::Name, this, unnamed_);
      naming_count_ = std::ssize(unnamed_);
    }
    if (IsReady(sending_)) FinishSending();
    if (!is_due_ || sending_.valid() || Clock::now() < retry_at_) return;
    if (outbox_.HasNext()) {
      StartSending();
    } else if (unnamed_.empty()) {
      is_due_ = false;
    }
  }

  const std::string& bookmark() const { return bookmark_; }
  bool is_done() const { return unnamed_.empty() && outbox_.empty(); }
  bool can_go_on() const { return failures_ == 0 && (!unnamed_.empty() || outbox_.HasNext()); }
  bool is_saved() const { return is_saved_; }
  const absl::Status& naming_status() const { return naming_status_; }

 private:
  absl::StatusOr<std::vector<Profile>> Name(const std::vector<std::string>& windows) {
    std::vector<Profile> named;
    for (const std::string& bytes : windows) {
      PROFRT_ASSIGN_OR_RETURN(window, DecodePprof(bytes));
      PROFRT_ASSIGN_OR_RETURN(view, pipeline_.Refine(std::move(window)));
      view.profile.DropTimeline();
      labels_.Apply(view.profile);
      named.push_back(std::move(view.profile));
    }
    return named;
  }

  void FinishNaming() {
    const absl::StatusOr<std::vector<Profile>> named = naming_.get();
    naming_status_ = named.status();
    if (!named.ok()) return;
    for (const Profile& window : *named) outbox_.Add(window);
    // A failure or two is no outage.
    if (failures_ >= kMaxDoublings) outbox_.Shrink();
    is_due_ |= outbox_.is_large();
    unnamed_.erase(unnamed_.begin(), unnamed_.begin() + naming_count_);
    is_saved_ = false;
  }

  void StartSending() {
    const Upload& upload = outbox_.Next();
    is_saved_ = false;
    Secure();
    sending_ = std::async(std::launch::async, &IngestClient::Send, &client_, upload);
  }

  void FinishSending() {
    const Reply reply = sending_.get();
    if (outbox_.Settle(reply.kind)) {
      ForgetFailures();
    } else {
      BackOff(reply.retry_after);
    }
    const bool is_limit = reply.kind == Kind::kSeriesLimit;
    (is_limit ? limit_trouble_ : sending_trouble_).Update(reply.status);
    if (!outbox_.is_limited()) limit_trouble_.Update(absl::OkStatus());
    is_saved_ = false;
    Secure();
  }

  // At random, so that a fleet does not come back all at once.
  void BackOff(std::chrono::seconds asked) {
    const double share = std::uniform_real_distribution(0.5, 1.0)(random_);
    const auto wait = std::chrono::duration_cast<Clock::duration>(
        interval_ / 10 * (1 << std::min(failures_++, kMaxDoublings)) * share);
    retry_at_ = Clock::now() + std::max<Clock::duration>(
                                   wait, std::min<std::chrono::seconds>(asked, kMaxRetryAfter));
  }

  const std::chrono::nanoseconds interval_;
  const bool has_span_;
  IngestClient& client_;
  StateFolder& folder_;
  Pipeline pipeline_;    // The naming thread's.
  SeriesLabels labels_;  // Likewise.
  Trouble sending_trouble_;
  Trouble limit_trouble_;
  Trouble saving_trouble_;

  std::string bookmark_;
  std::vector<std::string> unnamed_;
  Outbox outbox_;
  bool is_saved_ = true;

  bool is_due_ = false;
  int failures_ = 0;
  Clock::time_point retry_at_;
  std::minstd_rand random_{std::random_device()()};
  absl::Status naming_status_;

  // Last, since destroying them waits for threads that use the rest.
  ptrdiff_t naming_count_ = 0;
  std::future<absl::StatusOr<std::vector<Profile>>> naming_;
  std::future<Reply> sending_;
};

absl::Status PushUntilStopped(std::chrono::nanoseconds interval, Collector& collector,
                              Pusher& pusher) {
  Clock::time_point cut_at = Clock::now();
  do {
    collector.Tick();
    if (const Clock::time_point now = Clock::now(); now >= cut_at) {
      collector.Cut().IgnoreError();  // The collector tells of it.
      pusher.Flush();
      cut_at += (now - cut_at) / interval * interval + interval;
    }
    pusher.Advance();
    PROFRT_RETURN_IF_ERROR(pusher.naming_status());
  } while (!AwaitStop(Collector::kTickInterval));
  return absl::OkStatus();
}

// Sends the rest, up to the first failure, a signal or `deadline`.
absl::Status Finish(Clock::time_point deadline, Pusher& pusher) {
  pusher.Secure();
  pusher.ForgetFailures();
  do {
    pusher.Flush();
    pusher.Advance();
    PROFRT_RETURN_IF_ERROR(pusher.naming_status());
  } while (pusher.can_go_on() && Clock::now() < deadline &&
           !AwaitStop(std::chrono::milliseconds(2)));
  pusher.Secure();
  return absl::OkStatus();
}

}  // namespace

absl::Status RunPush(const Query& query, const FleetOptions& fleet_options) {
  HoldStopSignals();
  const PushOptions& options = fleet_options.push;
  const std::string& path = query.paths.front();
  PROFRT_ASSIGN_OR_RETURN(series, Series::Of(path, options));
  const std::string name = series.Name();
  PROFRT_ASSIGN_OR_RETURN(client, IngestClient::Create(options, name));
  PROFRT_RETURN_IF_ERROR(Collector::Check(path));
  PROFRT_ASSIGN_OR_RETURN(folder, StateFolder::Open(path, options.state_dir));

  Pusher pusher(query, options, series, *client, *folder);
  const absl::Cleanup cancel = [&] { client->Cancel(); };
  absl::StatusOr<PushState> state = folder->Load();
  if (const absl::Status status = state.ok() ? pusher.Restore(*std::move(state)) : state.status();
      !status.ok()) {
    return absl::DataLossError(absl::StrCat(folder->path(), "/state: ", status.message(),
                                            "; remove it to send the whole run again"));
  }
  Collector collector(path, pusher.bookmark(), pusher);
  if (!options.once) {
    Say(absl::StrCat("pushing ", path, " to ", client->shown_url(), " as ", name));
    PROFRT_RETURN_IF_ERROR(PushUntilStopped(options.interval, collector, pusher));
  }
  // A restart in another mode takes a window of its own.
  absl::Status read = collector.Cut();
  if (read.ok() && !collector.is_at_path()) read = collector.Cut();
  PROFRT_RETURN_IF_ERROR(
      Finish(options.once ? Clock::time_point::max() : Clock::now() + kMaxFarewell, pusher));
  if (pusher.is_done()) return options.once ? read : absl::OkStatus();
  if (!pusher.is_saved()) return absl::DataLossError("some windows were neither sent nor saved");
  const std::string kept =
      "windows that were not sent wait in " + folder->path() + " for the next push";
  if (options.once) return absl::UnavailableError(kept);
  Say(kept);
  return absl::OkStatus();
}

}  // namespace profrt::tools
