// What a command needs that runs for weeks.
#ifndef PROFRT_TOOLS_FLEET_DAEMON_H_
#define PROFRT_TOOLS_FLEET_DAEMON_H_

#include <chrono>
#include <string>

#include "absl/status/status.h"

namespace profrt::tools {

// Call it before there are threads. Signals that ask us to stop then wait for AwaitStop().
void HoldStopSignals();

// Sleeps for `duration`, or until such a signal comes, and returns whether one did.
bool AwaitStop(std::chrono::milliseconds duration);

// Says when a trouble begins, changes and ends, so that one which lasts does not flood the log.
class Trouble {
 public:
  // `effect` follows an error's message. `recovery` is said at the end.
  Trouble(std::string effect, std::string recovery)
      : effect_(std::move(effect)), recovery_(std::move(recovery)) {}

  void Update(const absl::Status& status);

 private:
  std::string effect_;
  std::string recovery_;
  std::string said_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_DAEMON_H_
