#include "benchmarks/workloads/workload.h"

#include <err.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>

#include "benchmarks/median.h"
#include "benchmarks/recorder.h"

namespace profrt::benchmarks {
namespace {

char** parameters;

std::map<std::string, void (*)()>& Workloads() {
  static auto& workloads = *new std::map<std::string, void (*)()>;
  return workloads;
}

}  // namespace

Workload::Workload(const char* name, void (*run)()) { Workloads()[name] = run; }

double Parameter(const char* name, double fallback) {
  const std::string prefix = std::string(name) + "=";
  for (char** word = parameters; *word != nullptr; ++word) {
    if (std::string_view(*word).starts_with(prefix)) return std::atof(*word + prefix.size());
  }
  return fallback;
}

void PrintMetric(const std::string& name, double value) {
  dprintf(STDOUT_FILENO, "metric %s=%f\n", name.c_str(), value);
}

void Require(int error, const char* what) {
  if (error != 0) errx(1, "%s: %s", what, std::strerror(error));
}

double Seconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

double RecorderSeconds() {
  if (std::getenv(kRecorderVariable) == nullptr) return 0;
  clockid_t clock;
  Require(clock_getcpuclockid(getppid(), &clock), "the profiler's clock");
  return Seconds(clock);
}

std::vector<double> MedianTimes(const std::vector<std::function<void()>>& actions) {
  std::vector<std::vector<double>> times(actions.size());
  const double end = Seconds() + Parameter("seconds", 1);
  const double recorder_start = RecorderSeconds();
  do {
    for (size_t i = 0; i < actions.size(); ++i) {
      const double start = Seconds();
      actions[i]();
      times[i].push_back(Seconds() - start);
    }
  } while (Seconds() < end);
  const double share = (RecorderSeconds() - recorder_start) / (times.size() * times[0].size());
  std::vector<double> medians;
  for (const std::vector<double>& each : times) medians.push_back(Median(each) + share);
  return medians;
}

pid_t ForkChild(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child < 0) err(1, "fork");
  if (child > 0) return child;
  body();
  _exit(0);
}

void AwaitChild(pid_t child) {
  int status;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child) err(1, "waitpid");
  if (status != 0) errx(1, "a child ended with wait status %#x", status);
}

void StartThreads(int count, const std::function<void()>& body) {
  for (int i = 0; i < count; ++i) std::thread(body).detach();
}

}  // namespace profrt::benchmarks

int main(int argc, char** argv) {
  const auto& workloads = profrt::benchmarks::Workloads();
  const auto chosen = workloads.find(argc > 1 ? argv[1] : "");
  if (chosen == workloads.end()) {
    std::string names;
    for (const auto& [name, run] : workloads) names += " " + name;
    errx(2, "the first argument is one of:%s", names.c_str());
  }
  profrt::benchmarks::parameters = argv + 2;
  chosen->second();
}
