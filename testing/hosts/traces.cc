// Hosts that would notice a trace of the profiler.

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "testing/hosts/harness.h"

namespace profrt::hosts {

// errno survives every sample, the first in a new thread or child included.
CASE(errno_kept) {
  auto body = [] {
    for (int i = 1000; i < 1100; i++) {
      errno = i;
      Burn(0.001);
      CHECK(errno == i);
    }
  };
  body(), InThread(body), InChild(body);
}

// Calls that SA_RESTART never restarts, between bursts of work, do not fail with EINTR.
CASE(no_eintr) {
  int pair[2];
  const timeval limit = {0, 1000};
  const timespec nap = {0, 200000};
  const int epoll = epoll_create1(0);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
  CHECK(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
  std::thread other(Spin, 0.8);
  for (int i = 0; i < 150; i++) {
    epoll_event event;
    char byte;
    Burn(0.001), CHECK(poll(nullptr, 0, 1) == 0);
    Burn(0.001), CHECK(nanosleep(&nap, nullptr) == 0);
    Burn(0.001), CHECK(epoll_wait(epoll, &event, 1, 1) == 0);
    Burn(0.001), CHECK(read(pair[0], &byte, 1) == -1 && errno == EAGAIN);
  }
  other.join();
}

// The process stays single-threaded, which unshare(CLONE_NEWUSER) insists on.
CASE(no_extra_thread) {
  auto body = [] { Burn(0.1), CHECK(CountEntries("/proc/self/task") == 1); };
  body();
  InChild([&] {
    body();
    CHECK(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);
    body();
  });
}

// An image started with three descriptors still has three, as do its threads and children.
CASE(no_extra_fd) {
  if (!stage) {
    closefrom(3);
    if (fcntl(0, F_GETFD) < 0) CHECK(open("/dev/null", O_RDONLY) == 0);
    CHECK(execv(self_path, Again(1).argv) == 0);
  }
  // That of the shared page.
  close(3);
  auto body = [] { Burn(0.1), CHECK(CountEntries("/proc/self/fd") == 3 + /*the listing*/ 1); };
  body(), InThread(body), InChild(body);
}

// There is no child to wait for and no SIGCHLD.
CASE(no_extra_child) {
  auto body = [] {
    OnSignal(SIGCHLD, [](int) { CHECK(!"unexpected SIGCHLD"); });
    Burn(0.15);
    CHECK(waitpid(-1, nullptr, WNOHANG | __WALL) == -1 && errno == ECHILD);
  };
  InChild(body), body();
}

}  // namespace profrt::hosts
