#include "testing/hosts/harness.h"

#include <dirent.h>

#include <algorithm>
#include <map>
#include <utility>

namespace profrt::hosts {
namespace {

constexpr int kSkipped = 77;

std::map<std::string, void (*)()>& Cases() {
  static auto* const cases = new std::map<std::string, void (*)()>;
  return *cases;
}

int Main(int argc, char** argv) {
  const std::string wanted = argc > 1 ? argv[1] : "";
  if (wanted == "--list") {
    for (const auto& [name, run] : Cases()) puts(name.c_str());
    return 0;
  }
  const auto found = Cases().find(wanted);
  int fd = -1;
  if (found == Cases().end() || (argc > 2 && sscanf(argv[2], "%d,%d", &stage, &fd) != 2)) {
    fprintf(stderr, "usage: %s --list | CASE\n", argv[0]);
    return 2;
  }
  case_name = found->first.c_str();
  host_argv = argv;
  CHECK(readlink("/proc/self/exe", self_path, sizeof self_path - 1) > 0);
  void* const page = mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE,
                          stage != 0 ? MAP_SHARED : MAP_SHARED | MAP_ANONYMOUS, fd, 0);
  CHECK(page != MAP_FAILED);
  shared = static_cast<Shared*>(page);
  if (stage == 0) shared->root = getpid();
  found->second();
  Report();
  return 0;
}

}  // namespace

Shared* shared;
const char* case_name;
char** host_argv;
char self_path[PATH_MAX];
int stage;

void Fail(const char* file, int line, const char* what) {
  dprintf(STDERR_FILENO, "%s:%d: %s failed: %s (errno %d)\n", file, line, case_name, what, errno);
  if (shared != nullptr) shared->has_failed = true;
  _exit(1);
}

void Skip(const char* why) {
  dprintf(STDERR_FILENO, "%s\n", why);
  _exit(kSkipped);
}

void Report() {
  CHECK(!shared->has_failed);
  if (getpid() == shared->root) ReportBurns();
}

void ReportBurns() {
  dprintf(STDOUT_FILENO, "burned %.4f %.4f %ld %.4f\n", shared->burn_ns / 1e9,
          shared->burn_elapsed_ns / 1e9, shared->burns.load(), shared->apart_ns / 1e9);
}

void CountBurn(int64_t cpu_ns, int64_t elapsed_ns) {
  static thread_local int64_t last_end_ns = -kLongGapNs;
  const int64_t end_ns = CpuNs();
  // It is negative in a forked child, whose clock starts anew.
  const int64_t gap_ns = end_ns - cpu_ns - std::exchange(last_end_ns, end_ns);
  shared->apart_ns += gap_ns < 0 ? kLongGapNs : std::min(gap_ns, kLongGapNs);
  shared->burn_elapsed_ns += elapsed_ns;
  ++shared->burns;
  // Last, as a case may kill this process on seeing it.
  shared->burn_ns += cpu_ns;
}

void ExpectFunction(const char* function, double cpu_seconds, double elapsed_seconds) {
  dprintf(STDOUT_FILENO, "function %s %f %f 1 %f\n", function, cpu_seconds, elapsed_seconds,
          kLongGapNs / 1e9);
}
void ExpectCutStacks() { dprintf(STDOUT_FILENO, "cut\n"); }
void ExpectLate(double seconds) { dprintf(STDOUT_FILENO, "late %f\n", seconds); }

void ExpectLabel(const char* key, const char* value) {
  dprintf(STDOUT_FILENO, "label %s %s\n", key, value);
}
void ExpectCaller(const char* function) { dprintf(STDOUT_FILENO, "caller %s\n", function); }
void ExpectRefusal(format::Refusal refusal) { dprintf(STDOUT_FILENO, "refusal %u\n", refusal); }
void ExpectUnseen(format::Refusal refusal, double seconds) {
  dprintf(STDOUT_FILENO, "unseen %u %f\n", refusal, seconds);
}

bool IsWallMode() {
  const char* const mode = getenv("PROFRT_MODE");
  return mode != nullptr && strcmp(mode, "wall") == 0;
}

void Spin(double seconds) { Work(seconds, 1); }

bool AddCase(const char* name, void (*run)()) { return Cases().emplace(name, run).second; }

int WaitStatus(pid_t pid) {
  int status = 0;
  CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);
  return status;
}

