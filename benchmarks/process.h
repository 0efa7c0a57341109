// Runs the programs that are measured, and the ones that load them.

#ifndef PROFRT_BENCHMARKS_PROCESS_H_
#define PROFRT_BENCHMARKS_PROCESS_H_

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace profrt::benchmarks {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

struct Command {
  Words argv;
  // As for `env`: variables, and then perhaps a command that is to run `argv`. HOME and TMPDIR are
  // the working directory, and PATH is set too.
  Words environment = {};
  std::string input = "/dev/null";
};

struct Outcome {
  std::string output;  // Both streams.
  double elapsed_seconds;
  double cpu_seconds;  // With the descendants that were waited for.
  double peak_mib;
};

class Process {
 public:
  // A failure to start is reported by the next call.
  Process(const Command& command, const std::string& directory);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Ends the process if it still runs.
  ~Process();

  absl::Status AwaitOutput(const std::string& text);
  // False as soon as it has ended, and once it is no longer worth waiting for.
  bool StillRunsAfter(std::chrono::milliseconds time) const;
  // Stops it, without its children. False if it is perf, whose recording ends once its child stops.
  bool Suspend() const;
  void Resume() const;

  // Fails unless the exit status is 0 and neither the loader nor profrt has complained.
  absl::StatusOr<Outcome> Wait();
  absl::StatusOr<Outcome> Stop(int signo);

 private:
  // Of the process or, if that is perf, of what perf runs.
  pid_t ProgramId() const;
  bool EndsWithin(std::chrono::milliseconds limit) const;
  std::string Output() const;
  absl::Status Failure(const std::string& what) const;

  std::string name_;
  bool is_perf_;
  int output_file_;
  int start_error_;
  pid_t pid_ = 0;  // 0 unless there is a child to reap.
  int pid_file_ = -1;
  std::chrono::steady_clock::time_point start_;
};

absl::StatusOr<Outcome> Run(const Command& command, const std::string& directory);

// Looks on PATH and where Debian keeps servers. Gives "" if `name` is not installed.
std::string FindProgram(const std::string& name);

// From now on SIGINT and SIGTERM make waits fail, so that destructors clean up.
void CatchInterrupts();
bool Interrupted();

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_PROCESS_H_
