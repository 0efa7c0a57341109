#include "runtime/store/store.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "runtime/store/cpu_reporter.h"
#include "testing/fuzz/memory_store.h"
#include "testing/fuzz/target.h"
#include "tools/profile/encode.h"
#include "tools/profile/merge.h"
#include "tools/profile/read.h"

namespace profrt {
namespace {

using testing::MemoryStore;

// A library, a thread's name and addresses in that library, with their nanoseconds.
using Counts = std::map<std::tuple<std::string, std::string, std::vector<uint64_t>>, int64_t>;

void CountAtRandom(const Store& store, unsigned seed, Counts& counts) {
  std::mt19937 random(seed);
  const Generation generation = store.Current();
  for (int i = 0; i < 5000; ++i) {
    const std::string path = "/lib" + std::to_string(random() % 3);
    const std::string name = "worker " + std::to_string(random() % 10);
    const Mapping mapping = {path, {}, 0x3000, 0x10000};
    std::vector<uint64_t> addresses(1 + random() % 3);
    std::vector<uint32_t> ids;
    for (uint64_t& address : addresses) {
      address = random() % 6 * 0x1234;
      ids.push_back(generation.InternLocation(generation.InternMapping(mapping),
                                              mapping.file_offset + address, 100));
    }
    const Label label = {format::kThreadText, generation.InternString(name, 100), 0};
    const int64_t nanoseconds = 1 + random() % 1000;
    ASSERT_TRUE(generation.Count(generation.InternSample(ids, {&label, 1}, 100), 1, nanoseconds));
    counts[{path, name, addresses}] += nanoseconds;
  }
}

Counts ReadCounts(const MemoryStore& memory) {
  const tools::Profile profile = tools::ParseProfile(memory.bytes()).value();
  Counts counts;
  for (const tools::Sample& sample : profile.samples) {
    std::string path;
    std::vector<uint64_t> addresses;
    for (const uint32_t index : profile.Stack(sample)) {
      const tools::Mapping& mapping = profile.mappings.at(profile.locations[index].mapping);
      EXPECT_EQ(mapping.file_offset, 0x3000);
      path = profile.strings[mapping.path];
      addresses.push_back(profile.locations[index].address - mapping.start);
    }
    counts[{path, profile.LabelText(sample, "thread"), addresses}] += profile.Value(sample);
  }
  return counts;
}

TEST(Store, ReadsBackWhatRacingWritersCounted) {
  MemoryStore memory(2 << 20);
  std::vector<Counts> written(4);
  std::vector<std::thread> writers;
  for (unsigned i = 0; i < written.size(); ++i) {
    // Pairs share a seed, so that they race to add the same records.
    writers.emplace_back([&, i] { CountAtRandom(memory.store, i / 2, written[i]); });
  }
  for (std::thread& writer : writers) writer.join();
  Counts expected;
  for (const Counts& counts : written) {
    for (const auto& [key, nanoseconds] : counts) expected[key] += nanoseconds;
  }
  EXPECT_TRUE(ReadCounts(memory) == expected);
}

TEST(Store, SurvivesDeadWritersAndScribbles) { testing::FeedSeededInputs(2000, 2000); }

TEST(Store, NewRecordsStopAtTheirShareAndOldOnesAreStillFound) {
  MemoryStore memory;
  const Generation generation = memory.store.Current();
  const format::Extent strings = memory.layout.banks[0].regions[format::kStrings];
  uint32_t count = 0;
  for (const uint32_t percent : {40, 60, 100}) {
    while (generation.InternString(std::to_string(count), percent) != 0) ++count;
    const uint32_t used =
        static_cast<uint32_t>(memory.bank_header().cursors[format::kStrings]) - strings.begin;
    constexpr uint32_t kRecordAndFreeWord = 56;
    EXPECT_LE(used, strings.size() * percent / 100);
    EXPECT_GE(used + kRecordAndFreeWord, strings.size() * percent / 100);
  }
  for (uint32_t i = 0; i < count; ++i) {
    ASSERT_EQ(generation.InternString(std::to_string(i), 0), format::kFirstStringId + i);
  }
}

TEST(Store, OneBuildIdIsOneMappingUnderAnyPath) {
  const MemoryStore memory;
  const Generation generation = memory.store.Current();
  const std::vector<uint8_t> id = {1, 2, 3};
  const std::vector<uint8_t> rebuilt = {1, 2, 4};
  const uint32_t first = generation.InternMapping({"/a", id, 0, 4096});
  EXPECT_EQ(generation.InternMapping({"/b", id, 0, 4096}), first);
  EXPECT_NE(generation.InternMapping({"/a", rebuilt, 0, 4096}), first);
  EXPECT_NE(generation.InternMapping({"/a", id, 4096, 4096}), first);
}

// Each frame of each sample as "mapping function file:line of first_line", with the samples'
// values.
std::map<std::string, int64_t> SourceLines(const tools::Profile& profile) {
  std::map<std::string, int64_t> lines;
  for (const tools::Sample& sample : profile.samples) {
    const tools::Location& location = profile.locations[profile.Stack(sample).front()];
    const tools::Function& function = profile.functions[location.lines.at(0).function];
    lines[absl::StrCat(profile.strings[profile.mappings.at(location.mapping).path], " ",
                       profile.strings[function.name], " ", profile.strings[function.file], ":",
                       location.lines[0].number, " of ", function.start_line)] +=
        profile.Value(sample);
  }
  return lines;
}

TEST(Store, SourceLinesAndInterpretersSurviveExportsAndMerges) {
  using enum format::Language;
  using enum format::InterpreterStatus;
  const MemoryStore memory;
  const Generation generation = memory.store.Current();
  const auto count = [&](const SourceFunction& function, uint32_t line) {
    const uint32_t location = generation.InternSourceLine(function, line, 100);
    ASSERT_TRUE(generation.Count(generation.InternSample({&location, 1}, {}, 100), 1, 1));
  };
  for (const uint32_t line : {11, 12, 11}) count({kPython, "Account.settle", "a.py", 10}, line);
  count({kPhp, "{closure}", "a.php", 3}, 9);
  count({kPhp, "{closure}", "a.php", 8}, 9);
  count({kRuby, "Array#sort", "", 0}, 0);
  for (int i = 0; i < 3; ++i) memory.store.NoteInterpreter(kPython, "3.11.2", "/bin/python", kRead);
  memory.store.NoteInterpreter(kRuby, "9.0", "/libruby.so", kUnknownVersion);

  const tools::Profile raw = tools::ParseProfile(memory.bytes()).value();
  tools::Merger merger;
  ASSERT_TRUE(merger.Add(raw).ok());
  ASSERT_TRUE(merger.Add(tools::ParseProfile(tools::ExportPprof(raw)).value()).ok());
  const std::map<std::string, int64_t> expected = {{"[python] Account.settle a.py:11 of 10", 4},
                                                   {"[python] Account.settle a.py:12 of 10", 2},
                                                   {"[php] {closure} a.php:9 of 3", 2},
                                                   {"[php] {closure} a.php:9 of 8", 2},
                                                   {"[ruby] Array#sort :0 of 0", 2}};
  EXPECT_EQ(SourceLines(merger.sum()), expected);
  EXPECT_EQ(merger.sum().samples.size(), expected.size());
  const std::vector<tools::Interpreter> interpreters = {
      {kPython, "3.11.2", "/bin/python", kRead}, {kRuby, "9.0", "/libruby.so", kUnknownVersion}};
  EXPECT_TRUE(raw.interpreters == interpreters);
  EXPECT_TRUE(tools::ParseProfile(tools::ExportPprof(merger.sum()))->interpreters == interpreters);
}

TEST(Store, FunctionsLeaveRoomForALibrary) {
  const MemoryStore memory(1 << 20);
  const Generation generation = memory.store.Current();
  uint32_t first_line = 1;
  while (generation.InternSourceLine({format::Language::kPhp, "f", "a.php", first_line}, 1, 100) !=
         0) {
    ++first_line;
  }
  EXPECT_GT(first_line, 100);
  EXPECT_NE(generation.InternMapping({"/late.so", {}, 0, 4096}), 0);
}

TEST(Store, AFullCounterRefusesRatherThanWraps) {
  const MemoryStore memory;
  const Generation generation = memory.store.Current();
  const uint32_t location = format::kTruncated;
  const uint32_t sample = generation.InternSample({&location, 1}, {}, 100);
  EXPECT_TRUE(generation.Count(sample, 1, format::kMaxCounter));
  EXPECT_FALSE(generation.Count(sample, 1, 1));
  EXPECT_FALSE(generation.Count(0, 1, 1));
  EXPECT_EQ(tools::ParseProfile(memory.bytes()).value().Total(), format::kMaxCounter);
}

TEST(Store, KeepsEachFilterOnceAndAdmitsALoss) {
  const MemoryStore memory;
  for (const size_t steps : {3, 5, 3}) memory.store.KeepFilter(std::vector<sock_filter>(steps));
  std::vector<size_t> sizes;
  const auto note = [&](std::span<const sock_filter> kept) { sizes.push_back(kept.size()); };
  EXPECT_TRUE(memory.store.ForEachFilter(note));
  EXPECT_EQ(sizes, (std::vector<size_t>{3, 5}));
  memory.store.KeepFilter(std::vector<sock_filter>(BPF_MAXINSNS));
  EXPECT_FALSE(memory.store.ForEachFilter(note));
}

TEST(CpuReporter, AParentAddsOnlyWhatItsChildDidNotReport) {
  constexpr int64_t kUnreportedNs = 50'000'000;
  constexpr double kEntryUnitNs = 1 << 14;
  const MemoryStore memory;
  CpuReporter parent;
  parent.StartNow(memory.store, 100);
  CpuReporter child;
  child.StartInChild(101);
  child.Settle(memory.store, 1);
  const auto reported_ns = static_cast<int64_t>(memory.store.header().real_cpu_ns);
  ASSERT_GT(reported_ns, 0);
  parent.NoteReaped(memory.store, 101, reported_ns + kUnreportedNs);
  EXPECT_NEAR(memory.store.header().real_cpu_ns, reported_ns + kUnreportedNs, kEntryUnitNs);
  // The next owner of that pid starts afresh.
  parent.NoteReaped(memory.store, 101, kUnreportedNs);
  EXPECT_NEAR(memory.store.header().real_cpu_ns, reported_ns + 2 * kUnreportedNs, kEntryUnitNs);
}

}  // namespace
}  // namespace profrt
