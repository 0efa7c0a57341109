// A program to profile, which does what its one argument says: "fork { burn 0.1 } wait exit 3".

#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "profrt/profrt.h"
#include "testing/support/burn.h"
#include "testing/support/machine.h"

PROFRT_DEFINE_BURNER(burn)

// 1024 functions, 16 bytes apart, each of which counts its argument down.
extern "C" const char spinners[];
#if defined(__x86_64__)
#define COUNT_DOWN "1: dec %rdi; jnz 1b"
#else
#define COUNT_DOWN "1: subs x0, x0, #1; b.ne 1b"
#endif
asm(R"(
  .pushsection .text
  .p2align 4
spinners:
  .rept 1024
  .p2align 4
  .cfi_startproc
  nop
  )" COUNT_DOWN R"(
  ret
  .cfi_endproc
  .endr
  .popsection
)");

namespace {

void Check(bool is_ok, const char* what) {
  if (is_ok) return;
  perror(what);
  _exit(99);
}

// Lasts until that much time has been charged to it at ticks. A burner reads its clock, which lets
// a busy kernel switch away between ticks, so it may run long with no sample.
void Spin(double seconds) {
  static volatile sig_atomic_t is_over;
  is_over = 0;
  signal(SIGVTALRM, [](int) { is_over = 1; });
  const auto micros = static_cast<int64_t>(seconds * 1e6);
  const itimerval once = {{}, {micros / 1'000'000, micros % 1'000'000}};
  setitimer(ITIMER_VIRTUAL, &once, nullptr);
  while (is_over == 0) {
  }
}

// The bits of `path` choose between two call sites at each level, and then the leaf.
[[gnu::noinline]] void Descend(int depth, uint32_t path) {
  if (depth == 0) {
    reinterpret_cast<void (*)(int64_t)>(const_cast<char*>(&spinners[path % 1024 * 16]))(50000);
  } else if ((path >> depth % 32 & 1) != 0) {
    Descend(depth - 1, path);
    asm volatile("nop");
  } else {
    Descend(depth - 1, path);
  }
  asm volatile("");
}

// Nearly every sample has a new stack, leaf and label.
void Churn(double seconds) {
  std::minstd_rand random(getpid());
  const double end = profrt::testing::ThreadCpuSeconds() + seconds;
  while (profrt::testing::ThreadCpuSeconds() < end) {
    for (int i = 0; i < 200; ++i) {
      profrt_set_label("request", (std::to_string(random()) + std::string(200, '.')).c_str());
      Descend(230, random());
    }
  }
}

int CountLines(const char* path, const char* part) {
  FILE* const file = fopen(path, "r");
  Check(file != nullptr, path);
  int count = 0;
  for (char line[4200]; fgets(line, sizeof line, file) != nullptr;) {
    count += strstr(line, part) != nullptr ? 1 : 0;
  }
  fclose(file);
  return count;
}

int TimerCount() { return CountLines("/proc/self/timers", "notify:"); }

// What the library could have left in the process, by the kernel's account.
void PrintTraces() {
  int descriptors = 0;
  DIR* const directory = opendir("/proc/self/fd");
  while (const dirent* entry = readdir(directory)) descriptors += entry->d_name[0] != '.' ? 1 : 0;
  closedir(directory);
  printf("timers %d handlers %d descriptors %d shared %d\n", TimerCount(),
         1 - CountLines("/proc/self/status", "SigCgt:\t0000000000000000"), descriptors - 1,
         CountLines("/proc/self/maps", " rw-s "));
}

void PrintThreads() {
  size_t listed = 0;
  profrt_thread_ids(nullptr, 0, &listed);
  printf("listed %zu timers %d\n", listed, TimerCount());
}

// They are all alive at once, and end in each of the three ways.
void RunThreads(int count) {
  static pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, count + 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  const auto run = [](void* way) -> void* {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    if (way == reinterpret_cast<void*>(1)) pthread_exit(nullptr);
    if (way == reinterpret_cast<void*>(2)) pthread_cancel(pthread_self());
    pthread_testcancel();
    return nullptr;
  };
  std::vector<pthread_t> threads(count);
  for (size_t i = 0; i < threads.size(); ++i) {
    errno = pthread_create(&threads[i], &attributes, run, reinterpret_cast<void*>(i % 3));
    Check(errno == 0, "pthread_create");
  }
  pthread_barrier_wait(&barrier);
  PrintThreads();
  pthread_barrier_wait(&barrier);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  PrintThreads();
}

// As Go does it.
int64_t WaitByAssembly() { return profrt::testing::UnseenSyscall(SYS_wait4, -1); }

class Script {
 public:
  Script(std::string program, std::string text)
      : program_(std::move(program)), text_(std::move(text)) {}

