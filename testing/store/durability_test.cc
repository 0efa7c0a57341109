// The file is a true profile at every instant, whatever becomes of its writers.

#include <fcntl.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <random>
#include <sstream>

#include "runtime/store/profile_file.h"
#include "testing/library/script.h"
#include "testing/store/killing.h"
#include "tools/profile/caveats.h"
#include "tools/profile/read.h"

namespace profrt::testing {
namespace {

namespace pb = google::protobuf;

// The nanoseconds that protobuf's own parser finds; -1 if it refuses the bytes.
int64_t TotalByProtobuf(const std::string& bytes) {
  static pb::DescriptorPool pool;
  static pb::DynamicMessageFactory factory;
  static const pb::Descriptor* const type = [] {
    const std::string compiled = FreshPath("schema");
    Execute({"protoc", "-o", compiled, "-I", DataPath("testing/store"), "profile.proto"});
    pb::FileDescriptorSet files;
    if (!files.ParseFromString(Contents(compiled)) || files.file_size() != 1) std::abort();
    return pool.BuildFile(files.file(0))->FindMessageTypeByName("Profile");
  }();
  const std::unique_ptr<pb::Message> profile(factory.GetPrototype(type)->New());
  if (!profile->ParseFromString(bytes)) return -1;
  int64_t total = 0;
  for (const pb::Message& sample : profile->GetReflection()->GetRepeatedFieldRef<pb::Message>(
           *profile, type->FindFieldByName("sample"))) {
    total += sample.GetReflection()->GetRepeatedInt64(
        sample, sample.GetDescriptor()->FindFieldByName("value"), 1);
  }
  return total;
}

// Of a file that nobody is writing to. All three readers must agree.
int64_t AgreedTotal(const std::string& path) {
  const int64_t total = tools::ReadProfile(path).value().Total();
  EXPECT_EQ(TotalByProtobuf(Contents(path)), total);
  EXPECT_EQ(TotalByPprof({path}), total);
  return total;
}

TEST(Readers, ProtobufRefusesAStringThatIsNotUtf8) {
  EXPECT_EQ(TotalByProtobuf("\x32\x01x"), 0);
  EXPECT_EQ(TotalByProtobuf("\x32\x01\xff"), -1);
}

TEST(Kill, OfTheWholeTreeKeepsItsTime) {
  const std::string path = FreshPath("profile");
  Program program(Script("repeat 2 { fork { fork { spin 0.3 pid spin 99 } spin 0.3 pid spin 99 } } "
                         "pid wait"),
                  {{"PROFRT_OUT", path}, {"PROFRT_SIZE", "1M"}});
  const std::vector<double> pids = AwaitNumbers(program, 5);
  // So that the clocks stand still between being read and the kill.
  kill(-program.pid(), SIGSTOP);
  double seconds = 0;
  for (const double pid : pids) {
    clockid_t clock = 0;
    timespec used = {};
    ASSERT_EQ(clock_getcpuclockid(static_cast<pid_t>(pid), &clock), 0);
    clock_gettime(clock, &used);
    seconds += static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  }
  program.KillGroup();
  ASSERT_EQ(program.Wait().status, SIGKILL);
  EXPECT_NEAR(static_cast<double>(AgreedTotal(path)) / 1e9, seconds, 0.03 * seconds);
  // A process reads its clock at a sample, once it has used a thirty-second more.
  const Recording recording = ReadRecording(path);
  EXPECT_NEAR(RealSeconds(recording), seconds,
              seconds / 32 + static_cast<double>(pids.size()) * recording.period_seconds());
}

// Adds records of every kind, far faster than a profiled program, until a timer kills it.
[[noreturn]] void WriteUntilKilled(const Store& store, unsigned seed, std::atomic<int64_t>& done) {
  std::mt19937 random(seed);
  KillSelfSoon(random());
  for (;; ++done) {
    const Generation generation = store.Current();
    const std::string path = "/lib\xff" + std::to_string(random() % 100);
    const Mapping mapping = {path, {}, 0, 1 << 20};
    const uint32_t mapping_id = generation.InternMapping(mapping);
    const uint64_t address = random() % 100;
    const uint32_t location =
        mapping_id != 0 ? generation.InternLocation(mapping_id, address, 100) : 0;
    const std::vector<uint32_t> stack(1 + random() % 8,
                                      location != 0 ? location : format::kOverflow);
    const std::string name(random() % 8, static_cast<char>(random()));
    const Label label = {format::kThreadText, generation.InternString(name, 90), 1};
    if (!generation.Count(generation.InternSample(stack, {&label, 1}, 100), 1, 1)) {
      generation.CountOverflow(1, 1);
    }
  }
}

// Has `count` writers, one after another, in a child.
pid_t StartWriters(const Store& store, int count, unsigned seed, std::atomic<int64_t>& done) {
  if (const pid_t pid = fork(); pid != 0) return pid;
  for (int i = 0; i < count; ++i) {
    if (fork() == 0) WriteUntilKilled(store, seed + i, done);
    if (int status = 0; wait(&status) < 0 || status != SIGKILL) _exit(1);
  }
  _exit(0);
}

int CountUnpublished(const std::string& file) {
  int count = 0;
  for (size_t at = 0; at < file.size(); at += format::kWordSize) {
    const uint64_t word = *reinterpret_cast<const uint64_t*>(&file[at]);
    if (word == 0) continue;
    const format::FieldWord field = format::FieldWord::Decode(word);
    count += field.number == format::field::kPending && field.Encode() == word ? 1 : 0;
  }
  return count;
}

TEST(Kill, OfWritersAtRandomLeavesEverySnapshotAndFileValid) {
  constexpr int kFiles = 8;
  constexpr int kTeams = 3;
  constexpr int kWritersPerTeam = 50;
  auto& done = *static_cast<std::atomic<int64_t>*>(
      mmap(nullptr, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::vector<std::string> checked;
  int64_t checked_total = 0;
  const auto check = [&](const std::string& bytes, int64_t done_before) {
    const absl::StatusOr<tools::Profile> profile = tools::ParseProfile(bytes);
    ASSERT_TRUE(profile.ok()) << profile.status();
    EXPECT_EQ(TotalByProtobuf(bytes), profile->Total());
    EXPECT_GE(profile->Total(), done_before);
    // A writer may die between counting and saying so.
    EXPECT_LE(profile->Total(), done + kTeams * kWritersPerTeam);
    std::ofstream(checked.emplace_back(FreshPath("copy"))) << bytes;
    checked_total += profile->Total();
  };

  int unpublished = 0;
  for (int file = 0; file < kFiles && !HasFailure(); ++file) {
    const std::string path = FreshPath("profile");
    format::Header header = {};
    header.file_size = 1 << 20;
    header.period_ns = 1'000'000;
    Store store;
    ASSERT_EQ(JoinOrCreateFile(
                  path.c_str(), [&] { return header; }, store)
                  .error,
              0);
    done = 0;
    // Two teams share their seeds, so that they race to add the same records.
    for (int team = 0; team < kTeams; ++team) {
      ASSERT_GT(StartWriters(store, kWritersPerTeam, (file * 2 + team % 2) * 100, done), 0);
    }
    std::vector<std::pair<int64_t, absl::StatusOr<std::string>>> snapshots;
    for (int running = kTeams; running > 0; usleep(1000)) {
      const int64_t done_before = done;
      if (snapshots.empty() || done_before > snapshots.back().first * 3 / 2 + 100) {
        snapshots.emplace_back(done_before, tools::ReadSnapshotAsPprof(path));
      }
      for (int status = 0; waitpid(-1, &status, WNOHANG) > 0; --running) EXPECT_EQ(status, 0);
    }
    for (const auto& [done_before, bytes] : snapshots) check(bytes.value(), done_before);
    check(Contents(path), done);
    unpublished += CountUnpublished(Contents(path));
    store.Unmap();
  }
  EXPECT_EQ(TotalByPprof(checked), checked_total);
  EXPECT_GT(unpublished, 0) << "no writer died in the middle of a record";
  std::cout << checked.size() << " copies; " << unpublished << " unpublished records\n";
}

// Another view of a live file.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path) : size_(std::filesystem::file_size(path)) {
    const int fd = open(path.c_str(), O_RDWR | O_CLOEXEC);
    bytes_ = static_cast<char*>(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    close(fd);
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { munmap(bytes_, size_); }

  template <typename T>
  T& At(size_t offset) const {
    return *reinterpret_cast<T*>(bytes_ + offset);
  }
  uint64_t SamplesAt(format::Step step) const {
    return Shared(At<format::Header>(0).step_samples[step]);
  }
  double PercentFull(format::Region region) const {
    const format::BankLayout bank = format::Layout(size_).banks[0];
    const auto cursor =
        static_cast<uint32_t>(Shared(At<format::BankHeader>(bank.whole.begin).cursors[region]));
    return 100.0 * (cursor - bank.regions[region].begin) / bank.regions[region].size();
  }

 private:
  uint32_t size_;
  char* bytes_;
};

// By what a sample of "churn" lacks. A rounded leaf is at the start of one of its 16-byte
// functions.
format::Step StepOf(const tools::Profile& profile, const tools::Sample& sample) {
  const std::span<const uint32_t> stack = profile.Stack(sample);
  const std::vector<tools::Line>& root = profile.locations[stack.back()].lines;
  if (!root.empty() && profile.strings[profile.functions[root[0].function].name] == "[overflow]") {
    return stack.size() == 1 ? format::kOverflowed : format::kLeafAlone;
  }
  if (profile.LabelNumber(sample, "pid") == 0) {
    return profile.locations[stack[0]].address % 16 == 0 ? format::kLeafRounded
                                                         : format::kIdsDropped;
  }
  const std::string request = profile.LabelText(sample, "request");
  if (request.empty()) return format::kLabelsDropped;
  return request == "[other]" ? format::kLabelValuesMerged : format::kFullDetail;
}

TEST(Overflow, TakesEachStepInOrderAndKeepsTheTotal) {
  const std::string path = FreshPath("profile");
  Program program(Script("pid churn 99"),
                  {{"PROFRT_OUT", path}, {"PROFRT_SIZE", "1M"}, {"PROFRT_HZ", "2000"}});
  AwaitNumbers(program, 1);
  const MappedFile file(path);
  // From "When the file fills" in docs/format.md. This program fills samples before locations.
  constexpr std::array<double, format::kStepCount> kPercent = {0, 15, 60, 25, 30, 45, 97, 100};
  // The first record to be refused would have crossed the line.
  constexpr double kRecordPercent = 0.5;
  for (uint32_t index = format::kLabelValuesMerged; index < format::kStepCount; ++index) {
    const auto step = static_cast<format::Step>(index);
    Await([&] { return file.SamplesAt(step) != 0; });
    EXPECT_GT(
        file.PercentFull(step == format::kLabelValuesMerged ? format::kStrings : format::kSamples),
        kPercent[step] - kRecordPercent)
        << "step " << step;
  }
  // Enough that a total without it would be out by far more than the tolerance.
  Await([&] { return file.SamplesAt(format::kOverflowed) > 600; });
  program.KillGroup();
  const double seconds = program.Wait().cpu_seconds;
  const tools::Profile profile = tools::ReadProfile(path).value();
  EXPECT_EQ(std::filesystem::file_size(path), 1 << 20);
  EXPECT_NEAR(static_cast<double>(AgreedTotal(path)) / 1e9, seconds, 0.03 * seconds);

  // Records lie in the order in which they were added.
  std::vector<format::Step> first_seen;
  std::array<int64_t, format::kStepCount> counts = {};
  for (const tools::Sample& sample : profile.samples) {
    const format::Step step = StepOf(profile, sample);
    const bool is_churn = profile.Stack(sample).size() > 200 || step >= format::kLeafAlone;
    if (is_churn && step != format::kOverflowed && std::ranges::count(first_seen, step) == 0) {
      first_seen.push_back(step);
    }
    counts[step] += profile.Values(sample)[0];
  }
  // It has no interpreter, and the last step adds no record.
  EXPECT_EQ(first_seen.size(), format::kStepCount - 2);
  EXPECT_TRUE(std::ranges::is_sorted(first_seen)) << ::testing::PrintToString(first_seen);
  // A few samples fall outside "churn", where StepOf() can be wrong.
  for (uint32_t step = format::kLabelValuesMerged; step < format::kStepCount; ++step) {
    const auto claimed = static_cast<double>(profile.header->step_samples[step]);
    EXPECT_NEAR(counts[step], claimed, 10 + claimed / 20) << "step " << step;
  }
}

TEST(Scribbles, HarmNoWriter) {
  const std::string path = FreshPath("profile");
  constexpr uint32_t kSize = format::kMinFileSize;
  Program program(
      Script("pid repeat 25 { fork { churn 0.01 } fork { exec { churn 0.01 threads 3 } } "
             "churn 0.01 wait } exit 7"),
      {{"PROFRT_OUT", path}, {"PROFRT_SIZE", std::to_string(kSize)}});
  AwaitNumbers(program, 1);
  const MappedFile file(path);
  const std::string blank = Contents(path);
  std::mt19937_64 random(2);
  Await([&] {
    // Starting afresh keeps writers from settling into counting everything as overflow. A program
    // does not join a file whose settings are damaged, so those are mostly left alone.
    if (random() % 8 == 0) std::ranges::copy(blank, &file.At<char>(0));
    const size_t first = random() % 16 == 0 ? 0 : offsetof(format::Header, inherited_filters);
    for (uint64_t count = 1 << random() % 12; count > 0; --count) {
      const uint64_t offset = random() % kSize & -format::kWordSize;
      const uint64_t values[] = {random(), random() % kSize * 0x100000001, offset, UINT64_MAX};
      file.At<uint64_t>(std::max(first, offset)) = values[random() % std::size(values)];
    }
    siginfo_t ended = {};
    waitid(P_PID, program.pid(), &ended, WEXITED | WNOHANG | WNOWAIT);
    return ended.si_pid != 0;
  });
  const Outcome outcome = program.Wait();
  EXPECT_EQ(outcome.status, W_EXITCODE(7, 0));
  // A program that finds the run's own token overwritten says so, and nothing else.
  std::istringstream lines(outcome.err);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_TRUE(line.find(path + ": it was truncated or overwritten") != line.npos) << line;
  }
}

std::string Unpacked(const std::string& released) {
  std::string path = FreshPath(released);
  std::filesystem::copy_file(DataPath("testing/store/released/" + released + ".gz"), path + ".gz");
  EXPECT_EQ(Execute({"gunzip", path + ".gz"}).status, 0);
  return path;
}

// Every later release must open these. The figures are those of a reader that shares no code with
// ours.
TEST(ReleasedFormats, Version1OpensWhole) {
  const Recording recording = ReadRecording(Unpacked("version_1"));
  const auto seconds_with = [&](const std::string& key, const std::string& value) {
    return recording.Seconds([&](const Sample& sample) { return sample.Label(key) == value; });
  };
  EXPECT_NEAR(recording.Seconds(), 0.4, 1e-9);
  EXPECT_NEAR(seconds_with("release", "first"), 0.4, 1e-9);
  EXPECT_NEAR(seconds_with("pid", "12640"), 0.152, 1e-9);
  EXPECT_EQ(recording.header.processes, 2);
  const auto& steps = recording.header.step_samples;
  EXPECT_EQ(std::accumulate(steps.begin(), steps.end(), uint64_t{0}), 31) << "those with no pid";
}

TEST(ReleasedFormats, Version2OpensWhole) {
  const std::string path = Unpacked("version_2");
  const Recording recording = ReadRecording(path);
  EXPECT_NEAR(recording.Seconds(), 0.331, 1e-9);
  EXPECT_EQ(recording.header.step_samples[format::kOverflowed], 165);
  EXPECT_FALSE(tools::ReadProfile(path)->timeline.samples.empty());
}

// Its notes have no kinds.
TEST(ReleasedFormats, TheExportOfAThinnedSpanIsStillAnEstimate) {
  const absl::StatusOr<tools::Profile> span =
      tools::ReadProfile(DataPath("testing/store/released/version_2_span.pb.gz"));
  ASSERT_TRUE(span.ok()) << span.status();
  EXPECT_TRUE(tools::IsEstimate(span->timeline));
}

}  // namespace
}  // namespace profrt::testing
