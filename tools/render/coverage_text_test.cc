#include "tools/render/coverage_text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cerrno>

namespace profrt::tools {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

constexpr int64_t kMs = 1'000'000;

// A run in which one thread was sampled for `sampled_ms`, with ids or without.
Profile OneThread(int64_t sampled_ms, uint64_t real_ms, bool has_ids = true) {
  Profile profile;
  profile.sample_types = {{"cpu", "nanoseconds"}};
  profile.label_sets = {
      {{profile.strings.Intern("pid"), 0, 7}, {profile.strings.Intern("tid"), 0, 8}}};
  if (!has_ids) profile.label_sets[0].clear();
  profile.AddSample({}, std::array{sampled_ms * kMs}, 0);
  format::Header& header = profile.header.emplace();
  header.real_cpu_ns = real_ms * kMs;
  header.period_ns = header.requested_period_ns = 4 * kMs;
  header.processes = 5;
  header.threads = 9;
  return profile;
}

std::string Line(const Profile& profile) { return CoverageLine(MeasureCoverage(profile)); }
std::vector<std::string> Losses(const Profile& profile) {
  return LossLines(MeasureCoverage(profile));
}

TEST(CoverageLineTest, ComparesWithTheClocksOnlyWhereThatMeansSomething) {
  EXPECT_EQ(Line(OneThread(11900, 12000)),
            "sampled 11.9 s of 12.0 s of CPU, 1 process, 1 thread, 100.0% whole stacks");
  EXPECT_THAT(Line(OneThread(11900, 12000, false)),
              StartsWith("sampled 11.9 s of 12.0 s of CPU, 5 processes, 9 threads,"));
  Profile excess = OneThread(1020, 1000);
  EXPECT_THAT(Line(excess), HasSubstr("1.00 s of CPU (samples can overshoot by chance),"));
  excess.header->awaits_final_reading = 1;
  EXPECT_THAT(Line(excess), StartsWith("sampled 1.02 s of 1.00 s of CPU (clock reading lags),"));
  EXPECT_THAT(Line(OneThread(480, 0)),
              StartsWith("sampled 480 ms of CPU (real CPU time unknown),"));
  Profile wall = OneThread(1000, 9000);
  wall.sample_types[0].type = "wall";
  EXPECT_THAT(Line(wall), StartsWith("sampled 1.00 s of threads' elapsed time (9.00 s of CPU),"));
  EXPECT_THAT(Losses(wall), IsEmpty());
}

TEST(LossLinesTest, ReportsAGapOnlyBeyondChanceAndKnownLosses) {
  EXPECT_THAT(Losses(OneThread(11900, 12000)), IsEmpty());
  EXPECT_THAT(Losses(OneThread(8, 20)), IsEmpty());
  Profile profile = OneThread(9000, 12000);
  EXPECT_THAT(Losses(profile), ElementsAre(StartsWith("3.00 s of CPU has no samples")));
  profile.header->losses[format::kTimerRefused] = {2, EAGAIN, 3000 * kMs};
  EXPECT_THAT(Losses(profile), ElementsAre("2 threads not sampled: no timer (RLIMIT_SIGPENDING is "
                                           "used up; raise it with ulimit -i); 3.00 s of CPU"));
  profile.header->losses[format::kTimerRefused].error = EPERM;
  EXPECT_THAT(Losses(profile), ElementsAre(HasSubstr("no timer (Operation not permitted);")));
}

TEST(LossLinesTest, NamesOnlyTheCausesThatWereMeasured) {
  Profile profile = OneThread(6000, 12000);
  format::Header& header = *profile.header;
  header.obstacles = format::BitOf(format::Obstacle::kStatic);
  EXPECT_THAT(Losses(profile),
              ElementsAre("6.00 s of CPU has no samples, and the cause is not known"));
  header.unjoined_programs_ns = 1000 * kMs;
  header.io_uring_threads_ns = 2000 * kMs;
  EXPECT_THAT(Losses(profile),
              ElementsAre("1.00 s of CPU has no samples: it was used by programs that did not join "
                          "the profile (statically linked)",
                          StartsWith("2.00 s of CPU has no samples: it was used by io_uring's"),
                          "3.00 s of CPU has no samples, and the cause is not known"));
  header.missed_threads_ns = 3000 * kMs;
  EXPECT_THAT(Losses(profile).back(),
              StartsWith("3.00 s of CPU has no samples: it was used by threads"));
}

TEST(CoverageLineTest, StatesNoTotalWhileAProcessIsUnaccountedFor) {
  Profile profile = OneThread(4, 3);
  profile.header->unaccounted_processes = 1;
  EXPECT_THAT(Line(profile), StartsWith("sampled 4.00 ms of CPU (real CPU time unknown),"));
  EXPECT_THAT(Losses(profile), ElementsAre(StartsWith("the real CPU time is at least 3.00 ms")));
}

void AddLabelled(Profile& profile, int64_t ms,
                 std::initializer_list<std::pair<const char*, const char*>> labels) {
  LabelSet& set = profile.label_sets.emplace_back();
  for (const auto& [key, value] : labels) {
    set.push_back({profile.strings.Intern(key), profile.strings.Intern(value)});
  }
  profile.AddSample({}, std::array{ms * kMs}, profile.label_sets.size() - 1);
}

TEST(LossLinesTest, ShowsImputedTimeAsSuch) {
  Profile profile = OneThread(9000, 10000);
  AddLabelled(profile, 100, {{"imputed", "load"}});
  AddLabelled(profile, 200, {{"imputed", "exit"}});
  AddLabelled(profile, 300, {{"imputed", "overdue"}});
  AddLabelled(profile, 400, {{"imputed", "pooled"}});
  EXPECT_THAT(
      Line(profile),
      StartsWith("sampled 10.0 s of 10.0 s of CPU (1.00 s of it imputed), 1 process, 1 thread,"));
  const auto tells = [](const std::string& amount, const std::string& kind) {
    return AllOf(StartsWith(amount + " is imputed, not sampled"), HasSubstr("-l imputed=" + kind));
  };
  EXPECT_THAT(Losses(profile),
              ElementsAre(tells("100 ms (1.0%)", "load"), tells("200 ms (2.0%)", "exit"),
                          tells("300 ms (3.0%)", "overdue"), tells("400 ms (4.0%)", "pooled")));
}

TEST(LossLinesTest, NamesTheThreadsWhoseSplitIsUnsure) {
  Profile profile = OneThread(9000, 10000);
  AddLabelled(profile, 100, {{"bias", "tick"}, {"thread", "a"}});
  AddLabelled(profile, 200, {{"bias", "tick"}, {"thread", "video"}});
  AddLabelled(profile, 300, {{"bias", "tick"}, {"thread", "\x1b[m"}});
  AddLabelled(profile, 400, {{"bias", "tick"}, {"thread", "audio"}});
  EXPECT_THAT(Losses(profile),
              ElementsAre(AllOf(StartsWith("the split of 1.00 s (10.0%)"), HasSubstr(" in audio, "),
                                HasSubstr(", video and 1 more: "), Not(HasSubstr("\x1b")),
                                HasSubstr("in step with the kernel's tick"))));
}

TEST(LossLinesTest, ReportsALowerRateAndAFillingFile) {
  Profile profile = OneThread(1000, 1000);
  profile.header->requested_period_ns = kMs;
  profile.header->step_samples[format::kIdsDropped] = 3;
  EXPECT_THAT(Losses(profile), ElementsAre(StartsWith("sampled at 250 Hz, not the 1000 Hz"),
                                           StartsWith("3 samples lost their pid and tid")));
}

}  // namespace
}  // namespace profrt::tools
