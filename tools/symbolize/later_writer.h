// Tells whether a perf map is that of a later process with the same pid, as after the restart of a
// container. A profile does not say when its run ended, so this weighs what the files show.
#ifndef PROFRT_TOOLS_SYMBOLIZE_LATER_WRITER_H_
#define PROFRT_TOOLS_SYMBOLIZE_LATER_WRITER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "tools/base/input_file.h"
#include "tools/symbolize/profiled_run.h"

namespace profrt::tools {

class LaterWriter {
 public:
  struct Evidence {
    bool is_proof;
    std::string text;
  };

  explicit LaterWriter(const ProfiledRun& run) : run_(run) {}

  // Nothing if the run goes on, or nothing speaks against `map`.
  std::optional<Evidence> Find(int64_t pid, const InputFile& map);

 private:
  struct LaterRun {
    std::string path;
    std::set<int64_t> pids;  // That ran generated code.
  };

  // The profiles in the same folder whose runs began after `time_ns`, by that time. Read once.
  const std::map<int64_t, LaterRun>& RunsAfter(int64_t time_ns);

  const ProfiledRun& run_;
  std::optional<std::map<int64_t, LaterRun>> later_runs_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_LATER_WRITER_H_
