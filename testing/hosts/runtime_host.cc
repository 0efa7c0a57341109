// An ordinary program, for building with sanitizers and running with other allocators: threads, a
// child, signals and allocation. Prints the CPU seconds that it spent in Burn.
//
//   runtime_host            does that
//   runtime_host overflow   then overflows a buffer
//   runtime_host crash      then writes to address 0x1234
//   runtime_host LIBRARY    first starts a thread and loads the library

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(Burn)

// Many programs have this, so a library cannot rely on its own.
extern "C" const char* __asan_default_options() { return "detect_leaks=1"; }

namespace {

pthread_barrier_t loaded;
volatile sig_atomic_t signals_seen;

void* Work(void*) {
  for (size_t i = 0; i < 20000; ++i) {
    void* volatile bytes = malloc(i);
    free(bytes);
  }
  dprintf(STDOUT_FILENO, "%f\n", Burn(0.1));
  return nullptr;
}

void* WorkOnceLoaded(void*) {
  pthread_barrier_wait(&loaded);
  return Work(nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  const bool overflows = argc > 1 && strcmp(argv[1], "overflow") == 0;
  const bool crashes = argc > 1 && strcmp(argv[1], "crash") == 0;
  pthread_t thread;
  pthread_barrier_init(&loaded, nullptr, 2);
  if (pthread_create(&thread, nullptr, WorkOnceLoaded, nullptr) != 0) return 1;
  if (argc > 1 && !overflows && !crashes && dlclose(dlopen(argv[1], RTLD_NOW)) != 0) return 2;
  pthread_barrier_wait(&loaded);
  pthread_join(thread, nullptr);

  for (int signo = SIGRTMIN; signo <= SIGRTMAX; ++signo) {
    signal(signo, [](int) { signals_seen = signals_seen + 1; });
    raise(signo);
  }
  const pid_t child = fork();
  Work(nullptr);
  if (child == 0) _exit(0);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) return 3;
  if (overflows) {
    volatile char* const bytes = static_cast<char*>(malloc(1));
    bytes[argc] = 0;
  }
  if (crashes) *reinterpret_cast<volatile char*>(0x1232 + argc) = 0;
  return signals_seen == SIGRTMAX - SIGRTMIN + 1 ? 0 : 4;
}
