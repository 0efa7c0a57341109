#include "tools/profile/profile.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "tools/base/text.h"
#include "tools/profile/decode.h"
#include "tools/profile/encode.h"
#include "tools/profile/facts.h"
#include "tools/profile/fake_run.h"
#include "tools/profile/gzip.h"
#include "tools/profile/read.h"
#include "tools/profile/roles.h"
#include "tools/profile/window.h"

namespace profrt::tools {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Times = std::map<std::string, int64_t>;

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

Times ByTitle(const Profile& profile) {
  Times times;
  for (const Sample& sample : profile.samples) {
    EXPECT_GE(profile.Value(sample), 0);
    if (profile.Value(sample) == 0) continue;
    const std::vector<std::string> names = profile.FunctionNames(sample);
    times[names.empty() ? profile.LabelText(sample, "process") : names[0]] += profile.Value(sample);
  }
  return times;
}

void NextGeneration(FakeRun& run) {
  run.ClearHiddenBank();
  run.ShowHiddenBank();
}

class FileTest : public ::testing::Test {
 protected:
  std::string Bytes() const {
    std::ifstream in(path_, std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
  }

  std::string path_ = ::testing::TempDir() + "/profile";
  FakeRun run_{path_, 1};
};

TEST_F(FileTest, ReadsPastAbandonedRecords) {
  run_.Count("a", 5);
  run_.AbandonRecords();
  run_.Count("b", 7);
  run_.Count("a", 1);
  run_.header().real_cpu_ns = 14;
  const Times expected = {{"a", 6}, {"b", 7}};
  const Profile profile = Must(ReadProfile(path_));
  EXPECT_EQ(ByTitle(profile), expected);
  EXPECT_EQ(profile.header->real_cpu_ns, 14);
  EXPECT_EQ(ByTitle(Must(DecodePprof(Bytes()))), expected);
  EXPECT_EQ(ByTitle(Must(DecodePprof(Must(ReadSnapshotAsPprof(path_))))), expected);
  EXPECT_EQ(ByTitle(Must(ParseProfile(Gzip(Bytes())))), expected);

  const Profile exported = Must(ParseProfile(ExportPprof(profile)));
  EXPECT_EQ(ByTitle(exported), expected);
  EXPECT_EQ(exported.header->real_cpu_ns, 14);
  EXPECT_EQ(exported.header->run_token, 0);
}

TEST_F(FileTest, ReadsTwoGenerationsAndKeepsTheTotal) {
  run_.Count("a", 1);
  NextGeneration(run_);
  run_.Count("b", 10);
  EXPECT_EQ(ByTitle(Must(ReadProfile(path_))), (Times{{"a", 1}, {"b", 10}}));
  NextGeneration(run_);
  run_.Count("c", 100);
  EXPECT_EQ(ByTitle(Must(ReadProfile(path_))), (Times{{"[collected]", 1}, {"b", 10}, {"c", 100}}));
  run_.ClearHiddenBank();
  EXPECT_EQ(ByTitle(Must(ReadProfile(path_))), (Times{{"[collected]", 11}, {"c", 100}}));
}

TEST_F(FileTest, NamesDamage) {
  run_.Count("a", 1);
  const std::string good = Bytes();
  const auto error = [](const std::string& bytes) {
    return std::string(ParseProfile(bytes).status().message());
  };
  EXPECT_THAT(error(good.substr(0, 4096)), HasSubstr("cut short: it has 4096 of its 65536 bytes"));
  EXPECT_THAT(error(good.substr(0, 100)), HasSubstr("cut short"));
  std::string bad = good;
  bad[offsetof(format::Header, version)] = 9;
  EXPECT_THAT(error(bad), HasSubstr("format version 9"));
  bad = good;
  bad.replace(format::Layout(good.size()).banks[0].regions[0].begin, 8, 8, '\xff');
  EXPECT_THAT(error(bad), HasSubstr("damaged: no valid record at byte"));
}

TEST_F(FileTest, SurvivesScribbles) {
  for (int i = 0; i < 20; ++i) {
    run_.Count(std::string(i + 1, 'x'), i + 1);
    if (i == 10) NextGeneration(run_);
  }
  std::mt19937 random(1);
  for (const std::string& good : {Bytes(), EncodePprof(Must(ReadProfile(path_)))}) {
    std::vector<size_t> used;
    for (size_t i = 0; i < good.size(); ++i) {
      if (good[i] != 0) used.push_back(i);
    }
    int refused = 0;
    constexpr int kTrials = 3000;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::string bytes = good;
      for (int i = 0; i <= trial % 3; ++i) {
        bytes[used[random() % used.size()]] = static_cast<char>(random());
      }
      const absl::StatusOr<Profile> profile = ParseProfile(bytes);
      refused += profile.ok() ? 0 : 1;
      if (!profile.ok()) continue;
      ASSERT_EQ(Must(ParseProfile(ExportPprof(*profile))).Total(), profile->Total());
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, kTrials);
  }
}

TEST_F(FileTest, WindowHoldsOnlyWhatIsNew) {
  run_.Count("a", 1);
  run_.header().real_cpu_ns = 50;
  WindowReader reader = Must(WindowReader::Open(path_));
  run_.Count("a", 2);
  NextGeneration(run_);
  run_.Count("a", 4, /*late=*/true);
  run_.Count("b", 8);
  run_.header().real_cpu_ns = 70;
  const Profile window = Must(reader.Take());
  EXPECT_EQ(ByTitle(window), (Times{{"a", 6}, {"b", 8}}));
  EXPECT_EQ(window.header->real_cpu_ns, 20);
  run_.CreditLateWriters();
  EXPECT_EQ(ByTitle(Must(reader.Take())), Times());
}

TEST_F(FileTest, WindowShowsMissedGenerationsAsCollected) {
  for (const bool polls : {true, false}) {
    WindowReader reader = Must(WindowReader::Open(path_));
    for (const char* title : {"a", "b", "c"}) {
      run_.Count(title, 1);
      NextGeneration(run_);
      ASSERT_TRUE(!polls || reader.Poll().ok());
    }
    EXPECT_EQ(ByTitle(Must(reader.Take())), polls ? (Times{{"a", 1}, {"b", 1}, {"c", 1}})
                                                  : (Times{{"[collected]", 2}, {"c", 1}}));
  }
}

TEST_F(FileTest, WindowFollowsARestart) {
  WindowReader reader = Must(WindowReader::Open(path_));
  run_.Count("old", 1);
  std::filesystem::remove(path_);
  ASSERT_TRUE(reader.Poll().ok());
  run_.Count("old", 2);
  FakeRun next(path_, 2);
  next.Count("new", 4);
  EXPECT_EQ(ByTitle(Must(reader.Take())), (Times{{"old", 3}, {"new", 4}}));

  next.Count("new", 8);
  FakeRun wall(path_, 3, format::Mode::kWall);
  wall.Count("wall", 16);
  EXPECT_EQ(ByTitle(Must(reader.Take())), (Times{{"new", 8}}));
  const Profile last = Must(reader.Take());
  EXPECT_EQ(ByTitle(last), (Times{{"wall", 16}}));
  EXPECT_EQ(last.sample_types[1].type, "wall");
}

TEST_F(FileTest, WindowOnAFileThatWasCutFailsUntilTheNextRun) {
  WindowReader reader = Must(WindowReader::Open(path_));
  std::filesystem::resize_file(path_, 4096);
  EXPECT_THAT(std::string(reader.Take().status().message()), HasSubstr("cut short"));
  FakeRun next(path_, 2);
  next.Count("new", 4);
  reader.Poll().IgnoreError();
  EXPECT_EQ(ByTitle(Must(reader.Take())), (Times{{"new", 4}}));
}

TEST_F(FileTest, WindowsSumToTheTruthWhileAWriterAndACollectorRun) {
  WindowReader reader = Must(WindowReader::Open(path_));
  Times truth;
  int64_t total = 0;
  std::atomic<bool> done = false;
  std::thread writer([&] {
    std::mt19937 random(2);
    for (int i = 1; i <= 200'000; ++i) {
      const std::string title(1 + random() % 12, 't');
      const int64_t time = 1 + random() % 9;
      run_.Count(title, time);
      truth[title] += time;
      total += time;
      if (random() % 100 == 0) NextGeneration(run_);
    }
    done = true;
  });
  Times seen;
  int64_t seen_total = 0;
  for (bool last = false; !last;) {
    last = done;
    const absl::StatusOr<Profile> window = reader.Take();
    EXPECT_TRUE(window.ok()) << window.status();
    if (!window.ok()) break;
    for (const auto& [title, time] : ByTitle(*window)) seen[title] += time;
    seen_total += window->Total();
  }
  writer.join();
  EXPECT_EQ(seen_total, total);
  for (const auto& [title, time] : truth) EXPECT_LE(seen[title], time);
}

TEST(FactsTest, EachComesBackByItsNameBesideOnesThatAreNotKnown) {
  format::Header header = {};
  header.mode = format::Mode::kWall;
  header.paused_cpu_ns = 5;
  header.step_samples[format::kIdsDropped] = 6;
  header.losses[format::kDiskRefused] = {7, 8, 9};
  const std::string unknown = "\x0a\x07\x0a\x03new\x10\x2a";
  const format::Header decoded = DecodeFacts(unknown + EncodeFacts(header) + unknown);
  EXPECT_EQ(std::memcmp(&decoded, &header, sizeof header), 0);
  EXPECT_THAT(EncodeFacts(header), HasSubstr("ids_dropped.samples"));
}

TEST_F(FileTest, TakesItsRegionsFromTheTableAndRefusesOneThatDoesNotFit) {
  run_.Count("a", 1);
  std::string bytes = Bytes();
  format::Layout& layout = reinterpret_cast<format::FileStart*>(bytes.data())->layout;
  // As a later release might, to make room for something new.
  layout.timeline.begin += 1024;
  EXPECT_EQ(Must(ParseProfile(bytes)).Total(), 1);
  layout.timeline.end = bytes.size() + 8;
  EXPECT_THAT(std::string(ParseProfile(bytes).status().message()), HasSubstr("table of regions"));
}

TEST(GzipTest, JoinsMembersAndRefusesPastTheLimit) {
  EXPECT_EQ(Must(Gunzip(Gzip("ab") + Gzip("cd"), 100)).bytes(), "abcd");
  const std::string bomb = Gzip(std::string(3 << 20, '\0'));
  EXPECT_EQ(Must(Gunzip(bomb, 3 << 20)).size, 3 << 20);
  EXPECT_EQ(Gunzip(bomb, 2 << 20).status().message(), "unpacks to more than the limit of 2 MiB");
}

TEST(TextTest, EscapesOnlyWhatIsUnsafe) {
  EXPECT_EQ(Printable("caf\u00e9 <b>;"), "caf\u00e9 <b>;");
  EXPECT_EQ(Printable("a\n\033[0m\xc2\x9b"), R"(a\x0a\x1b[0m\xc2\x9b)");
  EXPECT_EQ(ValidUtf8("a\n\xff\xed\xa0\x80\xc0\xaf\xe2\x82"),
            "a\n"
            R"(\xff\xed\xa0\x80\xc0\xaf\xe2\x82)");
}

// Each entry is a pid and one of its titles.
std::vector<std::string> RolesOf(const std::vector<std::pair<int, std::string>>& titles) {
  Profile profile;
  for (const auto& [pid, title] : titles) {
    profile.label_sets.push_back(
        {{profile.strings.Intern("process"), profile.strings.Intern(title)},
         {profile.strings.Intern("pid"), 0, pid}});
  }
  const Roles roles(profile);
  std::vector<std::string> names;
  for (uint32_t set = 0; set < titles.size(); ++set) names.push_back(roles.Name(roles.Of(set)));
  return names;
}

TEST(RolesTest, DropsDetails) {
  const std::pair<std::string, std::string> kCases[] = {
      {"nginx: master process /usr/sbin/nginx -c x", "nginx: master process"},
      {"postgres: alice shop [local] UPDATE", "postgres: alice shop"},
      {"postgres: 15/main: alice shop 10.0.0.1(5121) idle", "postgres: 15/main: alice shop"},
      {"postgres: 15/main: checkpointer ", "postgres: 15/main: checkpointer"},
      {"postgres: checkpointer performing shutdown checkpoint", "postgres: checkpointer"},
      {"postgres: parallel worker for PID 7", "postgres: parallel worker"},
      {"php-fpm: pool billing", "php-fpm: pool billing"},
      {"php-fpm: pool www", "php-fpm: pool www"},
      {"gunicorn: worker [app:app]", "gunicorn: worker"},
      {"redis-rdb-bgsave 127.0.0.1:6379", "redis-rdb-bgsave"},
      {"/usr/lib/chromium/chromium --type=renderer --id=7", "chromium --type=renderer"},
      {"app: GET /a?b=1", "app"},
      {"Job 2 v.py: grandchild", "Job 2 v.py: grandchild"},
      {"python3.11", "python3.11"},
      {"", ""},
  };
  for (const auto& [title, role] : kCases) EXPECT_THAT(RolesOf({{1, title}}), ElementsAre(role));
}

TEST(RolesTest, KeepsModesApartThatShareAPidInTheirOwnNamespaces) {
  EXPECT_THAT(RolesOf({{1, "app --type=a"}, {1, "app --type=b"}, {1, "app --type=c"}}),
              ElementsAre("app --type=a", "app --type=b", "app --type=c"));
}

TEST(RolesTest, KeepsAWorkerApartFromTheMasterThatItWasForkedFrom) {
  EXPECT_THAT(RolesOf({{2, "nginx"},
                       {2, "nginx: master process nginx"},
                       {2, "nginx: worker process"},
                       {2, "nginx: worker process is shutting down"},
                       {3, "nginx: cache manager process"}}),
              ElementsAre("nginx", "nginx: master process", "nginx: worker process",
                          "nginx: worker process", "nginx: cache manager process"));
}

TEST(RolesTest, JoinsTitlesThatChangeWithRequestsOrWorkers) {
  EXPECT_THAT(
      RolesOf({{1, "app: worker busy"}, {1, "app: worker reading"}, {2, "app: worker writing"}}),
      Each("app: worker"));
  EXPECT_THAT(
      RolesOf({{1, "app: idle"}, {1, "app: reading"}, {1, "app: writing"}, {2, "app: master"}}),
      ElementsAre("app", "app", "app", "app: master"));
  EXPECT_THAT(RolesOf({{1, "unicorn worker[0] -c x"}, {2, "unicorn worker[11] -c x"}}),
              Each("unicorn worker[N]"));
  std::vector<std::pair<int, std::string>> users;
  for (char c = 'a'; c <= 'z'; ++c) users.emplace_back(c, std::string("imap: session user") + c);
  EXPECT_THAT(RolesOf(users), Each("imap: session"));
}

}  // namespace
}  // namespace profrt::tools
