#include "benchmarks/process.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "benchmarks/files.h"

namespace profrt::benchmarks {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::chrono::seconds kPatience(120);

std::atomic<bool> interrupted;

std::string SearchPath() {
  const char* path = std::getenv("PATH");
  return absl::StrCat(path == nullptr ? "/usr/bin" : path, ":/usr/sbin");
}

std::vector<char*> Pointers(const Words& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Command& command, const std::string& directory)
    : name_(command.argv[0]), output_file_(memfd_create("output", MFD_CLOEXEC)) {
  fcntl(output_file_, F_SETFL, O_APPEND);
  const auto wrapper = std::ranges::find_if_not(
      command.environment, [](const std::string& word) { return absl::StrContains(word, "="); });
  const Words environment =
      Words(command.environment.begin(), wrapper) +
      Words{"HOME=" + directory, "TMPDIR=" + directory, "PATH=" + SearchPath()};
  const Words argv = Words(wrapper, command.environment.end()) + command.argv;
  is_perf_ = argv[0] == "perf";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, command.input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output_file_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output_file_, STDERR_FILENO);
  start_ = steady_clock::now();
  start_error_ = posix_spawnp(&pid_, argv[0].c_str(), &actions, nullptr, Pointers(argv).data(),
                              Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (start_error_ == 0) pid_file_ = syscall(SYS_pidfd_open, pid_, 0);
}

Process::~Process() {
  if (pid_ != 0) {
    kill(pid_, SIGTERM);
    if (!EndsWithin(milliseconds(10'000))) kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(pid_file_);
  close(output_file_);
}

absl::Status Process::AwaitOutput(const std::string& text) {
  if (start_error_ != 0) return Failure(std::strerror(start_error_));
  while (!absl::StrContains(Output(), text)) {
    if (!StillRunsAfter(milliseconds(10))) return Failure("never said '" + text + "'");
  }
  return absl::OkStatus();
}

bool Process::StillRunsAfter(milliseconds time) const {
  return pid_ != 0 && !EndsWithin(time) && !Interrupted() &&
         steady_clock::now() - start_ < kPatience;
}

bool Process::Suspend() const { return pid_ != 0 && !is_perf_ && kill(pid_, SIGSTOP) == 0; }

void Process::Resume() const {
  if (pid_ != 0) kill(pid_, SIGCONT);
}

absl::StatusOr<Outcome> Process::Wait() {
  if (start_error_ != 0) return Failure(std::strerror(start_error_));
  if (Interrupted() || !EndsWithin(kPatience)) return Failure("did not end");
  int status;
  rusage usage;
  wait4(std::exchange(pid_, 0), &status, 0, &usage);
  const std::chrono::duration<double> elapsed = steady_clock::now() - start_;
  if (WIFSIGNALED(status)) return Failure(strsignal(WTERMSIG(status)));
  if (status != 0) return Failure(absl::StrCat("exit status ", WEXITSTATUS(status)));

  const std::string output = Output();
  for (const char* complaint : {"profrt: ", "ld.so: "}) {
    if (const size_t at = output.find(complaint); at != std::string::npos) {
      return absl::UnknownError(output.substr(at, output.find('\n', at) - at));
    }
  }
  return Outcome{output, elapsed.count(),
                 absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                                       absl::DurationFromTimeval(usage.ru_stime)),
                 static_cast<double>(usage.ru_maxrss) / 1024};
}

absl::StatusOr<Outcome> Process::Stop(int signo) {
  // perf would pass the signal on and then die of it.
  if (pid_ != 0) kill(ProgramId(), signo);
  return Wait();
}

pid_t Process::ProgramId() const {
  const std::string children = absl::StrCat("/proc/", pid_, "/task/", pid_, "/children");
  const pid_t child = is_perf_ ? std::atoi(ReadFile(children).c_str()) : 0;
  return child > 0 ? child : pid_;
}

bool Process::EndsWithin(milliseconds limit) const {
  pollfd ended = {.fd = pid_file_, .events = POLLIN, .revents = 0};
  return poll(&ended, 1, limit.count()) == 1;
}

std::string Process::Output() const {
  return ReadFile(absl::StrCat("/proc/self/fd/", output_file_));
}

absl::Status Process::Failure(const std::string& what) const {
  const std::string output = Output();
  const size_t tail = std::min<size_t>(output.size(), 400);
  return absl::UnknownError(
      absl::StrCat(name_, ": ", what, "\n", output.substr(output.size() - tail)));
}

absl::StatusOr<Outcome> Run(const Command& command, const std::string& directory) {
  return Process(command, directory).Wait();
}

std::string FindProgram(const std::string& name) {
  // Debian's /usr/bin has only wrapper scripts for these.
  Words directories = {"/usr/lib/chromium"};
  glob_t found = {};
  if (glob("/usr/lib/postgresql/*/bin", 0, nullptr, &found) == 0) {
    directories.push_back(found.gl_pathv[found.gl_pathc - 1]);
  }
  globfree(&found);
  const Words on_path = absl::StrSplit(SearchPath(), ':');
  for (const std::string& directory : directories + on_path) {
    std::string path = directory + "/" + name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

void CatchInterrupts() {
  for (const int signo : {SIGINT, SIGTERM}) signal(signo, [](int) { interrupted = true; });
}

bool Interrupted() { return interrupted; }

}  // namespace profrt::benchmarks