bool WasSkipped(int status) { return status == W_EXITCODE(kSkipped, 0); }

void Reap(pid_t pid) {
  const int status = WaitStatus(pid);
  if (WIFSIGNALED(status)) dprintf(STDERR_FILENO, "child died of signal %d\n", WTERMSIG(status));
  if (WasSkipped(status)) _exit(kSkipped);
  CHECK(status == 0);
}

pid_t VforkExec(const char* file, char* const* argv, char* const* environment) {
  const pid_t pid = vfork();
  if (pid == 0) execvpe(file, argv, environment), _exit(1);
  return pid;
}

void DieWithParent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

void InThread(void (*body)(void*), void* arg) { std::thread(body, arg).join(); }

void InPthread(const pthread_attr_t* attributes, void* (*body)(void*)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, attributes, body, nullptr) == 0);
  CHECK(pthread_join(thread, nullptr) == 0);
}

Again::Again(int next) {
  static const int fd = [] {
    int inherited = -1;
    if (stage != 0 && sscanf(host_argv[2], "%*d,%d", &inherited) == 1) return inherited;
    const int file = memfd_create("hosts", 0);
    CHECK(write(file, shared, sizeof *shared) == sizeof *shared);
    CHECK(mmap(shared, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) ==
          shared);
    return file;
  }();
  snprintf(token, sizeof token, "%d,%d", next, fd);
}

sigset_t AllSignals() {
  sigset_t set;
  sigfillset(&set);
  return set;
}

void BlockAll(bool block) {
  const sigset_t all = AllSignals();
  CHECK(pthread_sigmask(block ? SIG_BLOCK : SIG_UNBLOCK, &all, nullptr) == 0);
}

void CheckAllBlocked(bool blocked) {
  sigset_t mask;
  sigset_t pending;
  CHECK(pthread_sigmask(SIG_BLOCK, nullptr, &mask) == 0 && sigpending(&pending) == 0);
  EachSignal([&](int signo) {
    CHECK(sigismember(&mask, signo) == blocked);
    CHECK(!sigismember(&pending, signo));
  });
}

void OnSignal(int signo, sighandler_t handler, int flags) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_mask = AllSignals();
  action.sa_flags = flags;
  CHECK(sigaction(signo, &action, nullptr) == 0);
}

void OnSignalInfo(int signo, void (*handler)(int, siginfo_t*, void*), int flags) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = flags | SA_SIGINFO;
  CHECK(sigaction(signo, &action, nullptr) == 0);
}

sighandler_t HandlerOf(int signo) {
  struct sigaction action;
  CHECK(sigaction(signo, nullptr, &action) == 0);
  return action.sa_handler;
}

char* MapBytes(size_t size) {
  void* const bytes =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(bytes != MAP_FAILED);
  return static_cast<char*>(bytes);
}

void MakeFiber(ucontext_t* fiber, ucontext_t* back, size_t size, void (*body)()) {
  CHECK(getcontext(fiber) == 0);
  char* const guard = MapBytes(kPage + size);
  CHECK(mprotect(guard, kPage, PROT_NONE) == 0);
  fiber->uc_stack = {guard + kPage, 0, size};
  fiber->uc_link = back;
  makecontext(fiber, body, 0);
}

void SetLimit(int resource, rlim_t value) {
  const rlimit limit = {value, value};
  CHECK(setrlimit(resource, &limit) == 0);
}

int CountEntries(const char* path) {
  DIR* const directory = opendir(path);
  CHECK(directory != nullptr);
  int count = 0;
  while (const dirent* entry = readdir(directory)) count += entry->d_name[0] != '.';
  closedir(directory);
  return count;
}

void EnterEmptyDir() {
  const char* const parent = getenv("TMPDIR");
  std::string path = std::string(parent != nullptr ? parent : P_tmpdir) + "/hosts.XXXXXX";
  CHECK(mkdtemp(path.data()) != nullptr && chdir(path.c_str()) == 0);
  CHECK(rmdir((".." + path.substr(path.rfind('/'))).c_str()) == 0);
}

std::string Sibling(const char* name) {
  const std::string path = self_path;
  return path.substr(0, path.rfind('/') + 1) + name;
}

}  // namespace profrt::hosts

int main(int argc, char** argv) { return profrt::hosts::Main(argc, argv); }
