// Hosts with a runtime of their own, and the ways in which the library can come to be loaded.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

using ::testing::HasSubstr;

std::string Host() { return DataPath("testing/hosts/runtime_host"); }

// The program prints the seconds that it spent in `function`, a number a line.
void ExpectSeen(const ProfiledRun& run, const std::string& function = "Burn") {
  double burned = 0;
  std::istringstream lines(run.outcome.out);
  for (double seconds = 0; lines >> seconds;) burned += seconds;
  EXPECT_GT(burned, 0);
  EXPECT_NEAR(run.recording.SecondsIn(function), burned, 0.2 * burned);
  EXPECT_EQ(run.outcome.err, "");
}

// With a fault of ours forced in every sample.
ProfiledRun Drill(const std::vector<std::string>& argv, Environment environment = {}) {
  environment["LD_PRELOAD"] = DataPath("testing/faults/libprofrt_drill.so");
  ProfiledRun run = Profile(argv, environment);
  EXPECT_GT(run.recording.Seconds(), 0);
  EXPECT_EQ(run.recording.SecondsIn("[truncated]"), run.recording.Seconds());
  return run;
}

void Build(const std::vector<std::string>& command, const Environment& environment = {}) {
  const Outcome outcome = Program(command, environment).Wait(std::chrono::minutes(5));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
}

class SanitizerTest : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(SanitizerTest, RunsPreloadedAndLinked) {
  const auto& [compiler, sanitizer] = GetParam();
  const std::string object = FreshPath("host.o");
  const std::string plain = FreshPath("plain");
  const std::string linked = FreshPath("linked");
  const std::string flag = "-fsanitize=" + sanitizer;
  Build({compiler, flag, "-O1", "-I.", "-c", "testing/hosts/runtime_host.cc", "-o", object});
  Build({compiler, flag, object, "-o", plain});
  Build({compiler, flag, object, "-o", linked, DataPath("libprofrt.so.0"),
         "-Wl,-rpath," + DataPath(".")});
  if (Execute({plain}).status != 0) GTEST_SKIP() << "the sanitizer does not work on this kernel";

  ExpectSeen(Profile({plain}));
  ExpectSeen(Profile({linked}, {}, Linkage::kLinked));
  ExpectSeen(Drill({plain}));
  EXPECT_EQ(Profile({plain}, {{"PROFRT_MODE", "wall"}}).outcome.err, "");
  const Environment drilled = {{"LD_PRELOAD", DataPath("testing/faults/libprofrt_drill.so")},
                               {"PROFRT_OUT", FreshPath("profile")}};
  EXPECT_THAT(Execute({plain, "crash"}, drilled).err,
              HasSubstr("Sanitizer: SEGV on unknown address 0x000000001234"));
  if (sanitizer == "address") {
    EXPECT_THAT(Execute({plain, "overflow"}, drilled).err, HasSubstr("heap-buffer-overflow"));
  }
}

INSTANTIATE_TEST_SUITE_P(, SanitizerTest,
                         ::testing::Combine(::testing::Values("g++", "clang++"),
                                            ::testing::Values("address", "thread")));

TEST(AllocatorTest, RunsBeforeAndAfterEach) {
  for (const std::string allocator : {"libjemalloc.so.2", "libtcmalloc.so.4"}) {
    for (const std::string& both :
         {allocator + " " + LibraryPath(), LibraryPath() + " " + allocator}) {
      SCOPED_TRACE(both);
      ExpectSeen(
          Profile({Host()}, {{"LD_PRELOAD", both}, {"MALLOC_CONF", "background_thread:true"}}));
    }
  }
}

TEST(LoadingTest, LinkedAndPreloaded) { ExpectSeen(Profile({Host() + "_linked"})); }

TEST(LoadingTest, TwoCopiesCountOnce) {
  const std::string copy = FreshPath("libcopy.so");
  std::filesystem::copy_file(LibraryPath(), copy);
  ExpectSeen(Profile({Host()}, {{"LD_PRELOAD", LibraryPath() + " " + copy}}));
  ExpectSeen(Profile({Host(), copy}));
}

TEST(LoadingTest, LoadedLateAndClosed) {
  ExpectSeen(Profile({Host(), LibraryPath()}, {}, Linkage::kLinked));
}

std::string BuildGo(const std::string& name) {
  static const std::string cache = FreshPath("cache");
  std::string program = FreshPath(name);
  Build({"go", "build", "-o", program, DataPath("testing/hosts/" + name + ".go")},
        {{"GOCACHE", cache}, {"GOPATH", FreshPath("go")}, {"CGO_ENABLED", "1"}});
  return program;
}

