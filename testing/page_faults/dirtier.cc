// Programs that make known page faults. Each prints its truths as "NAME NUMBER", to be summed.
//
//   workers [huge]   two workers copy their parent's memory, and first touch more
//   loop FAULTS      a loop of so many faults, a quarter of them in Few and the rest in Many
//   huge             first touches of huge pages
//   split            children survive a SIGSEGV, and then write to a byte of each huge page
//   brief            many children and threads with few faults each
//   exec             a thread faults, and then a program that is executed does
//   quiet            single faults between stretches of computing
//   rests [huge]     long stretches of computing, each followed by a few faults
//   crowded          computes while it has no descriptor left, and then faults
//   reads            faults within a system call
//   kernel           a stretch each in user code, in system calls and in faults
//   phases TOOL      faults before, during and after a pause
//   forever          faults until it is killed

#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(Computes)

namespace {

using Memory = std::span<volatile char>;

constexpr size_t kMiB = 1 << 20;
const size_t kPageSize = getpagesize();

}  // namespace

// Writes to each page. The line number keeps any two from being merged.
#define DEFINE_WRITER(name)                                                         \
  extern "C" [[gnu::noinline]] void name(Memory memory) {                           \
    for (size_t at = 0; at < memory.size(); at += kPageSize) memory[at] = __LINE__; \
  }
DEFINE_WRITER(Prepares)
DEFINE_WRITER(Dirties)
DEFINE_WRITER(Touches)
DEFINE_WRITER(Few)
DEFINE_WRITER(Many)

extern "C" [[gnu::noinline]] void Calls(double seconds) {
  const int zeros = open("/dev/zero", O_RDONLY);
  static char buffer[kMiB];
  for (const double end = profrt::testing::ThreadCpuSeconds() + seconds;
       profrt::testing::ThreadCpuSeconds() < end;) {
    if (read(zeros, buffer, sizeof buffer) < 0) err(1, "read");
  }
  close(zeros);
}

namespace {

void Print(const char* name, size_t number) { dprintf(STDOUT_FILENO, "%s %zu\n", name, number); }

// A field of /proc/self/smaps_rollup, in bytes.
size_t Mapped(const std::string& field) {
  std::ifstream rollup("/proc/self/smaps_rollup");
  size_t kib = 0;
  for (std::string word; rollup >> word && !(word == field + ":" && rollup >> kib);) {
  }
  return kib << 10;
}

Memory Map(size_t size, int advice = MADV_NOHUGEPAGE) {
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) err(1, "mmap");
  madvise(start, size, advice);
  return {static_cast<volatile char*>(start), size};
}

// The next write to each page is a first touch again.
void Empty(Memory memory) {
  madvise(const_cast<char*>(memory.data()), memory.size(), MADV_DONTNEED);
}

void InChildren(int count, const std::function<void()>& work) {
  for (int i = 0; i < count; ++i) {
    if (fork() == 0) work(), _exit(0);
  }
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) errx(1, "a child failed");
  }
}

void Workers(int advice) {
  const Memory shared = Map(192 * kMiB, advice);
  Prepares(shared);
  Computes(0.05);
  InChildren(2, [&] {
    Computes(0.05);
    const size_t before = Mapped("Private_Dirty");
    Dirties(shared);
    Computes(0.2);
    Print("copied", Mapped("Private_Dirty") - before);
    Touches(Map(32 * kMiB));
    Print("touched", 32 * kMiB);
    Computes(0.05);
  });
}

void Loop(size_t faults) {
  const Memory memory = Map(faults * kPageSize);
  const size_t few = faults / 4 * kPageSize;
  for (size_t made = 0; made < 200'000; made += faults) {
    Few(memory.first(few));
    Many(memory.subspan(few));
    Empty(memory);
  }
}

void Huge() {
  const Memory memory = Map(256 * kMiB, MADV_HUGEPAGE);
  for (int round = 0; round < 8; ++round) {
    Touches(memory);
    Print("touched", memory.size());
    Print("huge", Mapped("AnonHugePages"));
    Empty(memory);
  }
}

