// The parts of a report that need times. testing/tool has the rest.
#include "tools/render/report.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tools/profile/span.h"
#include "tools/render/coverage_text.h"
#include "tools/render/made_up_run.h"

namespace profrt::tools {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string Text(const Profile& profile) {
  return TextReport(profile, MeasureCoverage(profile), {}, {});
}

std::string Times(int count, const std::string& text) {
  return count == 0 ? "" : text + Times(count - 1, text);
}

TEST(Chart, ShowsASpikeAndNamesIt) {
  MadeUpRun run(60);
  run.Fill(0, 60, 0.5, "serve", {1});
  run.Fill(31, 33, 1, "spike", {2});
  EXPECT_THAT(Text(run.profile()),
              AllOf(HasSubstr("1.5 CPUs " + Times(31, " ") + "██\n"),
                    HasSubstr(" 0 " + Times(60, "█") + "\n"), HasSubstr(" 0s        10s       20s"),
                    HasSubstr("(--from 31s --to 33s), led by spike\n")));
}

TEST(Chart, FindsNoPeakInChance) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat
  MadeUpRun run(60);
  for (int i = 0; i < 200; ++i)
    run.Add(std::uniform_real_distribution(0.0, 60.0)(random), "f", {1});
  EXPECT_THAT(Text(run.profile()), AllOf(HasSubstr("CPUs"), Not(HasSubstr("peak"))));
}

TEST(Chart, SaysWhatItLacks) {
  MadeUpRun run(80);
  run.profile().timeline.gaps = {{MadeUpRun::Between(0, 20), Gap::Kind::kUntimed},
                                 {MadeUpRun::Between(20, 30), Gap::Kind::kThinned, 10},
                                 {MadeUpRun::Between(40, 45), Gap::Kind::kPaused}};
  for (int i = 0; i < 250; ++i) run.Add(20 + i / 25.0, "f", {1}, 10);
  run.Fill(30, 40, 1, "f", {1});
  run.Fill(45, 80, 1, "f", {1});
  EXPECT_THAT(
      Text(run.profile()),
      AllOf(HasSubstr(" 0 " + Times(20, "█") + Times(5, "·") + Times(35, "█") + "\n"),
            HasSubstr("times before 20s are out of reach"), HasSubstr("thinned up to 30s")));
  SelectSpan(MadeUpRun::Between(25, 35), run.profile());
  EXPECT_THAT(Text(run.profile()),
              AllOf(HasSubstr("showing 25s to 35s"), HasSubstr("25s to 30s is thinned")));
}

TEST(Chart, WidensItsBarsWhereSamplesAreThinned) {
  MadeUpRun run(10);
  run.profile().timeline.gaps = {{MadeUpRun::Between(0, 10), Gap::Kind::kThinned, 20}};
  for (int i = 0; i < 125; ++i) run.Add(i * 0.08 + 0.01, "f", {1}, 20);
  EXPECT_THAT(Text(run.profile()), HasSubstr(" 1.0 CPUs "));
}

TEST(WholeReport, SaysOnceWhatTimesAreUnknown) {
  MadeUpRun run(10);
  run.Fill(0, 10, 0.5, "f", {1});
  Profile& profile = run.profile();
  profile.timeline.gaps = {{MadeUpRun::Between(0, 5), Gap::Kind::kPausesGuessed}};
  profile.header.emplace().awaits_final_reading = 1;
  const auto lines = ElementsAre(HasSubstr("run began"), HasSubstr("the run was killed"),
                                 HasSubstr("pauses before 5s are unknown"));
  EXPECT_THAT(TimeLines(profile), lines);
  SelectSpan(profile.timeline.extent, profile);
  EXPECT_EQ(TimeLines(profile).size(), 3);
}

TEST(IdleThreads, AreThoseThatNeverWake) {
  MadeUpRun run(10, "wall");
  for (const uint32_t tid : {2, 3}) {
    run.Fill(0.1, 1.1, 1, "start_up", {tid, "running"});
    run.Fill(1, 10, 1, "wait_for_job", {tid, "blocked"});
  }
  run.Fill(0, 10, 0.98, "wait_for_database", {1, "blocked"});
  run.Fill(0, 10, 0.02, "parse", {1, "running"});
  const Coverage coverage = MeasureCoverage(run.profile());
  const std::vector<IdleThreads> idle = TakeOutIdleThreads(run.profile());
  EXPECT_THAT(idle, ElementsAre(AllOf(Field(&IdleThreads::count, 2),
                                      Field(&IdleThreads::stack, ElementsAre("wait_for_job")))));
  EXPECT_EQ(run.profile().Total(), 12 * MadeUpRun::kSecond);
  EXPECT_THAT(TextReport(run.profile(), coverage, idle, {}),
              AllOf(HasSubstr("left out: 18.0 s in 2 idle threads"), Not(HasSubstr("selected")),
                    ContainsRegex("function[^\n]*\n +9.80 s +81.7%[^\n]* wait_for_database\n"),
                    ContainsRegex("18.0 s +2 +wait_for_job\n")));
}

TEST(IdleThreads, StayIfThereAreNoOthers) {
  MadeUpRun run(10, "wall");
  run.Fill(0, 10, 1, "lock_a", {1, "blocked"});
  run.Fill(0, 10, 1, "lock_b", {2, "blocked"});
  EXPECT_THAT(TakeOutIdleThreads(run.profile()), IsEmpty());
  EXPECT_EQ(run.profile().Total(), 20 * MadeUpRun::kSecond);
}

}  // namespace
}  // namespace profrt::tools
