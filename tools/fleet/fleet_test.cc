// What needs more samples, or more time, than the tests of the commands can make.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "tools/fleet/backlog.h"
#include "tools/fleet/coarsen.h"
#include "tools/fleet/collector_lock.h"
#include "tools/fleet/recycler.h"
#include "tools/fleet/series.h"
#include "tools/profile/decode.h"
#include "tools/profile/encode.h"
#include "tools/profile/fake_run.h"
#include "tools/profile/gzip.h"
#include "tools/profile/read.h"

namespace profrt::tools {
namespace {

constexpr int64_t kNow = 1'800'000'000'000'000'000;

// `count` samples with different stacks, of which the i'th has `first` + i nanoseconds.
Profile Window(uint32_t first, uint32_t count) {
  Profile window;
  window.sample_types = {{"cpu", "nanoseconds"}};
  window.time_ns = kNow;
  window.label_sets.emplace_back();
  window.locations.push_back({});
  for (uint32_t i = 0; i < count; ++i) {
    window.functions.push_back({window.strings.Intern(absl::StrCat("a_long_name_", first + i))});
    window.locations.push_back({kNone, first + i, {{i, 0}}});
    const int64_t value = first + i;
    window.AddSample(std::array{i + 1, 0U}, {&value, 1}, 0);
  }
  return window;
}

TEST(Backlog, IsBoundedAndKeepsAllTimeAndTheHeaviestStacks) {
  constexpr uint32_t kStep = 40'000;
  constexpr int64_t kLast = int64_t{4} * kStep;
  Backlog backlog;
  for (uint32_t first = 1; first < kLast; first += kStep) {
    backlog.Add(Window(first, kStep));
    backlog.Shrink();
  }
  const Backlog::Limits limits = {.bytes = 500'000};
  int64_t total = 0;
  size_t samples = 0;
  std::set<int64_t> times;
  std::set<int64_t> whole;
  while (!backlog.empty()) {
    const Upload upload = backlog.TakeUpload(limits, kNow);
    EXPECT_LE(Gunzip(upload.body, kMaxProfileBytes)->size, limits.bytes);
    const Profile part = ParseProfile(upload.body).value();
    EXPECT_LE(part.samples.size(), limits.samples);
    EXPECT_TRUE(times.insert(part.time_ns).second);
    total += part.Total();
    samples += part.samples.size();
    for (const Sample& sample : part.samples) {
      if (part.FunctionNames(sample).back() != "[overflow]") whole.insert(part.Value(sample));
    }
  }
  EXPECT_EQ(total, kLast * (kLast + 1) / 2);
  EXPECT_LE(samples, Backlog::kSamplesInOutage);
  EXPECT_GT(whole.size(), Backlog::kSamplesInOutage / 3);
  EXPECT_TRUE(whole.contains(kLast));
}

TEST(SeriesLabels, StayFewOverManyWindows) {
  SeriesLabels labels;
  std::map<std::string, std::set<std::string>> values;
  for (uint32_t first = 1; first < 1000; first += 250) {
    Profile window = Window(first, 250);
    const auto label = [&](const std::string& key, const std::string& text) {
      return Label{window.strings.Intern(key), window.strings.Intern(text)};
    };
    for (Sample& sample : window.samples) {
      const std::string number = absl::StrCat(window.Value(sample));
      LabelSet set = {label("request id", number)};
      for (int i = 0; i < 30; ++i) set.push_back(label(absl::StrCat("key", i), "x"));
      set.push_back(label("process", "postgres: app shop 10.0.0.1(" + number + ") idle"));
      sample.label_set = window.label_sets.size();
      window.label_sets.push_back(set);
    }
    labels.Apply(window);
    for (const Sample& sample : window.samples) {
      for (const Label& kept : window.label_sets[sample.label_set]) {
        values[window.strings[kept.key]].insert(window.LabelText(kept));
      }
    }
  }
  EXPECT_EQ(values.size(), 16);
  EXPECT_EQ(values["process"], std::set<std::string>{"postgres: app shop"});
  EXPECT_EQ(values["request_id"].size(), SeriesLabels::kMaxValues + 1);
  EXPECT_TRUE(values["request_id"].contains("250") && values["request_id"].contains("[other]"));
}

TEST(SeriesLabels, KeepEverySpanAndStepAsideForTheRequestsOwn) {
  Profile window = Window(1, 300);
  for (Sample& sample : window.samples) {
    const std::string id = absl::StrCat(window.Value(sample));
    std::vector<std::pair<std::string, std::string>> labels = {
        {"service_name", "mine"}, {"host", "db"}, {"env", "prod"}, {"a-b", "1"}, {"a.b", "2"}};
    for (int i = 0; i < 20; ++i) labels.emplace_back(absl::StrCat("key", i), "x");
    for (const char* key : {"span_id", "trace_id"}) labels.emplace_back(key, id);
    sample.label_set = window.label_sets.size();
    LabelSet& set = window.label_sets.emplace_back();
    for (const auto& [key, text] : labels) {
      set.push_back({window.strings.Intern(key), window.strings.Intern(text)});
    }
  }
  SeriesLabels({"shop", {{"host", "web1"}, {"env", "prod"}}}).Apply(window);
  for (const Sample& sample : window.samples) {
    const std::string id = absl::StrCat(window.Value(sample));
    const std::map<std::string, std::string> expected = {
        {"span_id", id}, {"trace_id", id}, {"label_service_name", "mine"}, {"label_host", "db"},
        {"a_b", "1"},    {"host", ""},     {"service_name", ""},           {"env", ""}};
    for (const auto& [key, text] : expected) ASSERT_EQ(window.LabelText(sample, key), text) << key;
    ASSERT_EQ(window.label_sets[sample.label_set].size(), 16 + 2);
  }
  EXPECT_EQ(SplitBySeries(std::move(window)).size(), 1);
}

TEST(ShrinkToFit, KeepsAllTimeAndTheHeaviestStacks) {
  constexpr int64_t kCount = 3000;
  for (const auto& [samples, bytes] :
       {std::pair<size_t, size_t>(1000, 1 << 20), {kCount, 30'000}}) {
    const Profile fitted = ShrinkToFit(Window(1, kCount), samples, bytes);
    EXPECT_LE(fitted.samples.size(), samples);
    EXPECT_LE(EncodePprof(fitted).size(), bytes);
    EXPECT_GT(fitted.samples.size(), 300);
    EXPECT_EQ(fitted.Total(), kCount * (kCount + 1) / 2);
    EXPECT_TRUE(std::ranges::any_of(fitted.samples, [&](const Sample& sample) {
      return fitted.FunctionNames(sample) == std::vector<std::string>{"a_long_name_3000"};
    }));
  }
}

TEST(ShrinkToFit, GivesUpLinesBeforeCallers) {
  Profile window = Window(1, 100);
  window.mappings.emplace_back();
  for (uint32_t i = 1; i <= 100; ++i) window.locations[i] = {0, i, {{i % 2, i}}};
  const Profile fitted = ShrinkToFit(std::move(window), 10, 1 << 20);
  ASSERT_EQ(fitted.samples.size(), 2);
  EXPECT_EQ(fitted.FunctionNames(fitted.samples[0]), std::vector<std::string>{"a_long_name_2"});
}

class RecyclerTest : public ::testing::Test {
 protected:
  // As if writers had used half of the shown bank.
  void Fill() {
    const format::Layout layout(run_.header().file_size);
    const format::BankLayout& bank = layout.banks[1 - Generation() % 2];
    auto* const file = reinterpret_cast<char*>(&run_.header());
    reinterpret_cast<format::BankHeader*>(file + bank.whole.begin)->cursors[format::kStrings] =
        bank.regions[format::kStrings].end - 8 * ++fills_;
  }
  uint64_t Generation() { return MeasureUse(*file_).generation; }
  int64_t ShownTotal() { return DecodePprof(ReadSnapshotAsPprof(path_).value())->Total(); }
  bool IsDueIn(Recycler::Clock::duration wait) {
    return recycler_->IsDue(Recycler::Clock::now() + wait);
  }

  std::string path_ = ::testing::TempDir() + "/recycled";
  FakeRun run_{path_, 1};
  std::unique_ptr<InputFile> file_ = InputFile::Open(path_).value();
  std::unique_ptr<Recycler> recycler_ = Recycler::Open(*file_).value();
  uint32_t fills_ = 0;
};

TEST_F(RecyclerTest, CarriesMoreTimeThanACounterHoldsAndCreditsLateWriters) {
  constexpr int64_t kTwoYears = format::kMaxCounter - 1000;
  for (const char* title : {"a", "b", "c"}) run_.Count(title, kTwoYears);
  for (int round = 1; round <= 3; ++round) {
    Fill();
    ASSERT_TRUE(IsDueIn(Recycler::kGrace));
    ASSERT_TRUE(recycler_->StartGeneration().ok());
    if (round == 1) run_.Count("a", 7);  // It still takes the first bank for the shown one.
    EXPECT_FALSE(IsDueIn(Recycler::kGrace));
    EXPECT_EQ(ShownTotal(), 3 * kTwoYears + 7);
  }
  EXPECT_EQ(Generation(), 4);
}

TEST_F(RecyclerTest, WaitsLongerForAnUnfinishedRecord) {
  run_.AbandonRecords();
  Fill();
  ASSERT_TRUE(IsDueIn({}));
  const Recycler::Clock::time_point before = Recycler::Clock::now();
  ASSERT_TRUE(recycler_->StartGeneration().ok());
  Fill();
  EXPECT_FALSE(recycler_->IsDue(before + Recycler::kPendingGrace / 2));
  EXPECT_TRUE(IsDueIn(Recycler::kPendingGrace));
}

TEST_F(RecyclerTest, OnlyOneOfTwoCollectorsStartsAGeneration) {
  const std::unique_ptr<Recycler> other = Recycler::Open(*file_).value();
  Fill();
  ASSERT_TRUE(IsDueIn({}) && other->IsDue(Recycler::Clock::now()));
  const int fd = open(path_.c_str(), O_RDWR);
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  ASSERT_EQ(fcntl(fd, F_OFD_SETLK, &lock), 0);
  EXPECT_TRUE(recycler_->StartGeneration().ok());
  EXPECT_EQ(Generation(), 1);
  close(fd);
  EXPECT_TRUE(recycler_->StartGeneration().ok() && other->StartGeneration().ok());
  EXPECT_EQ(Generation(), 2);
}

// As on NFS, where the writers' flock() is a read lock on the whole file.
TEST_F(RecyclerTest, CollectorsTakeTurnsUnderTheWritersReadLock) {
  const InputFile writer(open(path_.c_str(), O_RDWR));
  struct flock whole = {};
  whole.l_type = F_RDLCK;
  ASSERT_EQ(fcntl(writer.fd(), F_OFD_SETLK, &whole), 0);
  Fill();
  ASSERT_TRUE(IsDueIn({}));
  const InputFile other(open(path_.c_str(), O_RDWR));
  {
    const CollectorLock held(other.fd());
    ASSERT_TRUE(held.status().ok());
    EXPECT_TRUE(recycler_->StartGeneration().ok());
    // The last writer leaves, and comes back.
    for (const int16_t type : {F_UNLCK, F_RDLCK}) {
      whole.l_type = type;
      ASSERT_EQ(fcntl(writer.fd(), F_OFD_SETLK, &whole), 0);
      for (int i = 0; i < 10; ++i) recycler_->StartGeneration().IgnoreError();
    }
    EXPECT_EQ(recycler_->StartGeneration().message(), "another process holds its lock");
    EXPECT_EQ(Generation(), 1);
  }
  EXPECT_TRUE(recycler_->StartGeneration().ok());
  EXPECT_EQ(Generation(), 2);
}

}  // namespace
}  // namespace profrt::tools
