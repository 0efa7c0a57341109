// The profile's volume fills or fails while the server runs.

#include <sched.h>
#include <sys/mount.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <optional>

#include "testing/containers/container.h"

namespace profrt::testing {
namespace {

using ::testing::StartsWith;

constexpr char kFill[] =
    "sync -f private; for size in 64M 4M 256K 4K; do"
    "  while fallocate -l $size private/filler$((n += 1)) 2> /dev/null; do :; done; done;"
    "dd if=/dev/zero of=private/rest bs=4K 2> /dev/null; sync -f private";

class Disks : public Container {
 protected:
  void TearDown() override {
    server_.reset();
    umount2(In("private").c_str(), MNT_DETACH);
  }

  // Only this test program and its children see it.
  bool Mount(const std::string& type) const {
    return unshare(CLONE_NEWNS) == 0 &&
           mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           Shell("truncate -s 320M image && mkfs." + type + " image && mount -o loop image private")
                   .status == 0;
  }

  // The server must outlive `trouble`.
  Outcome RunThrough(const std::string& trouble) {
    const std::string command = In("server") + " burn-until " + In("stop");
    server_.emplace(std::vector<std::string>{"sh", "-c", WithPreload(command + " burn 0.2")},
                    Environment{});
    Shell("until test -s private/p; do sleep 0.01; done; sleep 0.1");
    // Or it might get its blocks before they run out.
    kill(server_->pid(), SIGSTOP);
    Succeeding(trouble);
    kill(server_->pid(), SIGCONT);
    // Each makes the written pages clean, so that the next write has to ask for them again.
    Shell("for i in 1 2 3; do sleep 0.1; sync -f private; done");
    std::ofstream(In("stop")).close();
    Outcome outcome = server_->Wait();
    EXPECT_EQ(outcome.status, 0);
    return outcome;
  }

  void ExpectNothingLost(const Outcome& outcome) const {
    EXPECT_EQ(outcome.err, "");
    const Recording recording = ReadRecording(ProfilePath());
    EXPECT_NEAR(recording.Seconds(), outcome.cpu_seconds,
                SamplingTolerance(outcome.cpu_seconds, recording.period_seconds()));
  }

  static void ExpectOneLine(const Outcome& outcome) {
    EXPECT_THAT(outcome.err, StartsWith("profrt: stopped writing"));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }

 private:
  std::optional<Program> server_;
};

#define MOUNT_OR_SKIP(type) \
  if (!Mount(type)) GTEST_SKIP() << "this needs root, loop devices and mkfs." type

TEST_F(Disks, AFullBtrfsLosesNothing) {
  MOUNT_OR_SKIP("btrfs");
  ExpectNothingLost(RunThrough(kFill));
}

TEST_F(Disks, AFullBtrfsLosesNothingAfterACopy) {
  MOUNT_OR_SKIP("btrfs");
  ExpectNothingLost(RunThrough(std::string("cp --reflink=auto private/p private/copy; ") + kFill));
}

TEST_F(Disks, AFullXfsLosesNothing) {
  MOUNT_OR_SKIP("xfs");
  ExpectNothingLost(RunThrough(kFill));
}

// The copy shares the profile's blocks, so that writing to them needs new ones.
TEST_F(Disks, AFullXfsEndsOnlyTheProfileAfterACopy) {
  MOUNT_OR_SKIP("xfs");
  const Outcome outcome =
      RunThrough(std::string("cp --reflink=always private/p private/copy; ") + kFill);
  // XFS may yet find a few.
  outcome.err.empty() ? ExpectNothingLost(outcome) : ExpectOneLine(outcome);
}

TEST_F(Disks, AnXfsThatShutsDownEndsOnlyTheProfile) {
  MOUNT_OR_SKIP("xfs");
  ExpectOneLine(RunThrough("sync -f private && xfs_io -x -c 'shutdown' private"));
}

}  // namespace
}  // namespace profrt::testing
