// Legal but awkward programs, which a profiler must neither disturb nor mismeasure.
//
//   hosts --list   prints the names of the cases
//   hosts CASE     runs one: exits with 0 if it passed, 77 if it cannot run here, else 1
//
// A case checks that it behaves as it does with no profiler, and prints what its profile should
// hold, one claim a line:
//
//   burned TIMES               those of burn_CASE over the whole tree
//   function NAME TIMES        the same for another function
//   label KEY VALUE            some of burn_CASE has this label
//   caller NAME                nearly all of burn_CASE is below this function
//   leaf                       nearly all of burn_CASE is its own time
//   cut                        a sample in what burn_CASE calls may have no callers
//   late SECONDS               so much could not be sampled, and may go to the next sample
//   refusal NUMBER             the header counts this format::Refusal, and what burn_CASE lacks
//   unseen NUMBER CPU          the same, with at least this much time not seen
//   unreadable                 the case has wrecked the file
//
// TIMES are CPU seconds, elapsed seconds, the number of calls, and the CPU seconds that their
// threads used between calls, counting each gap up to kLongGapNs.
#ifndef PROFRT_TESTING_HOSTS_HARNESS_H_
#define PROFRT_TESTING_HOSTS_HARNESS_H_

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>
#include <thread>

#include "runtime/format/layout.h"
#include "testing/hosts/lacking.h"
#include "testing/support/machine.h"
#include "testing/support/unseen_action.h"

