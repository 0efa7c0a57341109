// Hosts and ports as people write them.
#ifndef PROFRT_TOOLS_FLEET_ADDRESS_H_
#define PROFRT_TOOLS_FLEET_ADDRESS_H_

#include <string>

#include "absl/status/statusor.h"

namespace profrt::tools {

struct Address {
  // HOST:PORT or [HOST]:PORT. A port alone is one on loopback.
  static absl::StatusOr<Address> Parse(const std::string& text);
  std::string Text() const;

  std::string host;
  int port = 0;
};

// The host of HOST, HOST:PORT or [HOST]:PORT, in lower case and without brackets.
std::string HostOf(const std::string& authority);

// By its spelling alone: no name is looked up.
bool IsLoopback(const std::string& host);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_ADDRESS_H_
