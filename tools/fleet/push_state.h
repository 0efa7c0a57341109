// What `push` keeps on disk, so that a kill neither loses samples nor sends them twice.
#ifndef PROFRT_TOOLS_FLEET_PUSH_STATE_H_
#define PROFRT_TOOLS_FLEET_PUSH_STATE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/base/input_file.h"

namespace profrt::tools {

// Every sample up to the bookmark is either in the store or in exactly one of the other parts.
struct PushState {
  std::string bookmark;              // From WindowReader::SaveBookmark().
  std::vector<std::string> unnamed;  // Windows as they were read, in pprof.
  std::vector<std::string> backlog;
  std::vector<std::string> uploads;  // Requests' bodies, which the store may or may not have.
};

// A private folder that one `push` at a time may use.
class StateFolder {
 public:
  // Uses `given`; without one, FILE.push, or if that cannot be made, one under ~/.local/state.
  static absl::StatusOr<std::unique_ptr<StateFolder>> Open(const std::string& profile_path,
                                                           const std::string& given);

  explicit StateFolder(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  // Empty if nothing was saved yet.
  absl::StatusOr<PushState> Load() const;
  // All or nothing.
  absl::Status Save(const PushState& state);

 private:
  absl::Status Claim();

  std::string path_;
  std::unique_ptr<InputFile> folder_;  // Open, so that nobody can put another in its place.
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_PUSH_STATE_H_
