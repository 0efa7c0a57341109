// A folder in which any user can run the programs, and a profile that only its owner can reach.
#ifndef PROFRT_TESTING_CONTAINERS_CONTAINER_H_
#define PROFRT_TESTING_CONTAINERS_CONTAINER_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "testing/support/run.h"

namespace profrt::testing {

// How far the real CPU time may be above the kernel's account: each report is rounded.
inline constexpr double kRoundingSeconds = 0.005;

class Container : public ::testing::Test {
 protected:
  void SetUp() override {
    // The test's own folder may lie in a home that others cannot search.
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    ASSERT_EQ(chmod(folder_.c_str(), 0755), 0);
    for (const char* name : {"bin", "lib", "private"}) {
      ASSERT_EQ(mkdir(In(name).c_str(), name[0] == 'p' ? 0700 : 0755), 0);
    }
    for (const std::string name : {"server", "static_server", "linked_server", "go_like_server"}) {
      std::filesystem::copy_file(DataPath("testing/containers/" + name), In(name));
    }
    std::filesystem::copy_file(LibraryPath(), In("lib/libprofrt.so.0"));
    std::filesystem::create_symlink(DataPath("tools/cli/profrt"), In("tool"));
  }
  ~Container() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string In(const std::string& name) const { return folder_ + "/" + name; }
  std::string ProfilePath() const { return In("private/p"); }

  // By a shell in the folder, which is not itself profiled.
  Outcome Shell(const std::string& command) const {
    return Execute({"sh", "-c", "cd " + folder_ + " && PATH=$PATH:" + folder_ + " && " + command});
  }

  // Runs `command` with the library preloaded. It must succeed.
  Outcome Preloaded(const std::string& command) const { return Succeeding(WithPreload(command)); }
  std::string WithPreload(const std::string& command) const {
    return "exec env LD_PRELOAD=" + In("lib/libprofrt.so.0") +
           " PROFRT_SIZE=1M PROFRT_OUT=" + ProfilePath() + " " + command;
  }

  Outcome Recorded(const std::string& command) const {
    // The tool finds the library beside itself.
    std::filesystem::copy_file(In("tool"), In("bin/profrt"),
                               std::filesystem::copy_options::skip_existing);
    return Succeeding("PROFRT_SIZE=1M XDG_CACHE_HOME=" + In("private") +
                      " exec bin/profrt record -o private/p -- " + command);
  }

  Outcome Succeeding(const std::string& command) const {
    Outcome outcome = Shell(command);
    EXPECT_EQ(outcome.status, 0) << command << ": " << outcome.err;
    return outcome;
  }

  // What the report says ahead of its tables.
  std::string Summary() const {
    const std::string report = Succeeding("./tool report private/p").out;
    return report.substr(0, report.find("\n\n"));
  }

  double RealSeconds() const {
    return static_cast<double>(ReadRecording(ProfilePath()).header.real_cpu_ns) / 1e9;
  }

  std::string folder_ = "/tmp/profrt-container-XXXXXX";
};

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_CONTAINERS_CONTAINER_H_
