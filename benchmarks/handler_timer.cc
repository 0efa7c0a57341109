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
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "benchmarks/handler_times.h"

namespace profrt::benchmarks {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);
using Main = int (*)(int, char**, char**);

struct KernelSigaction {
  Handler handler;
  uint64_t flags;
  void (*restorer)();
  uint64_t mask;
};

// profrt moves to this signal, which glibc reserves, once the host blocks or handles its own.
constexpr int kRefugeSignal = 32;

HandlerTimes* times;
const char* timed_library;
Handler profiler_handlers[NSIG];
std::atomic<bool> is_unsampled_child;
Main host_main;
// libc's own, because the profiler may interpose both syscall() and sigaction().
decltype(&syscall) libc_syscall;

void TimeHandler(int signo, siginfo_t* info, void* context) {
  const Handler handler = profiler_handlers[signo];
  const auto start = std::chrono::steady_clock::now();
  handler(signo, info, context);
  const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - start;
  times->runs[times->count++ % HandlerTimes::kCapacity] = {static_cast<uint64_t>(taken.count()),
                                                           is_unsampled_child.exchange(false)};
}

void WrapIfProfilers(int signo) {
  KernelSigaction action;
  dl_find_object object;
  if (libc_syscall(SYS_rt_sigaction, signo, nullptr, &action, sizeof action.mask) != 0 ||
      _dl_find_object(reinterpret_cast<void*>(action.handler), &object) != 0 ||
      std::strcmp(object.dlfo_link_map->l_name, timed_library) != 0) {
    return;
  }
  profiler_handlers[signo] = action.handler;
  action.handler = TimeHandler;
  libc_syscall(SYS_rt_sigaction, signo, &action, nullptr, sizeof action.mask);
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
  libc_syscall = reinterpret_cast<decltype(&syscall)>(
      dlsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), "syscall"));
  times = static_cast<HandlerTimes*>(mapped);

  for (const int signo : {SIGPROF, SIGVTALRM, SIGALRM}) WrapIfProfilers(signo);
  for (int signo = kRefugeSignal; signo < NSIG; ++signo) WrapIfProfilers(signo);
  pthread_atfork(nullptr, nullptr, [] { is_unsampled_child = true; });
  return host_main(argc, argv, envp);
}

// Calls the next definition of `Hook`, after which the profiler may have moved.
template <auto Hook, typename... Arguments>
int CallThenFollow(const char* name, Arguments... arguments) {
  static decltype(Hook) next;
  if (next == nullptr) next = reinterpret_cast<decltype(Hook)>(dlsym(RTLD_NEXT, name));
  const int result = next(arguments...);
  if (times != nullptr && profiler_handlers[kRefugeSignal] == nullptr) {
    const int saved_errno = errno;
    WrapIfProfilers(kRefugeSignal);
    errno = saved_errno;
  }
  return result;
}

}  // namespace

extern "C" {

void ResetHandlerTimes() { times->count = 0; }

int __libc_start_main(Main main, int argc, char** argv, void* init, void* fini, void* loader_fini,
                      void* stack_end) {
  host_main = main;
  return CallThenFollow<__libc_start_main>("__libc_start_main", WrapThenRunMain, argc, argv, init,
                                           fini, loader_fini, stack_end);
}
}

}  // namespace profrt::benchmarks

using profrt::benchmarks::CallThenFollow;

extern "C" int sigprocmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return CallThenFollow<sigprocmask>("sigprocmask", how, set, old);
}

extern "C" int pthread_sigmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return CallThenFollow<pthread_sigmask>("pthread_sigmask", how, set, old);
}

extern "C" int sigaction(int signo, const struct sigaction* action,
                         struct sigaction* old) noexcept {
  return CallThenFollow<&::sigaction>("sigaction", signo, action, old);
}
