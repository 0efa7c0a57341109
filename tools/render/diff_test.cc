#include "tools/render/diff.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "tools/profile/merge.h"
#include "tools/profile/span.h"
#include "tools/render/made_up_run.h"

namespace profrt::tools {
namespace {

// Samples a program whose functions take known times, in an order that is left to chance.
class Simulation {
 public:
  // Each thread's timer starts at a random phase, so it takes the same number of samples, to one.
  Profile Run(const std::vector<double>& seconds, uint32_t threads) {
    std::discrete_distribution<size_t> function(seconds.begin(), seconds.end());
    const double each = std::reduce(seconds.begin(), seconds.end()) / threads;
    MadeUpRun run(each);
    for (uint32_t tid = 1; tid <= threads; ++tid) {
      const double phase = std::uniform_real_distribution(0.0, 1.0)(random_);
      for (int i = 0; (i + phase) / 250 < each; ++i) {
        run.Add((i + phase) / 250, "f" + std::to_string(function(random_)), {tid}, 0);
      }
    }
    return std::move(run.profile());
  }

  std::mt19937_64& random() { return random_; }

 private:
  std::mt19937_64 random_{14};  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat
};

Comparison Compared(Profile before, Profile after, Scaling scaling = {}) {
  const std::array coverages = {MeasureCoverage(before), MeasureCoverage(after)};
  return Compare({std::move(before), coverages[0]}, {std::move(after), coverages[1]}, scaling)
      .value();
}

Comparison SpanAgainstRest(const Profile& profile, Span span) {
  Profile rest = Compact(profile);
  Profile part = Compact(profile);
  SelectRest(span, rest);
  SelectSpan(span, part);
  return Compared(std::move(rest), std::move(part), {.per_second = true});
}

struct Program {
  std::vector<double> seconds;
  uint32_t threads;
};

class FailAbove : public testing::TestWithParam<Program> {
 protected:
  static constexpr int kTrials = 200;

  int Failures(const std::vector<double>& after) {
    const Program& program = GetParam();
    int failures = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      Profile before = simulation_.Run(program.seconds, program.threads);
      const Comparison comparison =
          Compared(std::move(before), simulation_.Run(after, program.threads));
      failures += Regressions(comparison, 0.05).empty() ? 0 : 1;
    }
    return failures;
  }

