// An entry point gives up root and executes the server.

#include <sys/syscall.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "testing/containers/container.h"

namespace profrt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr double kBurnSeconds = 0.1;
constexpr char kSetpriv[] = "setpriv --reuid 65534 --regid 65534 --clear-groups";

// SERVER stands for a program that burns for kBurnSeconds.
std::string Expand(const std::string& command) {
  return absl::StrReplaceAll(
      command, {{"SERVER", absl::StrCat("server burn ", kBurnSeconds)}, {"SETPRIV", kSetpriv}});
}

class Joining : public Container {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "changing user needs root";
    Container::SetUp();
  }

  // Neither the totals nor the file's mode show that anything has changed hands.
  void ExpectSampled(const Outcome& outcome, double seconds = kBurnSeconds,
                     double max_unjoined_seconds = 0) const {
    const Recording recording = ReadRecording(ProfilePath());
    EXPECT_NEAR(recording.SecondsIn("burn"), seconds,
                SamplingTolerance(seconds, recording.period_seconds()));
    EXPECT_LE(recording.header.unjoined_programs_ns, max_unjoined_seconds * 1e9);
    EXPECT_GE(RealSeconds(), seconds);
    EXPECT_LE(RealSeconds(), outcome.cpu_seconds + kRoundingSeconds);
    EXPECT_EQ(recording.header.unaccounted_processes, 0);
    struct stat status = {};
    ASSERT_EQ(stat(ProfilePath().c_str(), &status), 0);
    EXPECT_EQ(status.st_mode, S_IFREG | 0600);
    EXPECT_EQ(status.st_uid, 0);
  }

  void ExpectSampledInSilence(const std::string& command, double seconds = kBurnSeconds,
                              double max_unjoined_seconds = 0) const {
    SCOPED_TRACE(command);
    const Outcome outcome = Preloaded(Expand(command));
    EXPECT_EQ(outcome.err, "");
    ExpectSampled(outcome, seconds, max_unjoined_seconds);
  }

  // Returns the counts of open descriptors that the command prints.
  std::string Descriptors(const std::string& command) const {
    return absl::StrReplaceAll(Preloaded(Expand(command)).out, {{"\n", ""}});
  }

  void ExpectOneComplaint(const std::string& command, const std::string& cause) const {
    SCOPED_TRACE(command);
    const std::string err = Preloaded(Expand(command)).err;
    EXPECT_THAT(err, StartsWith("profrt: "));
    EXPECT_THAT(err, HasSubstr(ProfilePath() + ": " + cause));
    EXPECT_EQ(std::ranges::count(err, '\n'), 1) << err;
    EXPECT_THAT(Summary(), HasSubstr("programs that did not join the profile"));
  }

  void WriteScript(const std::string& name, const std::string& text) const {
    std::ofstream(In(name)) << Expand(text);
    ASSERT_EQ(chmod(In(name).c_str(), 0755), 0);
  }
};

TEST_F(Joining, AfterEachWayToChangeUser) {
  for (const std::string how : {"setuid", "setreuid", "setresuid", "in-two-steps", "raw"}) {
    ExpectSampledInSilence("./server drop " + how + " by execv ./SERVER");
  }
  ExpectSampledInSilence("./server by vfork-and-drop ./SERVER");
}

TEST_F(Joining, ByEachWayToRunAProgram) {
  for (const std::string how :
       {"execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "fexecve", "execveat",
        "syscall", "fork", "vfork", "posix_spawn", "posix_spawnp", "system", "popen"}) {
    ExpectSampledInSilence("./server drop setuid by " + how + " SERVER");
  }
}

TEST_F(Joining, ThroughAStaticProgramByEachWayToRunIt) {
  for (const std::string how : {"execv", "execvp", "fexecve", "execveat", "syscall", "vfork",
                                "posix_spawn", "posix_spawnp", "system"}) {
    ExpectSampledInSilence("./server by " + how + " static_server drop setuid by execv ./SERVER");
  }
}

TEST_F(Joining, UnderRealEntryPoints) {
  for (const char* command : {
           "SETPRIV ./SERVER",
           "sh -c 'exec gosu nobody ./SERVER'",
           "runuser -u nobody -- ./SERVER",
           "chroot --skip-chdir --userspec=65534:65534 / ./SERVER",
           "python3 -c 'from os import *; setuid(65534); execv(\"server\", \"SERVER\".split())'",
           "python3 -c 'import subprocess; subprocess.run(\"./SERVER\".split(), user=65534)'",
       }) {
    ExpectSampledInSilence(command);
  }
  // From Debian 13 on, su has a helper with an empty environment look at the account.
  ExpectSampledInSilence("su -s /bin/sh nobody -c './SERVER'", kBurnSeconds, kBurnSeconds / 2);
}

