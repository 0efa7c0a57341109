// libprofrt.so as a user meets it: linking, bad settings, the file's path and the real CPU time.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>

#include "testing/library/script.h"

namespace profrt::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kNoTraces[] = "timers 0 handlers 0 descriptors 3 shared 0\n";

std::set<std::string> Words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string Shell(const std::string& command) {
  const Outcome outcome = Execute({"bash", "-ec", "set -o pipefail; " + command});
  EXPECT_EQ(outcome.status, 0) << command << ": " << outcome.err;
  return outcome.out;
}

// Each test has an empty directory.
class Library : public ::testing::Test {
 protected:
  Library() { fs::create_directory(directory_); }
  ~Library() override {
    if (is_mounted_) umount2(directory_.c_str(), MNT_DETACH);
  }

  Environment Settings(Environment more = {}) const {
    more.insert({{"PROFRT_OUT", path_}, {"PROFRT_SIZE", "1M"}});
    return more;
  }

  // Runs a script that must succeed in silence.
  Outcome RunScript(const std::string& script, const std::vector<std::string>& wrapper = {}) const {
    Outcome outcome = Execute(Script(script, wrapper), Settings());
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    return outcome;
  }

  // What the directory holds, with the bytes of each plain file.
  std::map<std::string, std::string> Files() const {
    std::map<std::string, std::string> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory_)) {
      files[entry.path().lexically_relative(directory_)] =
          fs::is_regular_file(entry.symlink_status()) ? Contents(entry.path()) : "";
    }
    return files;
  }

  std::vector<std::string> FileNames() const {
    std::vector<std::string> names;
    for (const auto& [name, contents] : Files()) names.push_back(name);
    return names;
  }

  // One line for the whole tree, the host's own status, and no file changed.
  void ExpectRefusal(const Environment& settings, const std::string& cause,
                     const std::vector<std::string>& wrapper = {}) const {
    const auto before = Files();
    const Outcome outcome =
        Execute(Script("fork { exec { } } wait burn 0.01 traces exit 7", wrapper), settings);
    EXPECT_EQ(outcome.status, W_EXITCODE(7, 0));
    EXPECT_THAT(outcome.out, StartsWith("timers 0 handlers 0 descriptors 3"));
    EXPECT_THAT(outcome.err, StartsWith("profrt: "));
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_TRUE(Files() == before) << ::testing::PrintToString(FileNames());
  }

  // Over the directory, where only this test program and its children see it.
  bool Mount(const char* type, const std::string& options) {
    is_mounted_ = unshare(CLONE_NEWNS) == 0 &&
                  mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                  mount(type, directory_.c_str(), type, 0, options.c_str()) == 0;
    return is_mounted_;
  }

  void FillDisk() const {
    std::ofstream filler(directory_ + "/filler");
    while (filler << std::string(4096, 'x') << std::flush) {
    }
  }

  // Those that have a sample.
  static std::set<std::string> Pids(const Recording& recording) {
    std::set<std::string> pids;
    for (const Sample& sample : recording.samples) pids.insert(sample.Label("pid"));
    return pids;
  }

  void ExpectStrangersJoinOnlyWhileInUse() const {
    Program first(Script("spin 0.02 pid await " + signal_), Settings());
    AwaitNumbers(first, 1);
    const std::string stranger = RunScript("spin 0.02 pid").out;
    std::ofstream(signal_).close();
    const std::set<std::string> both = Words(first.Wait().out + stranger);
    EXPECT_EQ(Pids(ReadRecording(path_)), both);
    EXPECT_THAT(FileNames(), ElementsAre("p"));

    const std::string later = RunScript("spin 0.02 pid").out;
    EXPECT_EQ(Pids(ReadRecording(path_)), Words(later));
    EXPECT_EQ(Pids(ReadRecording(path_ + ".old")), both);
  }

  void ExpectConcurrentStartsShareOneFile() const {
    RunScript("");
    const std::string earlier = Contents(path_);
    // They wait in one pipe, so that they start together.
    const std::vector<std::string> together = {
        "bash", "-c", R"(sleep 0.1 | { for i in {1..8}; do (read; exec "$@") <&0 & done; wait; })",
        "bash"};
    Program programs(Script("spin 0.02 pid await " + signal_, together), Settings());
    AwaitNumbers(programs, 8);
    std::ofstream(signal_).close();
    const Outcome outcome = programs.Wait();
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(Pids(ReadRecording(path_)), Words(outcome.out));
    EXPECT_THAT(FileNames(), ElementsAre("p", "p.old"));
    EXPECT_TRUE(Contents(path_ + ".old") == earlier);
  }

  // `seconds` is the kernel's account. Each process may use a little after its last report.
  void ExpectRealSeconds(double seconds) const {
    constexpr double kExitSeconds = 0.015;
    EXPECT_NEAR(RealSeconds(ReadRecording(path_)), seconds, kExitSeconds);
  }

  const std::string directory_ = FreshPath("directory");
  const std::string path_ = directory_ + "/p";
  const std::string signal_ = FreshPath("signal");

 private:
  bool is_mounted_ = false;
};

