// Times each call that a profiler may interpose, in turn with libc's own in the same process.

#include <dlfcn.h>
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string_view>

#include "benchmarks/workloads/workload.h"

namespace profrt::benchmarks {
namespace {

// `call` takes the function to call.
template <typename Function, typename Call>
void Compare(const std::string& title, const char* symbol, Function* hooked, Call call) {
  // Through a library that needs libc, since profrt hooks libc's symbols for one who opens that.
  auto* own = reinterpret_cast<Function*>(dlsym(dlopen("libm.so.6", RTLD_NOW), symbol));
  Dl_info found = {};
  if (dladdr(reinterpret_cast<void*>(own), &found) == 0 ||
      !std::string_view(found.dli_fname).ends_with("/libc.so.6")) {
    errx(1, "cannot find libc's own %s", symbol);
  }
  const std::vector<double> times = MedianCallTimes([=] { call(hooked); }, [=] { call(own); });
  PrintMetric(title + ", ns", times[0]);
  PrintMetric(title + " in libc, ns", times[1]);
}

void CompareMasking(const std::string& title, const sigset_t& blocked) {
  Compare(title, "sigprocmask", sigprocmask, [&](auto* function) {
    sigset_t old;
    function(SIG_BLOCK, &blocked, &old);
    function(SIG_SETMASK, &old, nullptr);
  });
}

const Workload kHookedCalls("hooked-calls", [] {
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  Compare("sigaction", "sigaction", sigaction, [&](auto* function) {
    struct sigaction old;
    function(SIGUSR1, &action, &old);
  });

  Compare("syscall", "syscall", syscall, [](auto* function) { function(SYS_getppid); });

  Compare("clock_gettime", "clock_gettime", clock_gettime, [](auto* function) {
    timespec now;
    function(CLOCK_MONOTONIC, &now);
  });

  // Ready at once, but with a timeout that a hook has to look after.
  pollfd ready = {.fd = eventfd(1, 0), .events = POLLIN, .revents = 0};
  Compare("poll", "poll", poll, [&](auto* function) { function(&ready, 1, 1000); });

  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  CompareMasking("sigprocmask pair", blocked);
  sigfillset(&blocked);
  CompareMasking("sigprocmask pair, all signals", blocked);
});

}  // namespace
}  // namespace profrt::benchmarks