TEST_F(Joining, UnderRecord) {
  for (const char* command : {"gosu nobody ./SERVER", "SETPRIV ./SERVER"}) {
    const Outcome outcome = Recorded(Expand(command));
    EXPECT_THAT(outcome.err, Not(HasSubstr("static")));
    ExpectSampled(outcome);
  }
}

TEST_F(Joining, InAnotherRoot) {
  // It has the loader, the libraries and the programs at their usual paths, and not the profile.
  Succeeding("mkdir root && cp -L --parents $(ldd server | grep -o '/[^ ]*') " + In("server") +
             " " + In("lib/libprofrt.so.0") + " root && chmod -R a+rX root");
  for (const std::string user : {"0:0", "65534:65534"}) {
    ExpectSampledInSilence("chroot --userspec=" + user + " root " + In("SERVER"));
  }
}

// Its path is not looked up until it has a sample.
TEST_F(Joining, AProgramThatHidesItsPathBeforeItWorks) {
  Succeeding("mkdir empty");
  for (const std::string command : {"ln -s server link; ./link remove link chroot empty burn 0.1",
                                    "./server chroot-unseen empty burn 0.1",
                                    "cp server old; ./old remove old burn 0.1; cp server old"}) {
    ExpectSampledInSilence("sh -c '" + command + "; :'");
  }
}

TEST_F(Joining, AProgramThatPivotsItsRootBeforeItWorks) {
  Succeeding("mkdir empty && ln -s server link");
  const std::string with_mount = "unshare --mount sh -c 'mount --bind empty empty && ";
  if (Shell(with_mount + "./server pivot-root empty'").status != 0) GTEST_SKIP() << "cannot pivot";
  ExpectSampledInSilence(with_mount + "./link remove link pivot-root empty burn 0.1'");
}

TEST_F(Joining, DownAChainOfScripts) {
  WriteScript("start", "#!/bin/sh\n./SERVER\nexec 3>&- 9>&-\nexec ./more\n");
  WriteScript("more",
              "#!/usr/bin/env bash\n./SERVER | cat\nexec python3 -c "
              "'import subprocess; subprocess.run(\"./SERVER\".split())'\n");
  ExpectSampledInSilence("sh -c 'exec gosu nobody ./start'", 3 * kBurnSeconds);
}

TEST_F(Joining, ThroughAScriptWhoseInterpreterIsStatic) {
  WriteScript("start", "#!" + In("static_server") + " unset\n");
  ExpectSampledInSilence("env ./start drop setuid by execv ./SERVER");
}

TEST_F(Joining, WhenLinkedAndNotPreloaded) {
  const std::string linked = "exec env LD_LIBRARY_PATH=" + In("lib") +
                             " PROFRT_OUT=" + ProfilePath() +
                             " ./linked_server drop setuid by execv ";
  ExpectSampled(Succeeding(Expand(linked + "./linked_SERVER")));
  EXPECT_EQ(Succeeding(linked + "./server descriptors").out, "0\n");
}

TEST_F(Joining, AfterTheHostClosesEverything) {
  for (const std::string how : {"range", "from", "each"}) {
    ExpectSampledInSilence("./server drop setuid close " + how + " by execv ./SERVER");
  }
  ExpectSampledInSilence("./server drop setuid by posix_spawn-closing ./SERVER");
  EXPECT_EQ(Descriptors("./server drop setuid by posix_spawn-closing ./server descriptors 3<. 9<."),
            "1");
}

TEST_F(Joining, UnderALowLimitOnDescriptors) {
  ExpectSampledInSilence("./server limit 64 drop setuid by execv ./SERVER");
}

TEST_F(Joining, AfterExecsThatFail) {
  ExpectSampledInSilence("./server drop setuid fail-to-exec by execv ./SERVER");
  ExpectSampledInSilence("./server drop setuid fail-to-exec burn 0.1");
}

TEST_F(Joining, NoDescriptorIsKeptWithoutNeed) {
  EXPECT_EQ(Descriptors("./server descriptors drop-and-return descriptors"), "00");
  EXPECT_EQ(Descriptors("./server clearenv drop setuid descriptors"), "0");
  EXPECT_EQ(Descriptors("env ./static_server by execv ./server descriptors"), "0");
  EXPECT_EQ(Descriptors("./server drop setuid descriptors"), "1");
}

