// Runs a Keeper beside the recorded command.
#ifndef PROFRT_TOOLS_CLI_KEEPING_H_
#define PROFRT_TOOLS_CLI_KEEPING_H_

#include <cstdint>
#include <future>
#include <optional>
#include <string>

#include "tools/profile/profile.h"
#include "tools/symbolize/keeper.h"

namespace profrt::tools {

class Keeping {
 public:
  // Before the command starts. With a limit of 0 it does nothing.
  Keeping(const std::string& profile_path, uint64_t cache_limit);
  ~Keeping() { Stop(); }

  // Starts a thread, so call it after the fork and with signals blocked.
  void Start();
  // Keeps the rest, and says what could not be kept.
  void Finish(Profile profile);
  void Stop();

 private:
  std::optional<Keeper> keeper_;
  std::promise<void> stop_;
  std::future<void> thread_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_CLI_KEEPING_H_
