// The total is true or it is not stated, and time with no samples is given its own cause or none.

#include <sys/wait.h>

#include "testing/containers/container.h"

namespace profrt::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Totals = Container;

constexpr char kUnjoined[] = "of CPU has no samples: it was used by programs that did not join";

struct Unjoined {
  const char* command;
  const char* cause;
};
constexpr Unjoined kUnjoinedPrograms[] = {
    {"env -i ./server burn 0.2", "(with an environment that"},
    {"env ./static_server burn 0.2", "(statically linked)"},
};

TEST_F(Totals, AreNotStatedOnceTheFirstProcessHasLeft) {
  for (const auto& [command, cause] : kUnjoinedPrograms) {
    Preloaded(command);
    EXPECT_THAT(Summary(), AllOf(HasSubstr("of CPU (real CPU time unknown)"), HasSubstr(cause)));
  }
}

TEST_F(Totals, AreNotStatedWithoutAChildThatNobodyReaped) {
  Preloaded("sh -c './static_server burn 0.2 & sleep 0.1'");
  EXPECT_THAT(Summary(), HasSubstr("of CPU (real CPU time unknown)"));
}

TEST_F(Totals, NameAStaticProgramThatHasReplacedADynamicOne) {
  Preloaded("sh -c 'cp server one; ./one burn 0; cat static_server > one; ./one burn 0.2; :'");
  EXPECT_THAT(Summary(), AllOf(HasSubstr(kUnjoined), HasSubstr("(statically linked)")));
}

TEST_F(Totals, AreKnownToRecord) {
  for (const auto& [command, cause] : kUnjoinedPrograms) {
    const Outcome outcome = Recorded(command);
    EXPECT_GE(RealSeconds(), 0.2);
    EXPECT_LE(RealSeconds(), outcome.cpu_seconds + kRoundingSeconds);
    const auto names_cause =
        AllOf(Not(HasSubstr("unknown")), HasSubstr(kUnjoined), HasSubstr(cause));
    EXPECT_THAT(outcome.err, names_cause);
    EXPECT_THAT(Summary(), names_cause);
  }
}

TEST_F(Totals, AreALowerBoundWithoutAFinalReading) {
  for (const std::string end : {"exit-unseen", "by unseen ./static_server"}) {
    Preloaded("./server burn 0.05 " + end);
    EXPECT_THAT(Summary(), HasSubstr("of CPU (the last reading, so a lower bound)"));
    EXPECT_THAT(Succeeding("./tool report --json private/p").out,
                AllOf(HasSubstr(R"("real_cpu_is_known":false)"), HasSubstr(R"("imputed":{"load":)"),
                      HasSubstr(R"("tick_biased":)")));
    EXPECT_THAT(Recorded("./server burn 0.05 " + end).err, Not(HasSubstr("lower bound")));
  }
  Preloaded("./server burn 0.05");
  EXPECT_THAT(Summary(), Not(HasSubstr("lower bound")));
  const Outcome live = Preloaded("./server burn 0.05 by fork /bin/env -i ./tool report private/p");
  EXPECT_THAT(live.out, AllOf(HasSubstr("of CPU"), Not(HasSubstr("lower bound"))));
}

TEST_F(Totals, HoldOnceAChildThatWasReapedPastTheHooks) {
  for (const std::string child : {"./static_server", "./server"}) {
    const std::string start = "./server burn 0.02 reap-unseen " + child;
    for (const bool records : {false, true}) {
      const Outcome outcome =
          records ? Recorded(start + " exit-unseen") : Preloaded(start + " burn 0.1 exit-unseen");
      EXPECT_GE(RealSeconds(), 0.2) << child << records;
      EXPECT_LE(RealSeconds(), outcome.cpu_seconds + kRoundingSeconds) << child << records;
    }
  }
}

TEST_F(Totals, HoldAStaticChildHoweverItWasRun) {
  for (const std::string how : {"fork", "vfork", "posix_spawn", "system", "popen"}) {
    SCOPED_TRACE(how);
    const Outcome outcome = Preloaded("./server times 2 by " + how + " ./static_server burn 0.1");
    EXPECT_GE(RealSeconds(), 0.2);
    EXPECT_LE(RealSeconds(), outcome.cpu_seconds + kRoundingSeconds);
    EXPECT_THAT(Summary(), AllOf(Not(HasSubstr("unknown")), Not(HasSubstr("not known")),
                                 HasSubstr(kUnjoined), HasSubstr("(statically linked)")));
  }
}

TEST_F(Totals, CountOnceAProgramThatEntersAContainer) {
  if (Shell("unshare --pid --fork true").status != 0) GTEST_SKIP() << "a pid namespace needs root";
  const Program container(
      {"unshare", "--pid", "--kill-child", "sh", "-c", "touch " + In("ready") + "; exec sleep 60"},
      {});
  Succeeding("until test -e ready; do sleep 0.01; done");
  const Outcome outcome = Preloaded("nsenter --pid=/proc/" + std::to_string(container.pid()) +
                                    "/ns/pid_for_children ./server burn 0.06");
  EXPECT_GE(RealSeconds(), 0.06);
  EXPECT_LE(RealSeconds(), outcome.cpu_seconds + kRoundingSeconds);
}

TEST_F(Totals, BlameIoUringForItsThreads) {
  if (Shell("./server io_uring 0").status != 0) GTEST_SKIP() << "io_uring is denied";
  Preloaded("./server io_uring 0.3");
  EXPECT_THAT(Summary(), AllOf(HasSubstr("of CPU has no samples: it was used by io_uring"),
                               Not(HasSubstr("static")), Not(HasSubstr("not known"))));
}

TEST_F(Totals, DoNotTakeAThreadThatIsEndingForOneThatWasMissed) {
  Preloaded("./server ending-thread 0.2");
  const Recording recording = ReadRecording(ProfilePath());
  EXPECT_GT(recording.Seconds(), 0.1);
  EXPECT_EQ(recording.header.missed_threads_ns, 0);
}

TEST_F(Totals, AreMetByALoopOfBriefPrograms) {
  Preloaded("sh -c 'for i in $(seq 3000); do /bin/true; done'");
  const Recording recording = ReadRecording(ProfilePath());
  const double exits = recording.Seconds([](const Sample& sample) {
    return sample.Label("imputed") == "exit" && sample.Label("process") == "true" &&
           sample.stack.size() == 1;
  });
  EXPECT_GT(exits, 0);
  // An exit loses its name only if it took longer than all else that its program did.
  EXPECT_LT(recording.Seconds([](const Sample& sample) { return sample.Label("process").empty(); }),
            exits / 4);
  EXPECT_NEAR(recording.Seconds(), RealSeconds(),
              SamplingTolerance(RealSeconds(), recording.period_seconds()));
}

}  // namespace
}  // namespace profrt::testing
