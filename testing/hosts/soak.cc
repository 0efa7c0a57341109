// Forks, threads, execs, dlopen and exceptions together, for a given time. Fails unless memory,
// mappings, timers and descriptors stay level.
//
//   soak SECONDS PLUGIN

#include <dlfcn.h>
#include <err.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(Burn)

namespace {

constexpr int kRounds = 10;

const char* plugin_path;
char* true_argv[] = {const_cast<char*>("true"), nullptr};

void Reap(pid_t pid) {
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0)
    errx(1, "a child ended with %#x", status);
}

void Fork() {
  const pid_t pid = fork();
  if (pid == 0) Burn(0.002), _exit(0);
  Reap(pid);
}

void Exec() {
  pid_t pid = fork();
  if (pid == 0) execvp(true_argv[0], true_argv), _exit(1);
  Reap(pid);
  Reap(posix_spawnp(&pid, true_argv[0], nullptr, nullptr, true_argv, environ) == 0 ? pid : -1);
}

void StartThreads() {
  std::thread brief(Burn, 0.0);
  std::thread(Burn, 0.005).join();
  brief.join();
}

void LoadPlugin() {
  void* const plugin = dlopen(plugin_path, RTLD_NOW);
  if (plugin == nullptr) errx(1, "%s", dlerror());
  reinterpret_cast<double (*)(double)>(dlsym(plugin, "FirstPlugin"))(0.0002);
  dlclose(plugin);
}

void Throw() {
  try {
    throw std::runtime_error("thrown");
  } catch (const std::runtime_error&) {
    Burn(0.00001);
  }
}

int64_t CountLines(const char* path, const std::string& start) {
  std::ifstream file(path);
  int64_t count = 0;
  for (std::string line; std::getline(file, line);) count += line.starts_with(start);
  return count;
}

int64_t AnonymousKib() {
  std::ifstream file("/proc/self/status");
  for (std::string word; file >> word && word != "RssAnon:";) {
  }
  int64_t size = 0;
  if (!(file >> size)) errx(1, "cannot read the resident size");
  return size;
}

int64_t LowestFreeDescriptor() {
  const int fd = dup(STDERR_FILENO);
  close(fd);
  return fd;
}

struct Level {
  const char* name;
  int64_t (*read)();
  int64_t slack;  // glibc caches a stack and an arena for each thread that it has seen at once.
  int64_t settled = 0;
};

void RunRound(double seconds) {
  std::atomic<bool> is_over = false;
  std::vector<std::thread> workers;
  for (void (*const step)() : {Fork, Exec, StartThreads, LoadPlugin, Throw}) {
    workers.emplace_back([&, step] {
      while (!is_over) step();
    });
  }
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  is_over = true;
  for (std::thread& worker : workers) worker.join();
}

}  // namespace

int main(int argc, char** argv) {
  const double seconds = argc == 3 ? atof(argv[1]) : 0;
  if (seconds <= 0) errx(2, "usage: soak SECONDS PLUGIN");
  plugin_path = argv[2];
  Level levels[] = {{"KiB", AnonymousKib, 512},
                    {"mappings", [] { return CountLines("/proc/self/maps", ""); }, 8},
                    {"timers", [] { return CountLines("/proc/self/timers", "ID:"); }, 0},
                    {"descriptors", LowestFreeDescriptor, 0}};
  for (int round = 0; round < kRounds; ++round) {
    RunRound(seconds / kRounds);
    for (Level& level : levels) {
      const int64_t now = level.read();
      dprintf(STDOUT_FILENO, "%ld %s%s", now, level.name,
              &level == std::end(levels) - 1 ? "\n" : ", ");
      if (round < 2) level.settled = std::max(level.settled, now);
      if (now > level.settled + level.slack)
        errx(1, "%s grew from %ld to %ld", level.name, level.settled, now);
    }
  }
}