TEST_F(Joining, NoAccessGoesToAProgramThatDoesNotAsk) {
  for (const std::string dropper : {"SETPRIV", "env gosu nobody"}) {
    for (const std::string change : {"-i", "-u PROFRT_OUT", "-u LD_PRELOAD", "-u PROFRT_RUN"}) {
      for (const std::string program : {"server", "static_server"}) {
        const std::string command =
            absl::StrCat(dropper, " env ", change, " ./", program, " descriptors");
        EXPECT_EQ(Descriptors(command), "0") << command;
      }
    }
  }
  for (const std::string how : {"vfork", "posix_spawn", "system", "popen"}) {
    EXPECT_EQ(
        Descriptors("./server drop setuid unset PROFRT_OUT by " + how + " ./server descriptors"),
        "0")
        << how;
  }
  EXPECT_EQ(Descriptors("env -u LD_PRELOAD ./static_server descriptors"), "0");
  // The static program has changed the environment, and the library closes what it was left.
  EXPECT_EQ(
      Descriptors("env ./static_server drop setuid unset PROFRT_OUT by execv ./server descriptors"),
      "0");
}

TEST_F(Joining, NoAccessGoesToADaemonThatIsStaticOrInGo) {
  for (const std::string program : {"static_server", "go_like_server"}) {
    const std::string start = "env ./" + program + " descriptors unset ";
    EXPECT_EQ(Descriptors(start + "/usr/bin unset /etc/passwd"), "0") << program;
    EXPECT_EQ(Descriptors(start + "./server"), "1") << program;
    EXPECT_EQ(Descriptors(start + "sh"), "1") << program;
  }
  EXPECT_EQ(Descriptors("SETPRIV ./static_server descriptors"), "0");
}

TEST_F(Joining, ADescriptorIsClosedWhenTheRunIsNoLongerNamed) {
  for (const std::string more : {"", "unset PROFRT_OUT"}) {
    EXPECT_EQ(Descriptors("env ./static_server drop setuid unset PROFRT_RUN " + more +
                          " by execv ./server descriptors"),
              "0");
  }
}

TEST_F(Joining, AfterAGoEntryPoint) {
  for (const std::string how : {"setuid", "unseen"}) {
    ExpectSampledInSilence("./go_like_server drop " + how + " by unseen ./SERVER");
  }
}

TEST_F(Joining, NoAccessLeaksBetweenThreadsThatSpawn) {
  const Outcome outcome = Preloaded("./server drop setuid spawn-both-ways ./static_server");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(absl::StrReplaceAll(outcome.out, {{"0\n", ""}}), "");
}

TEST_F(Joining, NoAccessGoesToASetuidProgram) {
  for (const std::string program : {"server", "static_server"}) {
    for (const std::string mode : {"4755", "2755"}) {
      Succeeding(absl::StrCat("cp ", program, " privileged && chmod ", mode, " privileged"));
      EXPECT_EQ(Descriptors("SETPRIV ./privileged descriptors"), "0") << program << mode;
    }
  }
  EXPECT_THAT(Summary(), HasSubstr("setuid"));
}

TEST_F(Joining, ADescriptorOfTheHostsIsLeftAlone) {
  const std::string start = "./server drop setuid replace ";
  EXPECT_EQ(Descriptors(start + "closing by execv ./server descriptors"), "0");
  EXPECT_EQ(Descriptors(start + "inheritable by execv ./server descriptors"), "1");
  EXPECT_EQ(Descriptors(start + "inheritable clearenv by execv ./server descriptors"), "1");
  EXPECT_EQ(Descriptors(start + "closing close range descriptors"), "0");
}

TEST_F(Joining, WhereItCannotBeDoneOneLineSaysSo) {
  for (const std::string how : {"fork", "vfork", "posix_spawn", "system"}) {
    ExpectOneComplaint("./server drop unseen times 3 by " + how + " ./server by execv ./server",
                       "Permission denied");
  }
  ExpectOneComplaint("./server drop setuid close until-none by execv ./SERVER",
                     "Permission denied");
  ExpectOneComplaint(
      "env ./static_server drop setuid close range by execv ./server times 3 by fork ./server",
      "Permission denied");
}

TEST_F(Joining, ProgramsThatMeetATruncatedFileAddNothingToTheOneLine) {
  for (const std::string how : {"vfork", "posix_spawn", "system"}) {
    for (const std::string program : {"server", "static_server"}) {
      const std::string err =
          Preloaded(absl::StrCat("./server truncate ", ProfilePath(), " drop setuid times 3 by ",
                                 how, " ./", program))
              .err;
      EXPECT_THAT(err, StartsWith("profrt: stopped writing")) << how << " " << program;
      EXPECT_EQ(std::ranges::count(err, '\n'), 1) << err;
    }
  }
}

TEST_F(Joining, AFilterIsObeyed) {
  for (const int number : {SYS_fcntl, SYS_lseek, SYS_faccessat, SYS_getxattr, SYS_geteuid}) {
    const std::string forbid = absl::StrCat(" forbid ", number);
    Preloaded("./server" + forbid + " drop setuid by execv ./server");
    Preloaded("./server drop setuid" + forbid + " by execv ./server");
  }
}

}  // namespace
}  // namespace profrt::testing
