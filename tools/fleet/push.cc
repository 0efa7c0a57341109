// `profrt push`. A window goes from the collector to the symbolizer, the backlog and the store.
//
// One thread owns all state and never waits, so that the file is watched whatever else is slow.
// Naming and sending each work on a copy, in a thread of their own.
#include <algorithm>
#include <future>
#include <optional>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "tools/cli/output.h"
#include "tools/fleet/backlog.h"
#include "tools/fleet/collector.h"
#include "tools/fleet/daemon.h"
#include "tools/fleet/ingest_client.h"
#include "tools/fleet/options.h"
#include "tools/fleet/push_state.h"
#include "tools/fleet/series.h"
#include "tools/profile/decode.h"
#include "tools/profile/encode.h"
#include "tools/profile/read.h"
#include "tools/profile/status.h"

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
  Pusher(const Query& query, const PushOptions& options, IngestClient& client, StateFolder& folder)
      : interval_(options.interval),
        client_(client),
        folder_(folder),
        pipeline_(query),
        sending_trouble_("keeping the windows and trying again",
                         client.shown_url() + " accepts windows again"),
        saving_trouble_("if push restarts now, it will send some samples twice",
                        folder.path() + " can be written again") {}

  absl::Status Restore(PushState state) {
    bookmark_ = std::move(state.bookmark);
    unnamed_ = std::move(state.unnamed);
    for (const std::string& bytes : state.backlog) {
      PROFRT_ASSIGN_OR_RETURN(sum, DecodePprof(bytes));
      backlog_.Add(sum);
    }
    if (state.upload.empty()) return absl::OkStatus();
    PROFRT_ASSIGN_OR_RETURN(sent, ParseProfile(state.upload));
    upload_ = Upload::Of(sent, std::move(state.upload));
    is_in_doubt_ = true;
    return absl::OkStatus();
  }

  void Add(const Profile& window, const WindowReader& reader) override {
    if (window.samples.empty()) return;
    unnamed_.push_back(EncodePprof(window));
    bookmark_ = reader.Bookmark();
    is_saved_ = false;
  }

  void Secure() override {
    if (is_saved_) return;
    const absl::Status status =
        folder_.Save({bookmark_, unnamed_, backlog_.Encode(), upload_ ? upload_->body : ""});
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
    if (upload_ || !backlog_.empty()) {
      StartSending();
    } else if (unnamed_.empty()) {
      is_due_ = false;
    }
  }

  const std::vector<uint64_t>& bookmark() const { return bookmark_; }
  bool is_done() const { return unnamed_.empty() && backlog_.empty() && !upload_; }
  bool has_failed() const { return failures_ > 0; }
  bool is_saved() const { return is_saved_; }
  const absl::Status& naming_status() const { return naming_status_; }

 private:
  absl::StatusOr<std::vector<Profile>> Name(const std::vector<std::string>& windows) {
    std::vector<Profile> named;
    for (const std::string& bytes : windows) {
      PROFRT_ASSIGN_OR_RETURN(window, DecodePprof(bytes));
      PROFRT_ASSIGN_OR_RETURN(view, pipeline_.Refine(std::move(window)));
      labels_.Apply(view.profile);
      named.push_back(std::move(view.profile));
    }
    return named;
  }

  void FinishNaming() {
    const absl::StatusOr<std::vector<Profile>> named = naming_.get();
    naming_status_ = named.status();
    if (!named.ok()) return;
    for (const Profile& window : *named) backlog_.Add(window);
    // A failure or two is no outage.
    if (failures_ >= kMaxDoublings) backlog_.Shrink();
    is_due_ |= backlog_.is_large();
    unnamed_.erase(unnamed_.begin(), unnamed_.begin() + naming_count_);
    is_saved_ = false;
  }

  void StartSending() {
    if (!upload_) {
      upload_ = backlog_.TakeUpload(limits_, absl::GetCurrentTimeNanos());
      is_saved_ = false;
    }
    Secure();
    sending_ = std::async(std::launch::async, &IngestClient::Send, &client_, *upload_);
  }

  void FinishSending() {
    const Reply reply = sending_.get();
    sending_trouble_.Update(reply.status);
    if (reply.kind == Kind::kStored) {
      ForgetFailures();
    } else {
      BackOff(reply.retry_after);
      // The same bytes under the same time are all that lets a store see a repeat for what it is.
      is_in_doubt_ |= reply.kind == Kind::kInDoubt;
      if (is_in_doubt_ && reply.kind != Kind::kTooLarge && reply.kind != Kind::kTooOld) return;
      TakeBack(reply.kind);
    }
    upload_.reset();
    is_in_doubt_ = false;
    is_saved_ = false;
    Secure();
  }

  // Returns a refused upload to the backlog, and learns the store's limits from it.
  void TakeBack(Kind refusal) {
    constexpr size_t kFewestSamples = 16;
    const Profile refused = ParseProfile(upload_->body).value();
    backlog_.Add(refused);
    if (refusal == Kind::kTooOld && !is_in_doubt_) {
      const std::chrono::nanoseconds age(absl::GetCurrentTimeNanos() - refused.time_ns);
      limits_.age = std::max<std::chrono::nanoseconds>(std::min(age, limits_.age) / 2, interval_);
    }
    if (refusal == Kind::kTooLarge && refused.samples.size() > kFewestSamples) {
      limits_.samples = refused.samples.size() / 2;
      ForgetFailures();
    }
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
  IngestClient& client_;
  StateFolder& folder_;
  Pipeline pipeline_;    // The naming thread's.
  SeriesLabels labels_;  // Likewise.
  Trouble sending_trouble_;
  Trouble saving_trouble_;

  std::vector<uint64_t> bookmark_;
  std::vector<std::string> unnamed_;
  Backlog backlog_;
  std::optional<Upload> upload_;
  bool is_in_doubt_ = false;
  bool is_saved_ = true;

  bool is_due_ = false;
  Backlog::Limits limits_;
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
  } while (!pusher.is_done() && !pusher.has_failed() && Clock::now() < deadline &&
           !AwaitStop(std::chrono::milliseconds(2)));
  pusher.Secure();
  return absl::OkStatus();
}

}  // namespace

absl::Status RunPush(const Query& query, const FleetOptions& fleet_options) {
  HoldStopSignals();
  const PushOptions& options = fleet_options.push;
  const std::string& path = query.paths.front();
  PROFRT_ASSIGN_OR_RETURN(name, SeriesName(path, options));
  PROFRT_ASSIGN_OR_RETURN(client, IngestClient::Create(options, name));
  PROFRT_RETURN_IF_ERROR(Collector::Check(path));
  PROFRT_ASSIGN_OR_RETURN(folder, StateFolder::Open(path, options.state_dir));

  Pusher pusher(query, options, *client, *folder);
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
