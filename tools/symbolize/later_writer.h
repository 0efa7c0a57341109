// Tells whether a perf map is that of a later process with the same pid, as after the restart of a
// container.
#ifndef PROFRT_TOOLS_SYMBOLIZE_LATER_WRITER_H_
#define PROFRT_TOOLS_SYMBOLIZE_LATER_WRITER_H_

#include <cstdint>
#include <optional>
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
  std::optional<Evidence> Find(const InputFile& map);

 private:
  struct End {
    int64_t time_ns;
    // Otherwise the run only took no sample after it: it was killed, or a daemon outlived it.
    bool is_recorded;
  };

  End ReadEnd() const;

  const ProfiledRun& run_;
  std::optional<End> end_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_LATER_WRITER_H_