  void Run() {
    for (std::string verb; !(verb = Word()).empty();) {
      Check(DoWork(verb) || DoWithProcesses(verb), verb.c_str());
    }
  }

 private:
  std::string Word() {
    text_.erase(0, text_.find_first_not_of(' '));
    std::string word = text_.substr(0, text_.find(' '));
    text_.erase(0, word.size());
    return word;
  }

  std::string Block() {
    Check(Word() == "{", "{");
    std::string block;
    for (int depth = 1;;) {
      const std::string word = Word();
      Check(!word.empty(), "}");
      depth += (word == "{" ? 1 : 0) - (word == "}" ? 1 : 0);
      if (depth == 0) return block;
      block += word + " ";
    }
  }

  bool DoWork(const std::string& verb) {
    if (verb == "burn") {
      burn(std::stod(Word()));
    } else if (verb == "spin") {
      Spin(std::stod(Word()));
    } else if (verb == "churn") {
      Churn(std::stod(Word()));
    } else if (verb == "threads") {
      RunThreads(std::stoi(Word()));
    } else if (verb == "repeat") {
      const int count = std::stoi(Word());
      const std::string block = Block();
      for (int i = 0; i < count; ++i) Script(program_, block).Run();
    } else if (verb == "chdir") {
      Check(chdir(Word().c_str()) == 0, "chdir");
    } else if (verb == "await") {
      for (const std::string path = Word(); access(path.c_str(), F_OK) != 0;) usleep(1000);
    } else if (verb == "start") {
      Check(profrt_start(Word().c_str()) == 0, "profrt_start");
    } else if (verb == "await-ended-child") {
      siginfo_t info;
      Check(waitid(P_ALL, 0, &info, WEXITED | WNOWAIT) == 0, "waitid");
    } else if (verb == "pid") {
      printf("%d\n", getpid());
    } else if (verb == "clock") {
      printf("%f\n", profrt::testing::ClockSeconds(CLOCK_PROCESS_CPUTIME_ID));
    } else if (verb == "traces") {
      PrintTraces();
    } else {
      return false;
    }
    return true;
  }

  bool DoWithProcesses(const std::string& verb) {
    if (verb == "fork") {
      const std::string block = Block();
      const pid_t child = fork();
      Check(child >= 0, "fork");
      if (child != 0) return true;
      Script(program_, block).Run();
      _exit(0);
    } else if (verb == "waitid-in-two-threads") {
      const auto reap = [] {
        for (siginfo_t info; waitid(P_ALL, 0, &info, WEXITED) == 0;) {
        }
      };
      const std::jthread other(reap);
      reap();
    } else if (verb == "wait") {
      for (int status = 0; wait(&status) > 0;) {
        Check(status == 0 || status == SIGKILL, "a child failed");
      }
    } else if (verb == "system") {
      Check(system(("exec " + program_ + " '" + Block() + "'").c_str()) == 0, "system");
    } else if (verb == "popen") {
      FILE* const stream = popen(("exec " + program_ + " '" + Block() + "'").c_str(), "w");
      Check(stream != nullptr && pclose(stream) == 0, "popen");
    } else if (verb == "wait-behind-the-hooks") {
      while (WaitByAssembly() > 0) {
      }
    } else if (verb == "shell") {
      const std::string command = program_ + " '" + Block() + "'; exit";
      Check(execl("/bin/sh", "sh", "-c", command.c_str(), nullptr) == 0, "exec");
    } else if (verb == "exec") {
      Check(execl(program_.c_str(), program_.c_str(), Block().c_str(), nullptr) == 0, "exec");
    } else if (verb == "clearenv") {
      clearenv();
    } else if (verb == "ignore-children") {
      signal(SIGCHLD, SIG_IGN);
    } else if (verb == "new-pid-namespace") {
      Check(unshare(CLONE_NEWPID) == 0, "unshare");
    } else if (verb == "die") {
      raise(SIGKILL);
    } else if (verb == "exit") {
      exit(std::stoi(Word()));
    } else {
      return false;
    }
    return true;
  }

  std::string program_;
  std::string text_;
};

}  // namespace

int main(int argc, char** argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  Check(argc == 2, "usage");
  Script(argv[0], argv[1]).Run();
}