#define MOUNT_OR_SKIP(type, options) \
  if (!Mount(type, options)) GTEST_SKIP() << "mounting " type " needs root: " << strerror(errno)

TEST_F(Library, NeedsOnlyLibcAndIsNeverUnloaded) {
  EXPECT_EQ(Shell("objdump -p " + LibraryPath() + " | awk '/NEEDED/ {print $2}'"), "libc.so.6\n");
  EXPECT_THAT(Shell("readelf -d " + LibraryPath()), HasSubstr("NOW NODELETE"));
}

// Even where it cannot work it must load, to say so. 2.17 is the first glibc for arm64.
TEST_F(Library, NeedsNoSymbolVersionAbove2_17) {
  const std::set<std::string> versions = Words(Shell(
      "objdump -p " + LibraryPath() + " | awk '/required from/ {on = 1; next} on {print $4}'"));
  ASSERT_FALSE(versions.empty());
  for (const std::string& version : versions)
    EXPECT_LE(strverscmp(version.c_str(), "GLIBC_2.17"), 0) << version;
}

// Any other goes in runtime/libc/imports.cc. Before 2.34 many are not in libc.so.6, and musl lacks
// others.
TEST_F(Library, ImportsOnlyWhatEveryCLibraryHas) {
  const std::set<std::string> everywhere = Words(R"(
      __environ __errno_location __stack_chk_fail __stack_chk_guard environ free getauxval
      getdtablesize malloc posix_spawn_file_actions_addclose pthread_attr_destroy pthread_attr_init
      pthread_attr_setdetachstate pthread_cond_broadcast pthread_mutex_lock pthread_mutex_unlock
      pthread_self pthread_setcancelstate pthread_setcanceltype sigaddset sigfillset sigismember
      strnlen)");
  const std::set<std::string> imports = Words(Shell(
      "nm -Du --without-symbol-versions " + LibraryPath() + " | awk '$1 == \"U\" {print $2}'"));
  EXPECT_THAT(imports, ::testing::Contains("getauxval"));
  EXPECT_THAT(imports, ::testing::IsSubsetOf(everywhere));
}

TEST_F(Library, ExportsItsApiAndOtherwiseOnlyLibcsNames) {
  const auto exports = [](const std::string& library) {
    return Words(Shell("nm -D --defined-only --without-symbol-versions -j " + library));
  };
  const std::set<std::string> ours = exports(LibraryPath());
  const std::set<std::string> libc = exports("$(gcc -print-file-name=libc.so.6)");
  std::set<std::string> own_names;
  std::ranges::set_difference(ours, libc, std::inserter(own_names, own_names.end()));
  // glibc has these from 2.39 on.
  for (const char* name : {"pidfd_spawn", "pidfd_spawnp"}) {
    EXPECT_TRUE(ours.contains(name)) << name;
    own_names.erase(name);
  }
  EXPECT_EQ(own_names, Words(Contents(DataPath("testing/library/exports.txt"))));
  // The library has its own of some of these, and must never stand in for the host's.
  for (const char* name : {"malloc", "free", "memcpy", "memmove", "memset", "memcmp", "memchr",
                           "strlen", "dlsym", "mmap"}) {
    EXPECT_FALSE(ours.contains(name)) << name;
  }
}

TEST_F(Library, SurvivesAsNeededWithEachLinker) {
  fs::create_symlink(LibraryPath(), directory_ + "/libprofrt.so");
  fs::create_symlink(LibraryPath(), directory_ + "/libprofrt.so.0");
  std::ofstream(directory_ + "/main.c") << "int main(void) { return 0; }\n";
  for (const std::string linker : {"bfd", "gold", "lld"}) {
    Shell("cd " + directory_ + "; gcc main.c -fuse-ld=" + linker +
          " -Wl,--as-needed,--gc-sections,-rpath,$PWD -L. -lprofrt");
    EXPECT_EQ(Execute({directory_ + "/a.out"}, Settings()).status, 0);
    EXPECT_TRUE(fs::remove(path_)) << linker;
  }
}

