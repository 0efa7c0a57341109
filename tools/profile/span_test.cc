#include "tools/profile/span.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tools/profile/caveats.h"
#include "tools/profile/time_text.h"
#include "tools/profile/timeline_codec.h"

namespace profrt::tools {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kDay = 86'400;
// 2026-05-31 09:35:00 in the zone of these tests, which is two hours ahead of UTC.
constexpr int64_t kStart = 1'780'212'900 * kSecond;

class SpanTest : public ::testing::Test {
 protected:
  SpanTest() {
    setenv("TZ", "XYZ-2", 1);
    profile_.timeline.has_times = true;
    profile_.timeline.run_start_ns = kStart;
    RunFor(120);
  }
  void RunFor(int64_t seconds) { profile_.timeline.extent = {kStart, kStart + seconds * kSecond}; }

  // In seconds from the start.
  std::pair<double, double> Resolved(const SpanQuery& query) const {
    const absl::StatusOr<Span> span = ResolveSpan(query, profile_);
    EXPECT_TRUE(span.ok()) << span.status();
    if (!span.ok()) return {};
    return {static_cast<double>(span->begin_ns - kStart) / kSecond,
            static_cast<double>(span->end_ns - kStart) / kSecond};
  }
  std::string Error(const SpanQuery& query) const {
    return std::string(ResolveSpan(query, profile_).status().message());
  }

  Profile profile_;
};

TEST_F(SpanTest, EverySpellingOfOneTimeMeansTheSame) {
  for (const char* time :
       {"90", "90s", "1m30s", " 1M 30S\r\n", "1.5 min", "90000ms", "+90 seconds", "09:36:30",
        "9:36:30 AM", "07:36:30Z", "2026-05-31T09:36:30", "2026-05-31 09:36:30.000",
        "2026-05-31t07:36:30z", "2026-05-31T08:06:30+00:30", "2026-05-31T02:36:30-0500",
        "20260531T073630Z"}) {
    EXPECT_EQ(Resolved({time, "", ""}), std::pair(90.0, 120.0)) << time;
    EXPECT_EQ(Resolved({"", time, ""}), std::pair(0.0, 90.0)) << time;
  }
}

TEST_F(SpanTest, IsCutToTheRun) {
  EXPECT_EQ(Resolved({"", "", "10s"}), std::pair(110.0, 120.0));
  EXPECT_EQ(Resolved({"", "1m", "10s"}), std::pair(50.0, 60.0));
  EXPECT_EQ(Resolved({"", "", "2 days"}), std::pair(0.0, 120.0));
  EXPECT_EQ(Resolved({"09:30", "09:35:17.5", ""}), std::pair(0.0, 17.5));
  EXPECT_EQ(Resolved({"2026-05-31", "9:40", ""}), std::pair(0.0, 120.0));
  EXPECT_EQ(Resolved({"", "9:40", ""}), std::pair(0.0, 120.0));
}

TEST_F(SpanTest, ATimeOfDayIsTheLatestInALongRun) {
  RunFor(3 * kDay + 60);
  EXPECT_EQ(Resolved({"09:35:10", "09:35:12", ""}), std::pair(3.0 * kDay + 10, 3.0 * kDay + 12));
  EXPECT_EQ(Resolved({"09:37", "09:38", ""}), std::pair(2.0 * kDay + 120, 2.0 * kDay + 180));
  const auto [begin, end] = Resolved({"23:55", "00:05", ""});
  EXPECT_EQ(end - begin, 600);
  EXPECT_GT(begin, 2 * kDay);
  EXPECT_THAT(Error({"09:38", "09:37", ""}), HasSubstr("ends before it begins"));
}

TEST_F(SpanTest, AnErrorNamesTheCauseAndTheRange) {
  const std::pair<SpanQuery, const char*> kCases[] = {
      {{"noon", "", ""}, "--from: 'noon' is not a time"},
      {{"", "25:00", ""}, "--to: '25:00' is not a time"},
      {{"2026-02-30", "", ""}, "is not a time"},
      {{"-5s", "", ""}, "is not a time"},
      {{"1h30", "", ""}, "is not a time"},
      {{"1e99", "", ""}, "is not a time"},
      {{"", "", "0"}, "--last: '0' is not a duration"},
      {{"", "", "09:35"}, "is not a duration"},
      {{"1s", "", "5s"}, "--last and --from"},
      {{"20s", "10s", ""}, "ends before it begins"},
      {{"09:36", "09:35:30", ""}, "ends before it begins"},
      {{"5m", "", ""}, "begins after the profile ends"},
      {{"10:00", "10:01", ""}, "begins after the profile ends"},
      {{"9999-01-01", "", ""}, "begins after the profile ends"},
      {{"09:00", "09:10", ""}, "ends before the profile begins"},
  };
  for (const auto& [query, cause] : kCases) {
    EXPECT_THAT(Error(query),
                AllOf(HasSubstr(cause), EndsWith("; the profile covers 2026-05-31 09:35:00 to "
                                                 "09:37:00 (0s to 2m into the run)")));
  }
}

TEST_F(SpanTest, AProfileWithNoTimesStaysWholeAndSaysWhy) {
  profile_.timeline = {};
  profile_.sample_types = {{"cpu", "nanoseconds"}};
  profile_.AddSample({}, std::array{kSecond}, 0);
  profile_.time_ns = kStart;
  profile_.header.emplace().version = 1;
  SelectSpan(ResolveSpan({"", "", "10s"}, profile_).value(), profile_);
  EXPECT_EQ(profile_.Total(), kSecond);
  EXPECT_THAT(profile_.timeline.NoteTexts(),
              ElementsAre(HasSubstr("whole profile: it has format version 1")));
}

TEST(AddExtent, TimeIsUnsampledJustWhereNoInputWasSampling) {
  const auto run = [](Span extent, Span pause) {
    Timeline timeline;
    timeline.has_times = true;
    timeline.extent = extent;
    timeline.gaps = {{pause, Gap::Kind::kPaused}};
    return timeline;
  };
  const std::array runs = {run({0, 100}, {10, 60}), run({20, 80}, {40, 70}),
                           run({200, 300}, {250, 260})};
  std::array order = {0, 1, 2};
  do {
    Timeline sum;
    for (const int index : order) AddExtent(sum, runs[index]);
    EXPECT_THAT(
        sum.gaps,
        ElementsAre(Gap{{10, 20}, Gap::Kind::kPaused}, Gap{{40, 60}, Gap::Kind::kPaused},
                    Gap{{100, 200}, Gap::Kind::kPaused}, Gap{{250, 260}, Gap::Kind::kPaused}));
    EXPECT_EQ(sum.SampledNs(), 160);
  } while (std::ranges::next_permutation(order).found);
}

TEST(Notes, KeepTheirKindsThroughAnExportWhateverTheySay) {
  Timeline timeline;
  timeline.notes = {{"few were kept", Note::Kind::kEstimate},
                    {"it is gone", Note::Kind::kOutOfReach},
                    {"nothing is thinned or out of reach"}};
  EXPECT_EQ(DecodeTimeline(EncodeTimeline(timeline)).notes, timeline.notes);
  EXPECT_EQ(CaveatOnReach(timeline), "it is gone");
}

TEST(TimeText, AnOffsetReadsBack) {
  for (const int64_t ms : {0, 7, 999, 1500, 90'000, 3'600'100, 200'000'000}) {
    EXPECT_EQ(ParseDurationNs(FormatOffset(ms * 1'000'000)), ms * 1'000'000);
  }
}

}  // namespace
}  // namespace profrt::tools
