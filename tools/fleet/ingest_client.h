// Pyroscope's ingest API: POST /ingest.
#ifndef PROFRT_TOOLS_FLEET_INGEST_CLIENT_H_
#define PROFRT_TOOLS_FLEET_INGEST_CLIENT_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/fleet/backlog.h"
#include "tools/fleet/options.h"

namespace profrt::tools {

struct Reply {
  enum class Kind {
    kStored,
    kInDoubt,      // It was sent, and no answer says what became of it.
    kSeriesLimit,  // The store has kept some of its series, or none, and refused another.
    kNotStored,
    kTooLarge,
    kTooOld,
  };

  Kind kind = Kind::kNotStored;
  absl::Status status;  // Holds no secret.
  std::chrono::seconds retry_after = {};
};

// One request at a time.
class IngestClient {
 public:
  // Checks the URL and the credentials' form. Sends nothing.
  static absl::StatusOr<std::unique_ptr<IngestClient>> Create(const PushOptions& options,
                                                              const std::string& series_name);

  Reply Send(const Upload& upload);
  // From any thread: makes Send() return soon, now and from now on.
  void Cancel() { is_cancelled_ = true; }

  // Without its query, which may be secret.
  const std::string& shown_url() const { return shown_url_; }

 private:
  struct Credentials {
    std::string user;
    std::string token;
    std::string tenant;
  };

  explicit IngestClient(PushOptions options);
  absl::Status SetUrl(const std::string& series_name);
  absl::StatusOr<Credentials> ReadCredentials() const;

  PushOptions options_;
  std::unique_ptr<void, void (*)(void*)> curl_;
  std::string url_;
  std::string shown_url_;
  bool is_local_ = false;
  bool is_encrypted_ = false;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_INGEST_CLIENT_H_