TEST_F(Library, LeavesNoTraceUnlessAsked) {
  const std::string script = "burn 0.01 fork { traces } wait traces";
  for (const Environment& settings :
       {Environment{}, Environment{{"PROFRT_OUT", " "}, {"PROFRT_HZ", "bad"}}}) {
    const Outcome outcome = Execute(Script(script, {"env", "-C", directory_}), settings);
    EXPECT_EQ(outcome.out + outcome.err, std::string(kNoTraces) + kNoTraces);
    EXPECT_THAT(FileNames(), ElementsAre());
  }
  EXPECT_THAT(RunScript("traces").out, StartsWith("timers 1 handlers 1 descriptors 3"));
}

TEST_F(Library, TenThousandThreadsEachHaveATimerUntilTheyEnd) {
  EXPECT_EQ(RunScript("threads 10000").out, "listed 10001 timers 10001\nlisted 1 timers 1\n");
  for (const format::Loss& loss : ReadRecording(path_).header.losses) EXPECT_EQ(loss.count, 0);
}

TEST_F(Library, RefusesABadValue) {
  RunScript("");
  for (const std::string name : {"HZ", "SIZE", "IDS", "SIGNAL", "UNWINDER", "LABELS", "MODE"}) {
    ExpectRefusal(Settings({{"PROFRT_" + name, "so\nbad"}}),
                  "PROFRT_" + name + "=so\\x0abad is not valid; use ");
  }
}

TEST_F(Library, TakesOrdinarySpellings) {
  const Outcome outcome = Execute(Script("spin 0.05"), {{"PROFRT_OUT", " " + path_ + "\r\n"},
                                                        {"PROFRT_SIZE", "2 MiB\r"},
                                                        {"PROFRT_HZ", " 100Hz"},
                                                        {"PROFRT_IDS", "Off"},
                                                        {"PROFRT_LABELS", "zone = eu, "}});
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(fs::file_size(path_), 2 << 20);
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  const Recording recording = ReadRecording(path_);
  EXPECT_EQ(recording.header.period_ns, 10'000'000);
  const std::map<std::string, std::string> labels = {
      {"process", "script_host"}, {"thread", "script_host"}, {"zone", "eu"}};
  EXPECT_EQ(recording.samples.at(0).labels, labels);
}

TEST_F(Library, RefusesAPathThatIsNoPlainFile) {
  std::ofstream(directory_ + "/target") << "precious";
  fs::create_symlink("target", directory_ + "/link");
  fs::create_symlink("nowhere", directory_ + "/dangling");
  fs::create_directory(directory_ + "/inner");
  ASSERT_EQ(mkfifo((directory_ + "/fifo").c_str(), 0600), 0);
  const std::pair<std::string, std::string> cases[] = {
      {"link", "it is a symbolic link"},
      {"dangling", "it is a symbolic link"},
      {"inner", "it is a directory"},
      {"inner/", "it is a directory"},
      {"fifo", "it is not a regular file"},
      {"missing/p", "No such file or directory"},
      {"target/p", "Not a directory"},
      {std::string(300, 'p'), "File name too long"},
      {std::string(5000, 'p'), "File name too long"}};
  for (const auto& [name, cause] : cases) {
    ExpectRefusal(Settings({{"PROFRT_OUT", directory_ + "/" + name}}), cause);
  }
}

TEST_F(Library, RefusesWhatItMayNotWrite) {
  RunScript("");
  // Without this capability, root too is held to a file's permissions.
  std::vector<std::string> wrapper;
  if (geteuid() == 0) wrapper = {"setpriv", "--bounding-set=-dac_override"};
  for (const std::string& locked : {directory_, path_}) {
    fs::permissions(locked, fs::perms::owner_write, fs::perm_options::remove);
    ExpectRefusal(Settings(), "Permission denied", wrapper);
    fs::permissions(locked, fs::perms::owner_write, fs::perm_options::add);
  }
}

TEST_F(Library, RefusesToLoseTheEarlierFile) {
  RunScript("");
  fs::create_directory(path_ + ".old");
  ExpectRefusal(Settings(), "the earlier file cannot be renamed to .old");
}

TEST_F(Library, RefusesAFileThatAnotherProgramHolds) {
  std::ofstream(path_) << "a log";
  const int fd = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  ASSERT_EQ(flock(fd, LOCK_SH), 0);
  ExpectRefusal(Settings(), "another program is using it");
  close(fd);
}

