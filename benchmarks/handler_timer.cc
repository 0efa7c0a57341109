// Preloaded ahead of a profiler, times the profiler's signal handler in any program.
//
// The time is elapsed time. It leaves out the kernel's delivery of the signal, and takes in any
// stall or preemption, so on a crowded machine the median says more than the mean.

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>

#include "benchmarks/handler_times.h"
#include "testing/support/unseen_action.h"

namespace profrt::benchmarks {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);
using Main = int (*)(int, char**, char**);

// profrt samples on this signal, which glibc reserves.
constexpr int kReservedSignal = 32;

HandlerTimes* times;
const char* timed_library;
Handler profiler_handlers[NSIG];
std::atomic<bool> is_unsampled_child;
Main host_main;

void TimeHandler(int signo, siginfo_t* info, void* context) {
  const Handler handler = profiler_handlers[signo];
  const auto start = std::chrono::steady_clock::now();
  handler(signo, info, context);
  const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - start;
  times->runs[times->count++ % HandlerTimes::kCapacity] = {static_cast<uint64_t>(taken.count()),
                                                           is_unsampled_child.exchange(false)};
}

void WrapIfProfilers(int signo) {
  testing::KernelAction action = {};
  dl_find_object object;
  testing::SwapActionUnseen(signo, nullptr, &action);
  void* const handler = reinterpret_cast<void*>(action.handler);
  if (_dl_find_object(handler, &object) != 0 ||
      std::strcmp(object.dlfo_link_map->l_name, timed_library) != 0) {
    return;
  }
  profiler_handlers[signo] = reinterpret_cast<Handler>(handler);
  action.handler = reinterpret_cast<sighandler_t>(reinterpret_cast<void*>(TimeHandler));
  testing::SwapActionUnseen(signo, &action, nullptr);
}

// By main(), the profiler has started.
int WrapThenRunMain(int argc, char** argv, char** envp) {
  const char* path = std::getenv(kTimesFileVariable);
  const char* library = std::getenv(kTimedLibraryVariable);
  if (path == nullptr || library == nullptr) return host_main(argc, argv, envp);

  const int file = open(path, O_RDWR);
  void* mapped = mmap(nullptr, sizeof *times, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) err(1, "handler timer: %s", path);
  close(file);
  timed_library = strdup(library);
  times = static_cast<HandlerTimes*>(mapped);

  for (const int signo : {SIGPROF, SIGVTALRM, SIGALRM}) WrapIfProfilers(signo);
  for (int signo = kReservedSignal; signo < NSIG; ++signo) WrapIfProfilers(signo);
  pthread_atfork(nullptr, nullptr, [] { is_unsampled_child = true; });
  return host_main(argc, argv, envp);
}

}  // namespace

extern "C" {

void ResetHandlerTimes() { times->count = 0; }

int __libc_start_main(Main main, int argc, char** argv, void* init, void* fini, void* loader_fini,
                      void* stack_end) {
  host_main = main;
  const auto next =
      reinterpret_cast<decltype(&__libc_start_main)>(dlsym(RTLD_NEXT, "__libc_start_main"));
  return next(WrapThenRunMain, argc, argv, init, fini, loader_fini, stack_end);
}
}

}  // namespace profrt::benchmarks