void Split() {
  const Memory shared = Map(128 * kMiB, MADV_HUGEPAGE);
  Prepares(shared);
  static char* const guarded = const_cast<char*>(Map(kPageSize).data());
  mprotect(guarded, kPageSize, PROT_NONE);
  signal(SIGSEGV, [](int) { mprotect(guarded, kPageSize, PROT_READ | PROT_WRITE); });
  for (int i = 0; i < 200; ++i) {
    InChildren(1, [&] {
      Touches({guarded, 1});
      for (size_t at = 0; at < shared.size(); at += 2 * kMiB) Dirties(shared.subspan(at, 1));
    });
    Print("copied", shared.size() / (2 * kMiB) * kPageSize);
  }
}

void Brief() {
  const Memory shared = Map(40 * kPageSize);
  const Memory fresh = Map(40 * kPageSize);
  Prepares(shared);
  constexpr int kRounds = 1000;
  for (int i = 0; i < kRounds; ++i) {
    InChildren(1, [&] { Dirties(shared); });
    std::thread(Touches, fresh).join();
    Empty(fresh);
  }
  Print("copied", kRounds * shared.size());
  Print("touched", kRounds * fresh.size());
}

void Quiet() {
  const Memory memory = Map(2000 * kPageSize);
  Computes(0.01);
  for (size_t at = 0; at < memory.size(); at += kPageSize) {
    Touches(memory.subspan(at, kPageSize));
    Computes(0.0001);
  }
  Print("touched", memory.size());
}

void Rests(int advice) {
  const Memory lone = Map(kPageSize);
  const Memory burst = Map(advice == MADV_HUGEPAGE ? 48 * kMiB : 5000 * kPageSize, advice);
  for (int round = 0; round < 8; ++round) {
    Computes(0.15);
    Few(lone);
    Computes(0.15);
    Touches(burst);
    Print("lone", lone.size());
    Print("touched", burst.size());
    Print("huge", Mapped("AnonHugePages"));
    Empty(lone);
    Empty(burst);
    // Small pages, which end a burst of huge ones.
    Many(Map(100 * kPageSize));
  }
}

void Crowded() {
  const Memory memory = Map(kPageSize * 1000);
  // So that the thread is early in a run of several samples.
  Prepares(Map(kPageSize * 300));
  const rlimit none = {0, 0};
  if (setrlimit(RLIMIT_NOFILE, &none) != 0) err(1, "setrlimit");
  Computes(0.3);
  Touches(memory);
}

void Reads() {
  const Memory memory = Map(64 * kMiB);
  const int zeros = open("/dev/zero", O_RDONLY);
  if (read(zeros, const_cast<char*>(memory.data()), memory.size()) < 0) err(1, "read");
  close(zeros);
}

void Kernel() {
  const Memory memory = Map(64 * kMiB);
  Computes(0.3);
  Calls(0.3);
  for (const double end = profrt::testing::ThreadCpuSeconds() + 0.4;
       profrt::testing::ThreadCpuSeconds() < end; Empty(memory)) {
    Touches(memory);
  }
}

void Phases(const std::string& tool) {
  const auto run = [&](const char* command) {
    if (system((tool + " " + command + " $PROFRT_OUT").c_str()) != 0) errx(1, "%s failed", command);
    Computes(0.25);
  };
  Few(Map(64 * kMiB));
  run("pause");
  Touches(Map(64 * kMiB));
  run("resume");
  Many(Map(64 * kMiB));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string kind = argc > 1 ? argv[1] : "";
  if (kind == "workers") {
    Workers(argc > 2 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  } else if (kind == "loop" && argc > 2) {
    Loop(atoi(argv[2]));
  } else if (kind == "huge") {
    Huge();
  } else if (kind == "split") {
    Split();
  } else if (kind == "brief") {
    Brief();
  } else if (kind == "exec") {
    std::thread(argc > 2 ? Many : Few, Map(64 * kMiB)).join();
    if (argc == 2) execl(argv[0], argv[0], "exec", "again", nullptr);
  } else if (kind == "quiet") {
    Quiet();
  } else if (kind == "rests") {
    Rests(argc > 2 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  } else if (kind == "crowded") {
    Crowded();
  } else if (kind == "reads") {
    Reads();
  } else if (kind == "kernel") {
    Kernel();
  } else if (kind == "phases" && argc > 2) {
    Phases(argv[2]);
  } else if (kind == "forever") {
    for (const Memory memory = Map(8 * kMiB); usleep(50'000) == 0; Empty(memory)) Touches(memory);
  } else {
    errx(2, "see the top of dirtier.cc for its use");
  }
}
