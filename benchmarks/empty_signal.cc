// Preloaded, has the main thread signalled 250 times a second of its CPU time, and does nothing
// about it. No profiler that samples by signal can cost less.

#include <err.h>
#include <signal.h>
#include <time.h>

namespace {

[[gnu::constructor]] void StartTimer() {
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  sigevent event = {};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGRTMAX;
  const itimerspec every_4_ms = {{0, 4'000'000}, {0, 4'000'000}};
  timer_t timer;
  if (sigaction(SIGRTMAX, &action, nullptr) != 0 ||
      timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
      timer_settime(timer, 0, &every_4_ms, nullptr) != 0) {
    err(1, "empty signal");
  }
}

}  // namespace
