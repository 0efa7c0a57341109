#include "testing/support/run.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "tools/symbolize/symbolizer.h"

namespace profrt::testing {
namespace {

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

double ToSeconds(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string DataPath(std::string_view path) { return std::filesystem::absolute(path); }

std::string LibraryPath() { return DataPath("libprofrt.so"); }

std::string FreshPath(std::string_view name) {
  static std::atomic<int> serial = 0;
  return absl::StrCat(::testing::TempDir(), getpid(), "-", serial++, "-", std::string(name));
}

Program::Program(const std::vector<std::string>& argv, const Environment& environment) {
  Environment variables = environment;
  variables.emplace("PATH", absl::StrCat(getenv("PATH"), ":/usr/sbin"));
  variables.emplace("TMPDIR", ::testing::TempDir());
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(absl::StrCat(name, "=", value));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out_path_.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err_path_.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&pid_, argv[0].c_str(), &files, &attributes, Pointers(argv).data(),
                                 Pointers(entries).data());
  EXPECT_EQ(error, 0) << "cannot run " << argv[0] << ": " << strerror(error);
  is_reaped_ = error != 0;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
}

Program::~Program() {
  if (is_reaped_) return;
  KillGroup();
  Wait();
}

std::string Program::OutputSoFar() const { return Contents(out_path_); }

void Program::KillGroup() const {
  if (!is_reaped_) kill(-pid_, SIGKILL);
}

Outcome Program::Wait(std::chrono::seconds timeout) {
  if (is_reaped_) return {-1, "", "", 0, 0};
  pollfd ended = {static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)), POLLIN, 0};
  EXPECT_EQ(poll(&ended, 1, static_cast<int>(timeout.count() * 1000)), 1) << "timed out";
  close(ended.fd);
  // Its id still names the group, as it has not been reaped.
  KillGroup();
  Outcome outcome;
  rusage usage = {};
  wait4(pid_, &outcome.status, 0, &usage);
  is_reaped_ = true;
  outcome.elapsed_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  outcome.out = Contents(out_path_);
  outcome.err = Contents(err_path_);
  outcome.cpu_seconds = ToSeconds(usage.ru_utime) + ToSeconds(usage.ru_stime);
  return outcome;
}

bool Sample::Has(std::string_view function) const {
  return std::ranges::count(stack, function) != 0;
}

std::string Sample::Label(const std::string& key) const {
  const auto label = labels.find(key);
  return label != labels.end() ? label->second : "";
}

bool Sample::IsWhole() const {
  return std::ranges::none_of(
      stack, [](const std::string& name) { return tools::MarkerNamed(name).has_value(); });
}

double Recording::Seconds(const Filter& filter) const {
  double seconds = 0;
  for (const Sample& sample : samples) seconds += filter(sample) ? sample.seconds : 0;
  return seconds;
}

double Recording::SecondsIn(std::string_view function) const {
  return Seconds([&](const Sample& sample) { return sample.Has(function); });
}

Recording ReadRecording(const std::string& path) {
  const absl::StatusOr<tools::Profile> profile = tools::ReadSymbolized(path);
  if (!profile.ok() || !profile->header) {
    ADD_FAILURE() << "cannot read " << path << ": " << profile.status();
    return {};
  }
  Recording recording = {{}, *profile->header};
  for (const tools::Sample& sample : profile->samples) {
    Sample& copy = recording.samples.emplace_back();
    copy.stack = profile->FunctionNames(sample);
    for (const tools::Label& label : profile->label_sets[sample.label_set]) {
      copy.labels[profile->strings[label.key]] = profile->LabelText(label);
    }
    copy.count = profile->Values(sample)[0];
    copy.seconds = static_cast<double>(profile->Value(sample)) / 1e9;
  }
  return recording;
}

ProfiledRun Profile(const std::vector<std::string>& argv, Environment environment,
                    Linkage linkage) {
  const std::string path = FreshPath("profile");
  environment.emplace("PROFRT_OUT", path);
  // Many tests run, and their files stay until the end.
  environment.emplace("PROFRT_SIZE", "4M");
  if (linkage == Linkage::kPreloaded) environment.emplace("LD_PRELOAD", LibraryPath());
  Outcome outcome = Execute(argv, environment);
  EXPECT_EQ(outcome.status, 0) << argv[0] << ": " << outcome.err;
  return {std::move(outcome), ReadRecording(path), path};
}

double SamplingTolerance(double seconds, double period_seconds) {
  return (4.5 * std::sqrt(seconds / period_seconds) + 1) * period_seconds;
}

}  // namespace profrt::testing
