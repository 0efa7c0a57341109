#include "benchmarks/results.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace profrt::benchmarks {
namespace {

using ::testing::HasSubstr;

void RecordTimes(Results& results, const Arm& arm, const std::vector<double>& times) {
  for (size_t i = 0; i < times.size(); ++i) results.Record(arm, i, {{"time", times[i]}});
}

TEST(Results, ComparesEachRoundWithThePeerWhoseMedianIsLowest) {
  Results results(3);
  RecordTimes(results, {"profrt", false, {}}, {1, 3, 2});
  RecordTimes(results, {"lucky once", true, {}}, {1, 50, 50});
  RecordTimes(results, {"steady", true, {}}, {10, 10, 10});
  const Series ratio = Ratio(results.Of("profrt", "time"), results.OfBestPeer("time"));
  EXPECT_THAT(ComparisonTable({{"x", ratio}}), HasSubstr("| x | 0.2 | 0.1 to 0.3 |"));
}

TEST(Results, JudgesByTheMedianAndAdmitsNoise) {
  const Series values = {1, 2, 3};
  EXPECT_THAT(ComparisonTable({{"x", values, 3}}), HasSubstr("| met |"));
  EXPECT_THAT(ComparisonTable({{"x", values, 2}}), HasSubstr("| met, noisy |"));
  EXPECT_THAT(ComparisonTable({{"x", values, 1.5}}), HasSubstr("| MISSED, noisy |"));
  EXPECT_THAT(ComparisonTable({{"x", values, 0.5}}), HasSubstr("| MISSED |"));
}

TEST(Results, GivesNoVerdictWithoutAPeerOrWithANegativeBaseline) {
  Results results(1);
  RecordTimes(results, {"profrt", false, {}}, {1});
  for (const Series& baseline : {results.OfBestPeer("time"), Series{-4.0}}) {
    EXPECT_THAT(ComparisonTable({{"x", Ratio(results.Of("profrt", "time"), baseline), 1}}),
                HasSubstr("| x | not measured |  | 1 |  |"));
  }
}

}  // namespace
}  // namespace profrt::benchmarks