TEST_F(Library, RefusesAFilePastTheSizeLimit) {
  RunScript("");
  ExpectRefusal(Settings(), "File too large", {"prlimit", "--fsize=100000"});
  // There is no room even for the message.
  EXPECT_EQ(Execute(Script("exit 7", {"prlimit", "--fsize=0"}), Settings()).status,
            W_EXITCODE(7, 0));
}

TEST_F(Library, RefusesAFullDisk) {
  MOUNT_OR_SKIP("tmpfs", "size=2m");
  RunScript("");
  ExpectRefusal(Settings({{"PROFRT_SIZE", "4M"}}), "No space left on device");
  FillDisk();
  ExpectRefusal(Settings(), "No space left on device");
}

TEST_F(Library, KeepsTheTotalWhenTheDiskFillsLater) {
  MOUNT_OR_SKIP("tmpfs", "size=2m");
  Program program(Script("pid await " + signal_ + " fork { exec { churn 0.3 } } churn 0.3 wait"),
                  Settings());
  AwaitNumbers(program, 1);
  FillDisk();
  std::ofstream(signal_).close();
  const Outcome outcome = program.Wait();
  EXPECT_EQ(outcome.status, 0);
  const Recording recording = ReadRecording(path_);
  EXPECT_EQ(recording.header.losses[format::kDiskRefused].error, ENOSPC);
  EXPECT_GT(recording.SecondsIn("[overflow]"), outcome.cpu_seconds / 2);
  // Three periods for each of three programs, which are counted off their own clocks.
  EXPECT_NEAR(recording.Seconds(), outcome.cpu_seconds, 9 * recording.period_seconds());
}

TEST_F(Library, KeepsOneEarlierFileWhateverItHolds) {
  std::ofstream(path_) << "not a profile";
  RunScript("burn 0.02");
  EXPECT_EQ(Contents(path_ + ".old"), "not a profile");
  const std::string first = Contents(path_);
  RunScript("");
  EXPECT_TRUE(Contents(path_ + ".old") == first);
  EXPECT_THAT(FileNames(), ElementsAre("p", "p.old"));
}

TEST_F(Library, DescendantsJoinARelativePathFromAnyDirectory) {
  fs::create_directory(directory_ + "/inner");
  // The lone exec leaves a moment in which nobody has the file.
  const Outcome outcome = Execute(
      Script("chdir inner exec { fork { exec { spin 0.02 pid } } system { spin 0.02 pid } wait "
             "spin 0.02 pid }",
             {"env", "-C", directory_}),
      Settings({{"PROFRT_OUT", "./p"}}));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(FileNames(), ElementsAre("inner", "p"));
  EXPECT_EQ(Words(outcome.out).size(), 3);
  EXPECT_EQ(Pids(ReadRecording(path_)), Words(outcome.out));
}

TEST_F(Library, ADescendantStaysOutOfALaterRunsFile) {
  Program first(Script("pid await " + signal_ + " exec { spin 0.02 }"), Settings());
  AwaitNumbers(first, 1);
  fs::remove(path_);
  RunScript("");
  const auto files = Files();
  std::ofstream(signal_).close();
  EXPECT_EQ(first.Wait().err, "");
  EXPECT_TRUE(Files() == files);
}

TEST_F(Library, StrangersJoinOnlyWhileTheFileIsInUse) { ExpectStrangersJoinOnlyWhileInUse(); }

TEST_F(Library, ConcurrentStartsShareOneFile) { ExpectConcurrentStartsShareOneFile(); }

// As in Docker.
class Overlay : public Library {
 protected:
  void SetUp() override {
    std::string options;
    for (const std::string layer : {"lowerdir", "upperdir", "workdir"}) {
      const std::string path = FreshPath(layer);
      fs::create_directory(path);
      options += (options.empty() ? "" : ",") + layer + "=" + path;
    }
    MOUNT_OR_SKIP("overlay", options);
  }
};

TEST_F(Overlay, StrangersJoinOnlyWhileTheFileIsInUse) { ExpectStrangersJoinOnlyWhileInUse(); }

TEST_F(Overlay, ConcurrentStartsShareOneFile) { ExpectConcurrentStartsShareOneFile(); }

struct Tree {
  friend void PrintTo(const Tree& tree, std::ostream* out) { *out << tree.script; }
  const char* name;
  const char* script;
};

class RealTime : public Library, public ::testing::WithParamInterface<Tree> {};

