// A program that knows only gperftools. Each argument is a step, and some take the next as well.

#include <err.h>
#include <gperftools/profiler.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static _Thread_local int is_wanted;
static int Filter(void* arg) { return is_wanted == *(int*)arg; }

// Each uses 0.2 s of CPU. The line number ends up in its code, so that no two are merged.
#define DEFINE_BURNER(name)                                                                       \
  __attribute__((noinline)) void name(void) {                                                     \
    struct timespec start, now;                                                                   \
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);                                               \
    do {                                                                                          \
      for (volatile int i = 0; i < 50000 + __LINE__; ++i) continue;                               \
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);                                               \
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 200000000); \
  }
DEFINE_BURNER(burn_in_main)
DEFINE_BURNER(burn_in_thread)
DEFINE_BURNER(burn_in_child)

static void* RunThread(void* unused) {
  is_wanted = 1;
  ProfilerRegisterThread();
  burn_in_thread();
  return unused;
}

static void PrintState(void) {
  struct ProfilerState state;
  memset(&state, 1, sizeof state);
  ProfilerGetCurrentState(&state);
  printf("enabled=%d,%d recent=%d sampled=%d name=%s\n", ProfilingIsEnabledForAllThreads(),
         state.enabled, labs(time(NULL) - state.start_time) < 60, state.samples_gathered > 0,
         state.profile_name);
}

__attribute__((noinline)) static void PrintTrace(void) {
  void* frames[2];
  const int depth = ProfilerGetStackTrace(frames, 2, 1, NULL);
  printf("depth=%d caller=%d\n", depth, frames[0] == __builtin_return_address(0));
}

static void AwaitSuccess(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) errx(1, "a child failed");
}

#define IS(name) (strcmp(*step, name) == 0)

int main(int argc, char** argv) {
  setbuf(stdout, NULL);
  for (char** step = argv + 1; step < argv + argc; ++step) {
    if (IS("start")) {
      printf("started=%d\n", ProfilerStart(*++step));
    } else if (IS("filter")) {
      static int wanted = 1;
      const struct ProfilerOptions options = {Filter, &wanted};
      printf("started=%d\n", ProfilerStartWithOptions(*++step, &options));
    } else if (IS("stop")) {
      ProfilerStop();
    } else if (IS("flush")) {
      ProfilerDisable();
      ProfilerFlush();
      ProfilerEnable();
    } else if (IS("state")) {
      PrintState();
    } else if (IS("trace")) {
      PrintTrace();
    } else if (IS("burn")) {
      burn_in_main();
    } else if (IS("sleep")) {
      usleep(200000);
    } else if (IS("switch")) {
      raise(SIGUSR2);
    } else if (IS("thread")) {
      pthread_t thread;
      pthread_create(&thread, NULL, RunThread, NULL);
      pthread_join(thread, NULL);
    } else if (IS("fork")) {
      const pid_t child = fork();
      if (child == 0) {
        burn_in_child();
        _exit(0);
      }
      AwaitSuccess(child);
    } else if (IS("system")) {
      if (system(*++step) != 0) errx(1, "%s failed", *step);
    } else {
      errx(2, "unknown step %s", *step);
    }
  }
}