// As under gVisor.
TEST(LanguageTest, GoTakesNoSampleThatCouldOutlastItsExec) {
  const auto run = [](const std::vector<std::string>& command) {
    const std::string path = FreshPath("profile");
    const Outcome outcome = Execute(
        command,
        {{"LD_PRELOAD", LibraryPath() + " " + DataPath("testing/systems/libunknown_kernel.so")},
         {"PROFRT_OUT", path}});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return std::pair(outcome.err, ReadRecording(path).Seconds([](const Sample& sample) {
      return sample.Label("process") != "true";
    }));
  };
  const auto [complaint, seconds] = run({BuildGo("go_launcher"), "/bin/true"});
  EXPECT_NE(complaint.find("Not sampling this one"), std::string::npos) << complaint;
  // A tick may come while the library loads.
  EXPECT_LT(seconds, 0.02);
  const auto [no_complaint, host_seconds] = run({BuildGo("go_host")});
  EXPECT_EQ(no_complaint, "");
  EXPECT_GT(host_seconds, 0.1);
}

TEST(LanguageTest, Go) {
  const std::string program = BuildGo("go_host");
  ExpectSeen(Profile({program}), "main.burn");
  ExpectSeen(Drill({program}), "main.burn");
  ExpectSeen(Profile({program}, {{"PROFRT_HZ", "1000"}}), "main.burn");
  EXPECT_GT(Profile({program}, {{"PROFRT_MODE", "wall"}}).recording.SecondsIn("main.burn"), 0.24);
}

TEST(LanguageTest, Node) {
  const ProfiledRun run = Profile({"node", "-e", R"(
      const busy = 'for (let i = 0, x = 1; i < 1e8; ++i) x = (x * 31 + i) | 0';
      new (require('worker_threads').Worker)(busy, {eval: true});
      require('child_process').execFileSync('true');
      eval(busy);)"});
  EXPECT_NEAR(run.recording.Seconds(), run.outcome.cpu_seconds, 0.2 * run.outcome.cpu_seconds);
}

// WebAssembly checks its bounds by catching SIGSEGV.
TEST(LanguageTest, NodeCatchesItsOwnFaults) {
  const ProfiledRun run = Drill({"node", "-e", R"(
      const load = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(
          '0061736d0100000001060160017f017f030201000503010001070501016600000a0901070020002802000b',
          'hex'))).exports.f;
      let caught = 0;
      for (let i = 0; i < 20000; ++i) try { load(i % 2 * 1e6) } catch (error) { ++caught }
      console.log(caught);)"});
  EXPECT_EQ(run.outcome.out, "10000\n");
}

// Null checks, stack overflows and reads past the end of a mapped file are all faults.
TEST(LanguageTest, JavaCatchesItsOwnFaults) {
  const std::string source = FreshPath("Host.java");
  std::ofstream(source) << R"(
      import java.io.RandomAccessFile;
      import java.nio.channels.FileChannel;
      class Host {
        static int descend(int depth) { return descend(depth + 1) + 1; }
        static int sink;
        public static void main(String[] args) throws Exception {
          int nulls = 0, overflows = 0, cuts = 0;
          for (int i = 0; i < 200000; ++i) {
            String text = i % 100 == 0 ? null : "x";
            try { sink += text.length(); } catch (NullPointerException e) { ++nulls; }
          }
          for (int i = 0; i < 20; ++i) {
            try { descend(0); } catch (StackOverflowError e) { ++overflows; }
          }
          RandomAccessFile file = new RandomAccessFile(args[0], "rw");
          var bytes = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 4096);
          file.setLength(0);
          try { sink += bytes.get(0); Thread.sleep(1); } catch (InternalError e) { ++cuts; }
          System.out.println(nulls + " " + overflows + " " + cuts);
        }
      })";
  const std::vector<std::string> argv = {"java", "-XX:-UsePerfData", source, FreshPath("data")};
  for (const char* mode : {"cpu", "wall"}) {
    const ProfiledRun run = Drill(argv, {{"PROFRT_MODE", mode}});
    EXPECT_EQ(run.outcome.out + run.outcome.err, "2000 20 1\n") << mode;
  }
}

TEST(SoakTest, StaysLevel) {
  for (const Environment& settings :
       {Environment{}, Environment{{"PROFRT_MODE", "wall"}}, Environment{{"PROFRT_HZ", "2000"}}}) {
    const ProfiledRun run =
        Profile({DataPath("testing/hosts/soak"), "2", DataPath("testing/hosts/libfirst_plugin.so")},
                settings);
    EXPECT_GT(run.recording.SecondsIn("FirstPlugin"), 0);
  }
}

}  // namespace
}  // namespace profrt::testing
