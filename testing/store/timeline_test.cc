// Spans of time add up to what was written, whatever becomes of the rings and their writers.

#include "runtime/store/timeline.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <random>
#include <set>

#include "runtime/format/rings.h"
#include "runtime/store/profile_file.h"
#include "testing/library/script.h"
#include "testing/store/killing.h"
#include "testing/support/burn.h"
#include "tools/fleet/recycler.h"
#include "tools/profile/coverage.h"
#include "tools/profile/encode.h"
#include "tools/profile/merge.h"
#include "tools/profile/pause.h"
#include "tools/profile/read.h"
#include "tools/profile/span.h"
#include "tools/profile/window.h"

namespace profrt::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using tools::Span;

constexpr int64_t kMs = 1'000'000;
constexpr int64_t kStartNs = int64_t{1'700'000'000} * 1000 * kMs;

// By thread name, in milliseconds.
using Sums = std::map<std::string, int64_t>;

Sums SumsOf(const tools::Profile& profile) {
  Sums sums;
  for (const tools::Sample& sample : profile.samples) {
    sums[profile.LabelText(sample, "thread")] += profile.Value(sample) / kMs;
  }
  return sums;
}

tools::Profile Part(const tools::Profile& whole, Span span, auto select) {
  tools::Profile part = tools::Compact(whole);
  select(span, part);
  return part;
}

// A file with a clock of our own, in which each sample takes a millisecond.
class Timeline : public ::testing::Test {
 protected:
  void Create(uint32_t size, format::Mode mode = format::Mode::kCpu) {
    format::Header header = {};
    header.mode = mode;
    header.file_size = size;
    header.period_ns = kMs;
    header.fault_period = 100;
    header.start_time_ns = kStartNs;
    ASSERT_EQ(JoinOrCreateFile(
                  path_.c_str(), [&] { return header; }, store_)
                  .error,
              0);
  }
  void TearDown() override {
    if (store_.mapping().data() != nullptr) store_.Unmap();
  }

  void Count(int64_t at_ms, const std::string& thread, pid_t pid = 7, uint64_t amount = kMs) const {
    const Generation generation = store_.Current();
    const uint32_t location = generation.InternLocation(0, 0x1000, 100);
    const Label label = {format::kThreadText, generation.InternString(thread, 100), 0};
    CountAt(store_, generation, generation.InternSample({&location, 1}, {&label, 1}, 100),
            {1, amount}, {kStartNs + at_ms * kMs, pid, pid + 1});
  }

  static Span Between(int64_t from_ms, int64_t to_ms) {
    return {kStartNs + from_ms * kMs, kStartNs + to_ms * kMs};
  }
  // As if the run had ended.
  tools::Profile Read() const { return tools::ParseProfile(Contents(path_)).value(); }
  tools::Profile Read(int64_t from_ms, int64_t to_ms) const {
    return Part(Read(), Between(from_ms, to_ms), tools::SelectSpan);
  }
  // As `profrt pause` and `resume` do.
  void Pause(int64_t from_ms, int64_t to_ms) const {
    const format::Extent table = store_.layout().pauses;
    const Span span = Between(from_ms, to_ms);
    auto* const pauses = reinterpret_cast<format::Pause*>(store_.mapping().data() + table.begin);
    pauses[store_.header().pauses++ % (table.size() / sizeof *pauses)] = {
        static_cast<uint64_t>(span.begin_ns), static_cast<uint64_t>(span.end_ns)};
    store_.header().paused_ns += span.length_ns();
  }
  // From `ms` on, works for 10 ms and pauses for 10 ms, `count` times. Returns the time after that.
  int64_t WorkByFits(int64_t ms, int count) const {
    for (int i = 0; i < count; ++i, ms += 20) {
      for (int step = 0; step < 10; ++step) Count(ms + step, "worker");
      Pause(ms + 10, ms + 20);
    }
    return ms;
  }
  int64_t Capacity() const { return format::Rings(store_.layout().timeline).capacity(); }

  std::string path_ = FreshPath("profile");
  Store store_;
};

TEST_F(Timeline, ARecentSpanAndTheRestAreExactAlsoInAnExport) {
  Create(1 << 20);
  for (int ms = 0; ms < 1000; ++ms)
    Count(ms, ms >= 400 && ms < 450 ? "spike" : "usual", 10 + ms / 100);
  for (const tools::Profile& whole :
       {Read(), tools::ParseProfile(tools::ExportPprof(Read())).value()}) {
    const tools::Profile span = Part(whole, Between(390, 420), tools::SelectSpan);
    EXPECT_EQ(SumsOf(span), (Sums{{"usual", 10}, {"spike", 20}}));
    EXPECT_THAT(span.timeline.NoteTexts(), IsEmpty());
    EXPECT_EQ(tools::MeasureCoverage(span).processes, 2) << "ids come from the rings";
    const tools::Profile rest = Part(whole, Between(390, 420), tools::SelectRest);
    EXPECT_EQ(SumsOf(rest), (Sums{{"usual", 940}, {"spike", 30}}));
    EXPECT_NEAR(rest.timeline.SampledNs(), 970 * kMs, kMs);
    const tools::Profile exported = tools::ParseProfile(tools::ExportPprof(span)).value();
    EXPECT_EQ(exported.RunStartNs(), kStartNs);
    EXPECT_EQ(SumsOf(Part(exported, Between(395, 405), tools::SelectSpan)),
              (Sums{{"usual", 5}, {"spike", 5}}));
  }
}

TEST_F(Timeline, AWholeRunGetsItsIdsBackAndKeepsItsTotals) {
  Create(64 << 10);
  const int64_t count = 3 * Capacity();
  for (int ms = 0; ms < count; ++ms) Count(ms, "worker", ms < count - 50 ? 10 : 20);
  tools::Profile profile = Read();
  tools::RestoreIds(profile);
  std::map<int64_t, int64_t> by_pid;
  int64_t samples = 0;
  for (const tools::Sample& sample : profile.samples) {
    by_pid[profile.LabelNumber(sample, "pid")] += profile.Value(sample);
    samples += profile.Values(sample)[0];
  }
  EXPECT_EQ(by_pid[20], 50 * kMs);
  EXPECT_EQ(by_pid[10], (Capacity() - 50) * kMs);
  EXPECT_EQ(profile.Total(), count * kMs);
  EXPECT_EQ(samples, count);
}

TEST_F(Timeline, ALongWaitIsSharedAmongTheSpansThatItCovers) {
  Create(1 << 20, format::Mode::kWall);
  Count(400, "waiter", 7, 400 * kMs);
  EXPECT_NEAR(Read(100, 200).Total(), 100 * kMs, 1);
  std::array<double, 4> buckets = {};
  tools::AddToBuckets(Read().timeline.samples.at(0), Between(0, 800), buckets);
  EXPECT_NEAR(buckets[0], 200 * kMs, 2);
  EXPECT_NEAR(buckets[1], 200 * kMs, 2);
  EXPECT_NEAR(buckets[2] + buckets[3], 0, 2);
}

TEST_F(Timeline, FaultsAreCountedInBytes) {
  Create(1 << 20, format::Mode::kFaults);
  Count(10, "small", 7, 4096);
  Count(20, "huge", 7, 2 << 20);
  const tools::Profile profile = Read(15, 25);
  EXPECT_TRUE((profile.sample_types ==
               std::vector<tools::ValueType>{{"faults", "count"}, {"memory", "bytes"}}));
  EXPECT_EQ(profile.period, 100);
  EXPECT_EQ(profile.Total(), 2 << 20);
}

TEST_F(Timeline, OldSpansAreThinnedWithoutBiasAndSaySo) {
  Create(1 << 20);
  // All four rings are needed. Eight threads take turns, in step with the thinning.
  const int64_t count = 200 * Capacity();
  for (int ms = 0; ms < count; ++ms) Count(ms, ms % 8 == 0 ? "eighth" : "others");
  const tools::Profile whole = Read();
  std::set<uint32_t> thinnings;
  for (const tools::Gap& gap : whole.timeline.gaps) {
    ASSERT_EQ(gap.kind, tools::Gap::Kind::kThinned);
    thinnings.insert(gap.thinning);
    const Span inner = {gap.span.begin_ns + kMs, gap.span.end_ns - 1000 * kMs};
    const tools::Profile part = Part(whole, inner, tools::SelectSpan);
    const auto length_ms = static_cast<double>(inner.length_ns()) / kMs;
    EXPECT_NEAR(static_cast<double>(part.Total()) / kMs, length_ms, 2 * gap.thinning);
    EXPECT_NEAR(SumsOf(part)["eighth"], length_ms / 8, 5 * std::sqrt(length_ms / 8 * gap.thinning));
    EXPECT_THAT(part.timeline.NoteTexts(),
                ElementsAre(HasSubstr("thinned to 1 sample in " + std::to_string(gap.thinning))));
  }
  EXPECT_THAT(thinnings, ElementsAre(8, 64, 512));
  // All but a recent span is the whole less that span, however thin it is.
  const tools::Profile rest = Part(whole, Between(count - 800, count), tools::SelectRest);
  EXPECT_EQ(SumsOf(rest)["eighth"], (count - 800) / 8);
  EXPECT_THAT(rest.timeline.NoteTexts(), IsEmpty());
}

TEST_F(Timeline, ASpanPastTheLastRingSaysSoAndGivesWhatCanBeHad) {
  Create(64 << 10);
  const int64_t reach = 512 * Capacity();
  for (int ms = 0; ms < 2 * reach; ++ms) Count(ms, "worker");
  const tools::Profile lost = Read(100, 200);
  EXPECT_EQ(lost.Total(), 2 * reach * kMs);
  EXPECT_THAT(lost.timeline.NoteTexts(),
              ElementsAre(HasSubstr("out of reach, so this is the whole profile")));
  const tools::Profile partly = Read(reach / 2, reach * 3 / 2);
  EXPECT_NEAR(partly.Total(), static_cast<double>(reach) / 2 * kMs, 1024 * kMs);
  EXPECT_NEAR(partly.timeline.SampledNs(), partly.Total(), 1024 * kMs);
  EXPECT_THAT(partly.timeline.NoteTexts(), Contains(HasSubstr("is out of reach, and left out")));
}

TEST_F(Timeline, EachEntryStaysWithItsOwnGeneration) {
  Create(1 << 20);
  const std::unique_ptr<tools::InputFile> file = tools::InputFile::Open(path_).value();
  const std::unique_ptr<tools::Recycler> recycler = tools::Recycler::Open(*file).value();
  tools::WindowReader reader =
      tools::WindowReader::Open(path_, tools::WindowReader::From::kStartOfRun).value();
  // The samples of generations 1 and 3 lie at the same place.
  for (int generation = 1; generation <= 4; ++generation) {
    for (int ms = 0; ms < 100; ++ms) Count(generation * 100 + ms, std::to_string(generation));
    ASSERT_TRUE(reader.Poll().ok());
    if (generation == 4) break;
    recycler->IsDue(tools::Recycler::Clock::now());
    ASSERT_TRUE(recycler->StartGeneration().ok());
  }
  const tools::Profile span = Read(150, 450);
  EXPECT_EQ(SumsOf(span), (Sums{{"", 150}, {"3", 100}, {"4", 50}}));
  EXPECT_EQ(tools::MeasureCoverage(span).marked[format::kCollected], 150 * kMs);
  EXPECT_THAT(span.timeline.NoteTexts(), ElementsAre(HasSubstr("150ms to 299ms are out of reach")));
  // A reader that kept up has them all.
  EXPECT_EQ(SumsOf(Part(reader.Take().value(), Between(150, 450), tools::SelectSpan)),
            (Sums{{"1", 50}, {"2", 100}, {"3", 100}, {"4", 50}}));
}

TEST_F(Timeline, SpansSumToTheWholeWithWritersKilledAtRandom) {
  constexpr int kTeams = 3;
  constexpr int kWritersPerTeam = 100;
  Create(1 << 20);
  auto& clock = *static_cast<std::atomic<int64_t>*>(
      mmap(nullptr, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  // Past the second ring, and short of the last one's reach, on any machine.
  const int64_t least = 20 * Capacity();
  const int64_t most = 400 * Capacity();
  const auto write = [&] {
    for (int64_t ms = 0; (ms = clock++) < most;)
      Count(ms, ms % 4 == 0 ? "quarter" : "others", getpid());
    raise(SIGKILL);
  };
  for (int team = 0; team < kTeams; ++team) {
    if (fork() != 0) continue;
    for (int i = 0; i < kWritersPerTeam || clock < least; ++i) {
      if (fork() == 0) {
        KillSelfSoon(team * 100'000 + i);
        write();
      }
      if (int status = 0; wait(&status) < 0 || status != SIGKILL) _exit(1);
    }
    _exit(0);
  }
  std::vector<std::string> copies;
  int64_t copies_total = 0;
  for (int running = kTeams; running > 0; usleep(2000)) {
    const absl::StatusOr<tools::Profile> live = tools::ReadProfile(path_);
    ASSERT_TRUE(live.ok()) << live.status();
    // Rings that are overwritten while they are read count nothing twice.
    int64_t timed = 0;
    for (const tools::TimedSample& sample : live->timeline.samples) timed += sample.estimate();
    EXPECT_LE(timed, live->Total() + (512 + 64 + 8) * kMs);
    if (copies.size() < 20) {
      const std::string bytes = tools::ReadSnapshotAsPprof(path_).value();
      std::ofstream(copies.emplace_back(FreshPath("copy"))) << bytes;
      copies_total += tools::ParseProfile(bytes)->Total();
    }
    for (int status = 0; waitpid(-1, &status, WNOHANG) > 0; --running) EXPECT_EQ(status, 0);
  }
  copies.push_back(path_);
  const tools::Profile whole = Read();
  EXPECT_EQ(TotalByPprof(copies), copies_total + whole.Total());

  constexpr int kSpans = 10;
  const int64_t length = std::min<int64_t>(clock, most) / kSpans + 1;
  Sums sums;
  for (int i = 0; i < kSpans; ++i) {
    for (const auto& [name, ms] :
         SumsOf(Part(whole, Between(i * length, (i + 1) * length), tools::SelectSpan))) {
      sums[name] += ms;
    }
  }
  double variance = 0;
  for (const tools::TimedSample& sample : whole.timeline.samples)
    variance += sample.thinning * (sample.thinning - 1.0);
  // Each writer may also have died between counting a sample and timing it.
  const double tolerance = 5 * std::sqrt(variance) + kTeams * kWritersPerTeam;
  ASSERT_EQ(sums.size(), 2);
  for (const auto& [name, ms] : SumsOf(whole)) EXPECT_NEAR(sums[name], ms, tolerance) << name;
  EXPECT_LT(tolerance, static_cast<double>(whole.Total()) / kMs / 5) << "the test proves little";
}

TEST_F(Timeline, APauseIsTimeApart) {
  Create(1 << 20);
  EXPECT_EQ(tools::SetPaused(path_, false).value(), false);
  EXPECT_EQ(tools::SetPaused(path_, true).value(), true);
  EXPECT_EQ(tools::SetPaused(path_, true).value(), false);
  EXPECT_TRUE(store_.IsPaused());
  usleep(20'000);
  const tools::Coverage during = tools::MeasureCoverage(tools::ReadProfile(path_).value());
  EXPECT_TRUE(during.is_paused);
  EXPECT_GE(during.paused_ns, 20 * kMs);
  EXPECT_EQ(tools::SetPaused(path_, false).value(), true);
  EXPECT_FALSE(store_.IsPaused());

  store_.header().real_cpu_ns = 100 * kMs;
  store_.header().paused_cpu_ns = 30 * kMs;
  const tools::Profile profile = tools::ParseProfile(tools::ExportPprof(Read())).value();
  const tools::Coverage after = tools::MeasureCoverage(profile);
  EXPECT_FALSE(after.is_paused);
  EXPECT_GE(after.paused_ns, during.paused_ns);
  EXPECT_EQ(after.known_cpu_ns, 70 * kMs);
  EXPECT_EQ(profile.timeline.SampledNs(), profile.timeline.extent.length_ns() - after.paused_ns);
}

TEST_F(Timeline, PausesThatTheFileHasForgottenStayOutOfRates) {
  Create(1 << 20);
  for (int ms = 0; ms < 1000; ++ms) Count(ms, "worker");
  Pause(1000, 4000);
  const int64_t end_ms = WorkByFits(4000, 40);
  for (const tools::Profile& whole :
       {Read(), tools::ParseProfile(tools::ExportPprof(Read())).value()}) {
    EXPECT_EQ(whole.timeline.SampledNs(), 1400 * kMs);
    const tools::Profile paused = Part(whole, Between(1500, 3500), tools::SelectSpan);
    EXPECT_EQ(paused.timeline.SampledNs(), 0);
    EXPECT_THAT(paused.timeline.NoteTexts(),
                ElementsAre(HasSubstr("paused for 2s"),
                            HasSubstr("times of the pauses before 4.2s are unknown")));
    const Span recent = Between(end_ms - 200, end_ms);
    EXPECT_EQ(Part(whole, recent, tools::SelectRest).timeline.SampledNs(), 1300 * kMs);
    EXPECT_THAT(Part(whole, recent, tools::SelectSpan).timeline.NoteTexts(),
                ElementsAre(HasSubstr("paused for 100ms")));
  }
}

TEST_F(Timeline, ThousandsOfPausesKeepTheirLengthAlsoInAnExport) {
  Create(1 << 20);
  WorkByFits(0, 5000);
  EXPECT_EQ(tools::ParseProfile(tools::ExportPprof(Read()))->timeline.SampledNs(), 50'000 * kMs);
}

TEST_F(Timeline, AKilledRunSaysThatItsEndIsOnlyItsLastSample) {
  Create(1 << 20);
  store_.header().awaits_final_reading = 1;
  for (int ms = 0; ms < 1000; ++ms) Count(ms, "worker");
  const auto says_so = HasSubstr("the end is only the last sample");
  const auto error = [](const tools::Profile& profile) {
    return std::string(tools::ResolveSpan({"3s", "", ""}, profile).status().message());
  };
  for (const tools::Profile& whole :
       {Read(), tools::ParseProfile(tools::ExportPprof(Read())).value()}) {
    for (const char* last : {"100ms", "2s"}) {
      const Span span = tools::ResolveSpan({"", "", last}, whole).value();
      EXPECT_THAT(Part(whole, span, tools::SelectSpan).timeline.NoteTexts(), ElementsAre(says_so));
    }
    EXPECT_THAT(Part(whole, Between(100, 200), tools::SelectSpan).timeline.NoteTexts(), IsEmpty());
    EXPECT_THAT(error(whole), says_so);
  }
  store_.header().awaits_final_reading = 0;
  store_.header().end_time_ns = kStartNs + 2000 * kMs;
  EXPECT_THAT(Read(900, 2000).timeline.NoteTexts(), IsEmpty());
  EXPECT_THAT(error(Read()), ::testing::Not(says_so));
  Count(3500, "daemon");
  EXPECT_THAT(Read(900, 4000).timeline.NoteTexts(), ElementsAre(says_so));
}

TEST_F(Timeline, AFinishedRunCannotBePaused) {
  ASSERT_EQ(Execute(Script("burn 0.02"), {{"PROFRT_OUT", path_}, {"PROFRT_SIZE", "1M"}}).status, 0);
  const std::string before = Contents(path_);
  EXPECT_THAT(std::string(tools::SetPaused(path_, true).status().message()),
              ::testing::ContainsRegex("has finished.*the profile covers 20.* into the run"));
  EXPECT_EQ(Contents(path_), before);
}

TEST_F(Timeline, ARealTreeIsTimedAndSurvivesItsKill) {
  const auto now_ns = [] { return std::chrono::system_clock::now().time_since_epoch().count(); };
  const std::string go = FreshPath("go");
  Program program(Script("spin 0.2 pid await " + go + " fork { spin 0.3 pid await /never } wait"),
                  {{"PROFRT_OUT", path_}, {"PROFRT_SIZE", "1M"}});
  // A spin lasts for so many ticks, which on a crowded machine may meet it for only part of each.
  const auto used_ns = [](double pid) {
    clockid_t clock = 0;
    EXPECT_EQ(clock_getcpuclockid(static_cast<pid_t>(pid), &clock), 0);
    return ClockSeconds(clock) * 1e9;
  };
  const double parent_ns = used_ns(AwaitNumbers(program, 1)[0]);
  usleep(30'000);
  const int64_t between_ns = now_ns();
  // The clock of samples lags by up to a tick.
  usleep(30'000);
  std::ofstream(go).close();
  const std::vector<double> pids = AwaitNumbers(program, 2);
  const double child_ns = used_ns(pids[1]);
  EXPECT_TRUE(tools::ReadProfile(path_)->timeline.is_live);
  program.KillGroup();
  program.Wait();
  Await([&] { return !tools::ReadProfile(path_)->timeline.is_live; });
  const tools::Profile whole = tools::ReadProfile(path_).value();
  const auto time_of = [](const tools::Profile& profile, double pid) {
    int64_t total = 0;
    for (const tools::Sample& sample : profile.samples) {
      if (profile.LabelNumber(sample, "pid") == static_cast<int64_t>(pid))
        total += profile.Value(sample);
    }
    return total;
  };
  const tools::Profile early = Part(whole, {0, between_ns}, tools::SelectSpan);
  const tools::Profile late = Part(whole, {0, between_ns}, tools::SelectRest);
  EXPECT_NEAR(time_of(early, pids[0]), parent_ns, 50 * kMs);
  EXPECT_EQ(time_of(early, pids[1]), 0);
  EXPECT_NEAR(time_of(late, pids[1]), child_ns, 50 * kMs);
  EXPECT_NEAR(early.Total() + late.Total(), whole.Total(), 2 * whole.period);
}

}  // namespace
}  // namespace profrt::testing
