#include "runtime/accounting/fault_tally.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <vector>

namespace profrt {
namespace {

using Found = FaultTally::Found;
constexpr int64_t kTickNs = 4'000'000;

struct Tick {
  int64_t growth;
  Found found;
  std::string function;
};

std::map<std::string, int64_t> Share(const std::vector<Tick>& ticks) {
  std::map<std::string, int64_t> sums;
  FaultTally tally;
  int64_t count = 1000;
  tally.Start(count);
  std::string last = "none";
  for (const Tick& tick : ticks) {
    const FaultTally::Shares shares = tally.AtTick(count += tick.growth, tick.found, 1, kTickNs);
    if (shares.last != 0) sums[last] += shares.last;
    if (shares.here != 0) sums[last = tick.function] += shares.here;
  }
  if (const int64_t rest = tally.TakeRest(count); rest != 0) sums["rest"] = rest;
  return sums;
}

using Sums = std::map<std::string, int64_t>;

TEST(FaultTally, CodeThatRunsAfterTheFaultsGetsNone) {
  EXPECT_EQ(Share({{600, Found::kUserCode, "computes"},
                   {600, Found::kSystemCall, "waits"},
                   {300, Found::kFault, "dirties"}}),
            (Sums{{"dirties", 1500}}));
}

TEST(FaultTally, TheTailOfABurstStaysWithIt) {
  EXPECT_EQ(Share({{2000, Found::kFault, "first"},
                   {1500, Found::kUserCode, "computes"},
                   {0, Found::kUserCode, "computes"},
                   {700, Found::kFault, "second"}}),
            (Sums{{"first", 3500}, {"second", 700}}));
}

TEST(FaultTally, CallsThatKeepFaultingGetTheirOwn) {
  EXPECT_EQ(Share({{0, Found::kSystemCall, "read"}, {2000, Found::kSystemCall, "read"}}),
            (Sums{{"read", 2000}}));
}

TEST(FaultTally, AStringInstructionIsBlamedOnlyAmongManyFaults) {
  EXPECT_EQ(Share({{20, Found::kFaultOrString, "copies"}, {2000, Found::kFaultOrString, "fills"}}),
            (Sums{{"fills", 2020}}));
}

TEST(FaultTally, EachFaultIsGivenOutOnce) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Tick> ticks(50);
    int64_t left = 0;
    for (Tick& tick : ticks) {
      tick = {static_cast<int64_t>(random() % 4000 >> random() % 12),
              static_cast<Found>(random() % 4), "f"};
      left += tick.growth;
    }
    for (const auto& [function, sum] : Share(ticks)) left -= sum;
    ASSERT_EQ(left, 0);
  }
}

}  // namespace
}  // namespace profrt
