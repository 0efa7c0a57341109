// `serve` and `push` as `profrt` has them: see options.h.
#include <unistd.h>

#include <filesystem>

#include "tools/base/status.h"
#include "tools/fleet/options.h"

namespace profrt::tools {
namespace {

absl::Status HandOver(char** argv) {
  std::error_code error;
  const std::filesystem::path bin =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  // In Bazel's output tree it is beside us.
  std::filesystem::path program = bin / "profrt-fleet";
  if (!std::filesystem::exists(program, error)) {
    program = bin.parent_path() / "libexec/profrt/profrt-fleet";
  }
  execv(program.c_str(), argv);
  return SystemError("cannot run " + program.string());
}

}  // namespace

absl::Status RunServe(const Query&, const FleetOptions& options) { return HandOver(options.argv); }
absl::Status RunPush(const Query&, const FleetOptions& options) { return HandOver(options.argv); }

}  // namespace profrt::tools