namespace profrt::hosts {

using testing::kPage;

// ---- Verdicts ----

// One page for the whole process tree.
struct Shared {
  std::atomic<int64_t> burn_ns;
  std::atomic<int64_t> burn_elapsed_ns;
  std::atomic<int64_t> burns;
  std::atomic<int64_t> apart_ns;
  std::atomic<bool> has_failed;
  pid_t root;
};
extern Shared* shared;
extern const char* case_name;
extern char** host_argv;
extern char self_path[PATH_MAX];
extern int stage;  // 0 in the first image, otherwise the number given to Again.

[[noreturn]] void Fail(const char* file, int line, const char* what);
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : profrt::hosts::Fail(__FILE__, __LINE__, #__VA_ARGS__))

// For a case that does not return.
void Report();
// Only the `burned` line, with no system call but the write.
void ReportBurns();

// For a function that was called once.
void ExpectFunction(const char* function, double cpu_seconds, double elapsed_seconds);
void ExpectCutStacks();
void ExpectLate(double seconds);
void ExpectLabel(const char* key, const char* value);
void ExpectCaller(const char* function);
void ExpectRefusal(format::Refusal refusal);
void ExpectUnseen(format::Refusal refusal, double seconds);
bool IsWallMode();

// ---- Using CPU ----

[[gnu::always_inline]] inline int64_t Nanos(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}
[[gnu::always_inline]] inline int64_t CpuNs() { return Nanos(CLOCK_THREAD_CPUTIME_ID); }

// The salt ends up in the machine code, so no two users can be folded into one function.
[[gnu::always_inline]] inline void Compute(int steps, uint64_t salt) {
  uint64_t state = salt;
  for (int i = 0; i < steps; ++i) {
    state = state * 6364136223846793005 + salt;
    asm volatile("" : "+r"(state));
  }
}

[[gnu::always_inline]] inline int64_t Work(double seconds, uint64_t salt) {
  const int64_t start = CpuNs();
  int64_t used = 0;
  for (; used < seconds * 1e9; used = CpuNs() - start) Compute(100'000, salt);
  return used;
}

inline constexpr int64_t kLongGapNs = 1'250'000;  // An eighth of the longest tick.
// Counts a call of burn_CASE that ends now.
void CountBurn(int64_t cpu_ns, int64_t elapsed_ns);

// These two use CPU that is not counted.
void Spin(double seconds);
template <typename Step>
void Churn(double seconds, Step step) {
  for (const auto end = CpuNs() + static_cast<int64_t>(seconds * 1e9); CpuNs() < end;) {
    for (int i = 0; i < 20; ++i) step();
  }
}

// ---- Cases ----

bool AddCase(const char* name, void (*run)());

// Keeps a function whole and under its own name: a weak one is never inlined or cloned.
#define NAMED_FUNCTION extern "C" [[gnu::weak, gnu::noinline]]

// Defines burn_<name> and opens the body of the case, where Burn(seconds) calls it.
#define CASE(name)                                                           \
  NAMED_FUNCTION void burn_##name(double seconds) {                          \
    const int64_t start = Nanos();                                           \
    const int64_t cpu_ns = Work(seconds, 2 * __LINE__ + 1);                  \
    CountBurn(cpu_ns, Nanos() - start);                                      \
  }                                                                          \
  struct Case_##name {                                                       \
    static constexpr auto Burn = burn_##name;                                \
    static void Run();                                                       \
  };                                                                         \
  [[maybe_unused]] const bool has_##name = AddCase(#name, Case_##name::Run); \
  void Case_##name::Run()

// ---- Processes and threads ----

int WaitStatus(pid_t pid);
bool WasSkipped(int status);
void Reap(pid_t pid);
void DieWithParent();
pid_t VforkExec(const char* file, char* const* argv, char* const* environment);

// Takes the result of any fork-like call: the child runs `body` and calls _exit, the parent waits.
template <typename Body>
void Forked(pid_t pid, Body body) {
  if (pid != 0) return Reap(pid);
  DieWithParent();
  body();
  _exit(0);
}

// An ordinary fork whose child leaves through exit.
template <typename Body>
void InChild(Body body) {
  Forked(fork(), [&] { body(), exit(0); });
}

// The wait status of a child that `body` should kill.
template <typename Body>
int FateOf(Body body) {
  const pid_t pid = fork();
  if (pid == 0) prctl(PR_SET_DUMPABLE, 0), body(), _exit(0);
  return WaitStatus(pid);
}

// Not a template, which spares each case the compiling of a std::thread.
void InThread(void (*body)(void*), void* arg);
template <typename Body>
void InThread(Body body) {
  InThread([](void* arg) { (*static_cast<Body*>(arg))(); }, &body);
}

void InPthread(const pthread_attr_t* attributes, void* (*body)(void*));

template <typename Done>
void Await(Done done) {
  while (!done()) usleep(1000);
}

// A command line that runs this case again in a new image, at the given stage. It moves the shared
// page into an inheritable descriptor, so make it before forking or starting threads.
struct Again {
  explicit Again(int next);
  Again(const Again&) = delete;
  char token[32];
  char* argv[4] = {self_path, const_cast<char*>(case_name), token, nullptr};
};

// ---- Signals ----

using testing::KernelAction, testing::kHasRestorer, testing::ReturnFromSignal,
    testing::SetActionUnseen;

// All that an application may catch or block.
template <typename Visit>
void EachSignal(Visit visit) {
  for (int signo = 1; signo < NSIG; ++signo) {
    if (signo != SIGKILL && signo != SIGSTOP && (signo < 32 || signo >= SIGRTMIN)) visit(signo);
  }
}

sigset_t AllSignals();
void BlockAll(bool block = true);
void CheckAllBlocked(bool blocked = true);
// Blocks all others while the handler runs.
void OnSignal(int signo, sighandler_t handler, int flags = 0);
// Blocks no others.
void OnSignalInfo(int signo, void (*handler)(int, siginfo_t*, void*), int flags = 0);
sighandler_t HandlerOf(int signo);

// ---- Memory and files ----

char* MapBytes(size_t size);
void MakeFiber(ucontext_t* fiber, ucontext_t* back, size_t size, void (*body)());
// Both the soft and the hard one.
void SetLimit(int resource, rlim_t value);
int CountEntries(const char* path);
// It is removed at once, so nothing is left behind.
void EnterEmptyDir();
// The path of a file that is built beside this program.
std::string Sibling(const char* name);

}  // namespace profrt::hosts

#endif  // PROFRT_TESTING_HOSTS_HARNESS_H_