TEST_P(RealTime, IsWhatTheKernelCharged) {
  const std::string script = GetParam().script;
  if (script.find("namespace") != script.npos && Execute(Script("new-pid-namespace")).status != 0) {
    GTEST_SKIP() << "a pid namespace needs root";
  }
  ExpectRealSeconds(RunScript(script).cpu_seconds);
}

// Each part that could be missed or counted twice is several times the tolerance.
constexpr Tree kTrees[] = {
    {"ExecChain", "burn 0.06 exec { burn 0.06 exec { burn 0.06 } }"},
    {"ExecAfterReaping", "burn 0.06 fork { burn 0.06 } wait exec { burn 0.06 }"},
    {"System", "system { burn 0.06 system { burn 0.06 } } burn 0.06"},
    {"SystemInABriefChild", "fork { } wait repeat 3 { fork { system { burn 0.06 } } wait }"},
    {"ExecAfterSystem", "burn 0.06 system { burn 0.06 } exec { }"},
    {"KilledAfterSystem", "fork { spin 0.02 system { burn 0.06 } die } wait"},
    {"KilledChildren", "repeat 2 { fork { fork { burn 0.06 die } wait burn 0.06 die } } wait"},
    {"Waitid", "repeat 4 { fork { clearenv exec { burn 0.06 } } } waitid-in-two-threads"},
    {"UnprofiledUnderSystem", "system { burn 0.06 clearenv exec { burn 0.06 } } burn 0.06"},
    {"UnprofiledShell", "clearenv system { burn 0.06 } popen { burn 0.06 }"},
    {"Popen", "popen { burn 0.06 popen { burn 0.06 clearenv exec { burn 0.06 } } }"},
    {"ReapedBehindTheHooks",
     "fork { burn 0.06 } fork { clearenv exec { burn 0.06 } } wait-behind-the-hooks"},
    {"UnprofiledChildren", "fork { clearenv exec { fork { burn 0.06 } wait burn 0.06 } } wait"},
    {"UnprofiledAfterExec", "fork { burn 0.06 clearenv exec { burn 0.06 } } wait"},
    {"BehindAnUnprofiledShell", "repeat 2 { fork { shell { burn 0.06 } } wait }"},
    {"BriefChildrenAfterAShell",
     "system { shell { burn 0.1 } } burn 0.02 repeat 60 { fork { burn 0.001 } wait }"},
    {"PidNamespace", "new-pid-namespace fork { burn 0.06 fork { burn 0.06 } wait } wait"},
    {"ExecInPidNamespace",
     "new-pid-namespace fork { burn 0.06 exec { repeat 60 { fork { burn 0.001 } wait } } } wait"},
};

INSTANTIATE_TEST_SUITE_P(Trees, RealTime, ::testing::ValuesIn(kTrees),
                         [](const auto& test) { return test.param.name; });

TEST_F(Library, RealTimeHasChildrenThatNobodyReaps) {
  const std::vector<double> clocks = Numbers(
      RunScript("ignore-children repeat 3 { fork { burn 0.06 clock } } wait burn 0.06 clock").out);
  ASSERT_EQ(clocks.size(), 4);
  ExpectRealSeconds(std::accumulate(clocks.begin(), clocks.end(), 0.0));
}

// Either thread may find that the other has taken the child that woke it.
TEST_F(Library, RealTimeHasEveryChildThatTwoThreadsRaceFor) {
  RunScript("repeat 40 { repeat 8 { fork { clearenv exec { } } } waitid-in-two-threads }");
  const Recording recording = ReadRecording(path_);
  EXPECT_EQ(recording.header.unaccounted_processes, 0);
}

TEST_F(Library, RealTimeLeavesOutWhatAChildUsedBeforeTheStart) {
  const Outcome outcome =
      Execute(Script("fork { fork { burn 0.06 } wait burn 0.06 } await-ended-child start " + path_ +
                     " wait burn 0.06"));
  EXPECT_EQ(outcome.status, 0);
  // The kernel tells the time of a child's own children in hundredths.
  EXPECT_NEAR(RealSeconds(ReadRecording(path_)), 0.06, 0.03);
}

TEST_F(Library, RealTimeIsRightForAContainersFirstProcess) {
  const std::vector<std::string> container = {"unshare", "--pid", "--fork"};
  if (Execute(Script("", container)).status != 0) GTEST_SKIP() << "a pid namespace needs root";
  ExpectRealSeconds(
      RunScript("burn 0.1 exec { repeat 100 { fork { burn 0.001 } wait } }", container)
          .cpu_seconds);
}

}  // namespace
}  // namespace profrt::testing
