#include "tools/render/coverage_text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cerrno>

namespace profrt::tools {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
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
  EXPECT_THAT(Line(OneThread(1020, 1000)),
              StartsWith("sampled 1.02 s of 1.00 s of CPU (clock reading lags),"));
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
  EXPECT_THAT(
      Losses(profile),
      ElementsAre(
          "2 threads not sampled: no timer (Resource temporarily unavailable); 3.00 s of CPU"));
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