 private:
  Simulation simulation_;
};

TEST_P(FailAbove, PassesLikeRuns) { EXPECT_LE(Failures(GetParam().seconds), kTrials / 100); }

TEST_P(FailAbove, FailsARunThatOneFunctionMakesATenthSlower) {
  std::vector<double> slower = GetParam().seconds;
  slower.back() += std::reduce(slower.begin(), slower.end()) / 10;
  EXPECT_EQ(Failures(slower), kTrials);
}

INSTANTIATE_TEST_SUITE_P(Programs, FailAbove,
                         testing::Values(Program{{0.25, 0.25}, 1}, Program{{1, 0.5, 0.3, 0.2}, 2},
                                         Program{std::vector(20, 0.1), 1}, Program{{2, 1, 1}, 16}));

TEST(SpanAgainstRestTest, ComparesRatesAndPutsTheSpikeFirst) {
  MadeUpRun run(60);
  run.Fill(0, 60, 0.5, "serve", {1});
  run.Fill(30, 32, 0.25, "spike", {2});
  // The span has none of these, and should have half of one.
  for (int i = 0; i < 15; ++i) run.Add(i, "rare", {1});
  const Comparison comparison = SpanAgainstRest(run.profile(), MadeUpRun::Between(30, 32));
  ASSERT_EQ(comparison.functions.size(), 3);
  EXPECT_EQ(comparison.functions[0].name, "spike");
  EXPECT_EQ(comparison.functions[0].own.values, (std::array<int64_t, 2>{0, 250'000'000}));
  EXPECT_FALSE(comparison.functions[0].own.IsNoise());
  EXPECT_EQ(comparison.functions[1].name, "rare");
  EXPECT_TRUE(comparison.functions[1].own.IsNoise());
  EXPECT_NEAR(comparison.functions[2].own[0], 500'000'000, 1);
  EXPECT_NEAR(comparison.functions[2].own[1], 500'000'000, 1);
  EXPECT_THAT(DiffLine(comparison),
              testing::StartsWith("per second: the rest 501 ms, the span 750"));
}

TEST(ShortRuns, MayDifferByAFewSamples) {
  Simulation simulation;
  const Comparison comparison = Compared(simulation.Run({0.152}, 1), simulation.Run({0.172}, 1));
  EXPECT_THAT(Regressions(comparison, 0.05), testing::IsEmpty());
}

TEST(ASlowerMachine, GetsAdvice) {
  Simulation simulation;
  const auto first_line = [&](const std::vector<double>& after) {
    return Regressions(Compared(simulation.Run({2, 2}, 1), simulation.Run(after, 1)), 0.05).at(0);
  };
  EXPECT_THAT(first_line({2.4, 2.4}), testing::HasSubstr("--normalize"));
  EXPECT_THAT(first_line({2, 5}), testing::Not(testing::HasSubstr("--normalize")));
}

TEST(SpanAgainstRestTest, FindsASpikeInAFewThinnedSamples) {
  MadeUpRun run(60);
  run.profile().timeline.gaps = {{MadeUpRun::Between(0, 60), Gap::Kind::kThinned, 64}};
  for (int i = 0; i < 60 * 250; ++i) {
    run.Add(i / 250.0, i / 500 == 15 ? "spike" : "serve", {1}, i % 64 == 0 ? 64 : 0);
  }
  run.Add(30.5, "rare", {1}, 64);
  const Comparison comparison = SpanAgainstRest(run.profile(), MadeUpRun::Between(30, 32));
  ASSERT_EQ(comparison.functions.size(), 3);
  for (const Change& change : comparison.functions) {
    // The span should have 7.8 samples of `serve`, and has none by chance once in 2,500 tries.
    EXPECT_EQ(change.own.IsNoise(), change.name != "spike") << change.name;
  }
}

TEST(WholeRuns, AreNoEstimatesForHavingANote) {
  const auto variance = [](const std::vector<Note>& notes) {
    MadeUpRun run(4);
    for (int i = 0; i < 1000; ++i) run.Add(i / 250.0, "f", {1}, i % 8 == 0 ? 8 : 0);
    run.profile().timeline.notes = notes;
    Profile copy = Compact(run.profile());
    return Compared(std::move(copy), std::move(run.profile())).totals.variance;
  };
  EXPECT_EQ(variance({Note{"sampling was paused for 1s of it"}}), variance({}));
  EXPECT_GT(variance({Note{"0s to 4s is thinned to 1 sample in 8", Note::Kind::kEstimate}}),
            variance({}));
}

TEST(SpanAgainstRestTest, AllowsForThinning) {
  constexpr int kTrials = 100;
  Simulation simulation;
  int alarms = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    MadeUpRun run(20);
    run.profile().timeline.gaps = {{MadeUpRun::Between(0, 10), Gap::Kind::kThinned, 8}};
    for (int i = 0; i < 20 * 250; ++i) {
      const bool is_kept = simulation.random()() % 8 == 0;
      run.Add(i / 250.0, simulation.random()() % 2 == 0 ? "a" : "b", {1},
              i >= 10 * 250 ? 1
              : is_kept     ? 8
                            : 0);
    }
    const Comparison comparison = SpanAgainstRest(run.profile(), MadeUpRun::Between(2, 4));
    alarms += Regressions(comparison, 0.05).empty() ? 0 : 1;
  }
  EXPECT_LE(alarms, kTrials / 100);
}

}  // namespace
}  // namespace profrt::tools
