// The /tmp/perf-PID.map files in which JIT compilers list the code that they made.
#ifndef PROFRT_TOOLS_SYMBOLIZE_PERF_MAPS_H_
#define PROFRT_TOOLS_SYMBOLIZE_PERF_MAPS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/input_file.h"
#include "tools/symbolize/later_writer.h"
#include "tools/symbolize/search.h"

namespace profrt::tools {

inline constexpr char kPerfMapFolder[] = "/tmp";

std::string PerfMapName(int64_t pid);
// Nothing if `name` is not that of a map.
std::optional<int64_t> PidOfPerfMap(const std::string& name);

// Those of one run: the copies that `record` kept, else the ones written since the run began.
class PerfMaps {
 public:
  using Visit = std::function<void(uint64_t start, uint64_t size, std::string_view name)>;

  explicit PerfMaps(const Search& search);

  // The pids that have one, which may not all be of the run.
  std::set<int64_t> Pids();
  // Null if `pid` has none, or only another user's or a later process's. Good until the next call.
  const InputFile* Open(int64_t pid);
  // Visits each line of the form `START SIZE name`, in order.
  void Read(int64_t pid, const Visit& visit);

  // Why the map of `pid` was not opened, or is in doubt, if a reader should know.
  std::optional<std::string> Notice(int64_t pid) const;

 private:
  std::unique_ptr<InputFile> OpenAndCheck(int64_t pid);

  const Search& search_;
  std::string folder_;
  std::string kept_;
  LaterWriter later_writer_;
  std::map<int64_t, std::string> notices_;
  std::map<int64_t, std::unique_ptr<InputFile>> open_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_PERF_MAPS_H_
