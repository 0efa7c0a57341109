// What the command line says to `profrt serve` and `profrt push`.
#ifndef PROFRT_TOOLS_FLEET_OPTIONS_H_
#define PROFRT_TOOLS_FLEET_OPTIONS_H_

#include <chrono>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tools/query/pipeline.h"

namespace profrt::tools {

struct PushOptions {
  std::string url;
  std::string service;              // Otherwise from the file's name.
  std::vector<std::string> labels;  // key=value
  std::chrono::nanoseconds interval = std::chrono::seconds(10);
  std::chrono::nanoseconds timeout = std::chrono::seconds(30);
  std::string token_file;
  std::string tenant_file;
  std::string ca_file;
  std::string state_dir;
  bool allow_plain_token = false;
  bool once = false;
};

struct FleetOptions {
  char** argv = nullptr;  // The whole command line.
  std::string listen = "127.0.0.1:6060";
  PushOptions push;
};

// Both run until a signal stops them. In `profrt` itself they only execute `profrt-fleet`, so that
// no other command pays for loading libcurl and TLS.
absl::Status RunServe(const Query& query, const FleetOptions& options);
absl::Status RunPush(const Query& query, const FleetOptions& options);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_OPTIONS_H_
