// Real servers under load, with reloads and worker recycling. nginx and PostgreSQL always run; with
// SERVERS_ALL=1 so do the others, which must be installed. Each prints a row of
// docs/performance.md.

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

struct Server {
  std::string name;
  double least_seen;
  double most_seen;
  double least_whole;
  bool always_runs;
};

double NumberAfter(const std::string& text, const std::string& key) {
  const size_t at = text.rfind('"' + key + "\": ");
  return at == std::string::npos ? 0 : std::stod(text.substr(at + key.size() + 4));
}

class Servers : public ::testing::TestWithParam<Server> {
 protected:
  // Servers drop to users that cannot reach Bazel's directories.
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    chmod(directory_.c_str(), S_ISVTX | ACCESSPERMS);
    std::filesystem::copy_file(LibraryPath(), directory_ + "/libprofrt.so");
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  std::string directory_ = "/tmp/profrt-servers-XXXXXX";
};

TEST_P(Servers, RunUnharmedAndAreSeen) {
  const Server& server = GetParam();
  if (!server.always_runs && getenv("SERVERS_ALL") == nullptr)
    GTEST_SKIP() << "needs SERVERS_ALL=1";
  const std::string path = directory_ + "/profile";
  const Outcome outcome = Execute(
      {"python3", DataPath("testing/servers/drive.py"), server.name, "--seconds", "5", "--env",
       "LD_PRELOAD=" + directory_ + "/libprofrt.so", "--env", "PROFRT_OUT=" + path},
      {{"TMPDIR", directory_}});
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const Recording recording = ReadRecording(path);
  const double cpu_seconds =
      NumberAfter(outcome.out, "user_s") + NumberAfter(outcome.out, "system_s");
  const double seen = recording.Seconds() / cpu_seconds;
  const double whole = recording.Seconds(&Sample::IsWhole) / recording.Seconds();
  std::printf("| %s | %.1f s | %lu | %.1f%% | %.1f%% |\n", server.name.c_str(), cpu_seconds,
              recording.header.processes, 100 * seen, 100 * whole);
  EXPECT_GE(seen, server.least_seen);
  EXPECT_LE(seen, server.most_seen);
  EXPECT_GE(whole, server.least_whole);
}

INSTANTIATE_TEST_SUITE_P(
    Debian, Servers,
    ::testing::Values(
        Server{"nginx", 0.95, 1.05, 0.99, true}, Server{"postgres", 0.9, 1.1, 0.98, true},
        Server{"apache", 0.9, 1.1, 0.98, false}, Server{"php-fpm", 0.9, 1.1, 0.98, false},
        Server{"redis", 0.9, 1.1, 0.98, false}, Server{"memcached", 0.9, 1.1, 0.98, false},
        Server{"gunicorn", 0.9, 1.1, 0.98, false}, Server{"forkserver", 0.9, 1.1, 0.98, false},
        Server{"chromium", 0.85, 1.1, 0.98, false}, Server{"afl", 0.5, 1.1, 0.98, false}),
    [](const auto& test) { return test.param.name.substr(0, test.param.name.find('-')); });

}  // namespace
}  // namespace profrt::testing
