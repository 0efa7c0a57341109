// Gives the addresses in a profile their functions, files and lines.
#ifndef PROFRT_TOOLS_SYMBOLIZE_SYMBOLIZER_H_
#define PROFRT_TOOLS_SYMBOLIZE_SYMBOLIZER_H_

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

struct Frame;
class Module;
class Search;

struct SymbolizerOptions {
  std::string sysroot;                  // Stands for the / of the profiled processes.
  std::vector<std::string> debug_dirs;  // Searched before /usr/lib/debug.
  bool full_names = false;              // With parameters and template arguments.
  // Called a few times a second while it takes long, and then once with `done` equal to `total`.
  std::function<void(size_t done, size_t total)> progress;
};

// Keeps recently used binaries open, so one serves many windows cheaply. Not thread-safe.
class Symbolizer {
 public:
  explicit Symbolizer(SymbolizerOptions options = {});
  ~Symbolizer();

  // Afterwards every location that a sample uses has at least one line, if only `module+0xSTART`.
  // Names that the profile came with are kept. `path` is the file that it was read from, whose
  // owner and writers are trusted. Returns a line for each thing that a reader should know, such as
  // that a binary has gone; those on the binaries with most code sampled come first.
  std::vector<std::string> Symbolize(Profile& profile, const std::string& path);

 private:
  using Clock = std::chrono::steady_clock;
  struct Cached {
    std::shared_ptr<Module> module;
    Clock::time_point opened;
    Clock::time_point used;
  };
  struct Job;

  std::vector<Job> Plan(const Profile& profile);
  void Run(const Profile& profile, const std::shared_ptr<const Search>& search,
           std::vector<Job>& jobs) const;
  void Remember(const std::vector<Job>& jobs);
  static void HideCancellation(Profile& profile, const std::vector<Job>& jobs,
                               absl::FunctionRef<Line(const Frame&)> add_function);

  SymbolizerOptions options_;
  std::map<std::string, Cached> modules_;  // By build id and path.
};

// ReadProfile, then Symbolize. See Profile::FunctionNames, LabelText, LabelNumber and header.
absl::StatusOr<Profile> ReadSymbolized(const std::string& path, SymbolizerOptions options = {});

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_SYMBOLIZER_H_
