// The test program's main function, and its scenarios for profrt/profrt.h.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <thread>

#include "profrt/profrt.hpp"
#include "testing/api/host.h"
#include "testing/support/burn.h"
#include "testing/support/machine.h"

PROFRT_DEFINE_BURNER(burn_before)
PROFRT_DEFINE_BURNER(burn_first)
PROFRT_DEFINE_BURNER(burn_second)
PROFRT_DEFINE_BURNER(burn_in_child)
PROFRT_DEFINE_BURNER(burn_after)

namespace profrt::testing {
namespace {

std::map<std::string, void (*)(const Arguments&)>& Scenarios() {
  static std::map<std::string, void (*)(const Arguments&)> scenarios;
  return scenarios;
}

size_t CountLines(const char* path, const char* part = "") {
  std::ifstream file(path);
  size_t count = 0;
  for (std::string line; std::getline(file, line);) count += line.find(part) != line.npos ? 1 : 0;
  return count;
}

// Less any that a handler has open for a moment.
size_t CountDescriptors() {
  size_t fewest = SIZE_MAX;
  for (int look = 0; look < 3; ++look, usleep(1000)) {
    size_t count = 0;
    for (int fd = 0; fd < 256; ++fd) count += fcntl(fd, F_GETFD) != -1 ? 1 : 0;
    fewest = std::min(fewest, count);
  }
  return fewest;
}

std::array<size_t, 5> Resources() {
  for (;;) {
    // A thread maps a page for its perf event at its first sample, whenever that comes.
    const size_t events = CountLines("/proc/self/maps", "perf_event");
    REQUIRE(events <= ListedThreads().size());
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const size_t mappings = CountLines("/proc/self/maps");
    if (events != CountLines("/proc/self/maps", "perf_event")) continue;
    return {pages - events, mappings - events, CountLines("/proc/self/timers"), CountDescriptors(),
            mallinfo2().uordblks};
  }
}

void OnOtherThread(const std::function<void()>& body) { std::thread(body).join(); }

const Scenario kBadUse("bad_use", [](const Arguments& paths) {
  REQUIRE(profrt_stop() == EINVAL);
  REQUIRE(profrt_start(nullptr) == EINVAL);
  REQUIRE(profrt_start("") == EINVAL);
  REQUIRE(profrt_start((paths[0] + "/missing/file").c_str()) == ENOENT);
  REQUIRE(profrt_start(std::string(5000, 'x').c_str()) == ENAMETOOLONG);
  REQUIRE(profrt_start(paths[0].c_str()) == 0);
  REQUIRE(profrt_start(paths[1].c_str()) == EALREADY);
  REQUIRE(access(paths[1].c_str(), F_OK) != 0);
  burn_first(0.1);
  REQUIRE(profrt_stop() == 0);
  REQUIRE(profrt_stop() == EINVAL);

  pid_t tid = 0;
  size_t count = 0;
  REQUIRE(profrt_thread_ids(&tid, 1, nullptr) == EINVAL);
  REQUIRE(profrt_thread_ids(nullptr, 1, &count) == EINVAL);
  pid_t ended = 0;
  OnOtherThread([&] {
    ended = gettid();
    REQUIRE(profrt_thread_ids(nullptr, 0, &count) == 0 && count == 2);
    REQUIRE(profrt_thread_ids(&tid, 1, &count) == ERANGE && count == 2 && tid != 0);
  });
  for (const pid_t stale : {ended, 0, -1}) REQUIRE(profrt_signal_thread(stale, 0) == ESRCH);
  REQUIRE(profrt_signal_thread(gettid(), 1000) == EINVAL);
});

const Scenario kStart("start",
                      [](const Arguments& paths) { printf("%d", profrt_start(paths[0].c_str())); });

// Threads run from before the start until after the stop, each of which a passing thread makes.
const Scenario kWindow("window", [](const Arguments& paths) {
  std::atomic<int> arrivals = 0;
  std::atomic<int> stage = 0;
  const auto arrive_for = [&](int wanted) {
    ++arrivals;
    AwaitTrue([&] { return stage == wanted; });
  };
  const auto work = [&] {
    burn_before(0.03);
    arrive_for(1);
    PrintTime(burn_first(0.4));
    arrive_for(2);
    burn_after(0.05);
  };
  std::array<std::thread, 2> threads = {std::thread(work), std::thread(work)};
  AwaitTrue([&] { return arrivals == 2; });
  OnOtherThread([&] { REQUIRE(profrt_start(paths[0].c_str()) == 0); });
  stage = 1;
  InChild([] { PrintTime(burn_first(0.4)); });
  AwaitTrue([&] { return arrivals == 4; });
  OnOtherThread([] { REQUIRE(profrt_stop() == 0); });
  stage = 2;
  InChild([] { burn_after(0.05); });
  for (std::thread& thread : threads) thread.join();
});

const Scenario kRestart("restart", [](const Arguments& paths) {
  const auto session = [](const std::string& path, double (*burn)(double)) {
    REQUIRE(profrt_start(path.c_str()) == 0);
    burn(0.1);
    REQUIRE(profrt_stop() == 0);
  };
  session(paths[0], burn_first);
  session(paths[1], burn_before);
  InChild([&] { session(paths[0], burn_in_child); });
  session(paths[0], burn_second);
});

const Scenario kSiblings("siblings", [](const Arguments& paths) {
  for (const auto burn : {burn_first, burn_second, burn_in_child}) {
    InChild([&] {
      REQUIRE(profrt_start(paths[0].c_str()) == 0);
      burn(0.1);
      REQUIRE(profrt_stop() == 0);
    });
  }
});

const Scenario kBurn("burn", [](const Arguments& arguments) {
  (arguments[0] == "first" ? burn_first : burn_after)(0.1);
});

const Scenario kExecutes("executes", [](const Arguments& paths) {
  const std::string burn = std::string(program_invocation_name) + " burn ";
  REQUIRE(profrt_start(paths[0].c_str()) == 0 && system((burn + "first").c_str()) == 0);
  REQUIRE(profrt_stop() == 0 && system((burn + "after").c_str()) == 0);
});

const Scenario kStopInChild("stop_in_child", [](const Arguments&) {
  InChild([] {
    REQUIRE(profrt_stop() == 0);
    burn_in_child(0.1);
  });
  burn_first(0.1);
});

const Scenario kStartsAndStops("starts_and_stops", [](const Arguments& arguments) {
  std::atomic<bool> is_done = false;
  std::atomic<int> running = 0;
  const auto work = [&] {
    for (++running; !is_done;) burn_first(0.001);
  };
  std::array<std::thread, 2> threads = {std::thread(work), std::thread(work)};
  AwaitTrue([&] { return running == 2; });
  int round = 0;
  RepeatWithoutLeaks(std::stoi(arguments[1]), [&] {
    REQUIRE(profrt_start(arguments[0].c_str()) == 0);
    // Some sessions must last long enough for their stop to meet a signal.
    if (++round % 100 == 0) usleep(round % 7000);
    REQUIRE(profrt_stop() == 0);
  });
  is_done = true;
  for (std::thread& thread : threads) thread.join();
});

const Scenario kRacingStarts("racing_starts", [](const Arguments& paths) {
  std::atomic<int> balance = 0;
  const auto race = [&] {
    for (int i = 0; i < 200; ++i) {
      const int started = profrt_start(paths[0].c_str());
      const int stopped = profrt_stop();
      REQUIRE((started == 0 || started == EALREADY) && (stopped == 0 || stopped == EINVAL));
      balance += (started == 0 ? 1 : 0) - (stopped == 0 ? 1 : 0);
    }
  };
  std::array<std::thread, 2> threads = {std::thread(race), std::thread(race)};
  race();
  for (std::thread& thread : threads) thread.join();
  REQUIRE(balance == 0);
});

const Scenario kLabelRules("label_rules", [](const Arguments&) {
  const std::string key(PROFRT_MAX_LABEL_KEY, 'k');
  const std::string value(PROFRT_MAX_LABEL_VALUE, 'v');
  REQUIRE(profrt_set_label(key.c_str(), value.c_str()) == 0);
  REQUIRE(profrt_set_label(key.c_str(), (value + "v").c_str()) == ENAMETOOLONG);
  REQUIRE(profrt_set_label((key + "k").c_str(), "v") == ENAMETOOLONG);
  REQUIRE(LabelOf(key.c_str()) == value);
  std::array<char, PROFRT_MAX_LABEL_VALUE> too_small;
  REQUIRE(profrt_get_label(key.c_str(), too_small.data(), too_small.size()) == ERANGE);
  REQUIRE(profrt_set_label(nullptr, "v") == EINVAL);
  for (const char* taken : {"", "process", "thread", "pid", "tid", "state"}) {
    REQUIRE(profrt_set_label(taken, "v") == EINVAL);
  }
  REQUIRE(profrt_set_label("absent", nullptr) == 0);
  {
    const ScopedLabel outer("job", "outer");
    {
      const ScopedLabel inner("job", std::string("inner"));
      const ScopedLabel refused("job", value + "v");
      REQUIRE(refused.error() == ENAMETOOLONG && LabelOf("job") == "inner");
    }
    REQUIRE(LabelOf("job") == "outer");
  }
  REQUIRE(LabelOf("job") == "none");
  for (int i = 1; i < PROFRT_MAX_LABELS; ++i) {
    REQUIRE(profrt_set_label(std::to_string(i).c_str(), "v") == 0);
  }
  REQUIRE(profrt_set_label("extra", "v") == ENOSPC && LabelOf("extra") == "none");
  REQUIRE(profrt_set_label("1", "changed") == 0 && LabelOf("1") == "changed");
  REQUIRE(profrt_set_label("1", nullptr) == 0 && profrt_set_label("extra", "v") == 0);
});

// Past the library's hooks, so that it cannot know of a filter and step around it.
using profrt::testing::UnseenSyscall;

const Scenario kLabelsInSandbox("labels_in_sandbox", [](const Arguments&) {
  std::array<sock_filter, 4> only_exit = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  sock_fprog program = {only_exit.size(), only_exit.data()};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(UnseenSyscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
  for (const char* value : {"one", "two", "one"}) REQUIRE(ScopedLabel("job", value).error() == 0);
  UnseenSyscall(SYS_exit_group, 0);
});

const Scenario kLabelled("labelled", [](const Arguments&) {
  REQUIRE(profrt_set_label("tenant", "acme") == 0);
  OnOtherThread([] {
    REQUIRE(profrt_set_label("zone", "own") == 0);
    burn_first(0.1);
  });
  InChild([] { burn_in_child(0.1); });
  OnOtherThread([] {
    REQUIRE(profrt_set_label("tenant", nullptr) == 0);
    burn_second(0.1);
  });
  burn_after(0.1);
});

const Scenario kManyValues("many_values", [](const Arguments&) {
  for (int i = 0; i < 1'000'000; ++i) {
    REQUIRE(profrt_set_label("request", (std::to_string(i) + std::string(100, '.')).c_str()) == 0);
    if (i % 500 == 0) burn_first(0.001);
  }
  burn_after(0.3);
});

}  // namespace

Scenario::Scenario(const char* name, void (*run)(const Arguments&)) { Scenarios()[name] = run; }

void Require(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  dprintf(STDERR_FILENO, "%s:%d: failed: %s\n", file, line, condition);
  _exit(1);
}

void AwaitSuccess(pid_t child) {
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

void InChild(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child != 0) return AwaitSuccess(child);
  body();
  _exit(0);
}

void AwaitTrue(const std::function<bool()>& condition) {
  while (!condition()) usleep(1000);
}

std::set<pid_t> ListedThreads() {
  std::array<pid_t, 64> tids;
  size_t count = 0;
  REQUIRE(profrt_thread_ids(tids.data(), tids.size(), &count) == 0);
  return {tids.begin(), tids.begin() + count};
}

std::string LabelOf(const char* key) {
  std::array<char, PROFRT_MAX_LABEL_VALUE + 1> value;
  return profrt_get_label(key, value.data(), value.size()) == 0 ? value.data() : "none";
}

void PrintTime(double seconds) {
  dprintf(STDOUT_FILENO, "%d %d %f\n", getpid(), gettid(), seconds);
}

void RepeatWithoutLeaks(int count, const std::function<void()>& step) {
  for (int i = 0; i < count / 10; ++i) step();
  // Reading them leaves blocks in malloc's cache, which count as used.
  for (int i = 0; i < 10; ++i) Resources();
  const auto before = Resources();
  for (int i = count / 10; i < count; ++i) step();
  const auto after = Resources();
  for (size_t i = 0; i < before.size(); ++i) {
    if (after[i] > before[i]) printf("resource %zu: %zu, then %zu\n", i, before[i], after[i]);
    fflush(stdout);
    REQUIRE(after[i] <= before[i]);
  }
}

}  // namespace profrt::testing

int main(int argc, char** argv) {
  profrt::testing::Scenarios().at(argv[1])({argv + 2, argv + argc});
}
