// Plays a kernel whose CPU timers fire inside system calls: just after each call has begun, another
// thread sends the very signal that the profiler's timer would.
//
//   cut_calls_host SCENARIO

#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <fstream>
#include <string>
#include <thread>

#include "testing/plugins/scenario.h"

namespace profrt::testing {
namespace {

constexpr int kTimeoutMs = 60;
constexpr timespec kTimeout = {0, kTimeoutMs * 1'000'000};
constexpr timeval kSocketTimeout = {0, kTimeoutMs * 1000};

char bytes[1 << 20];

siginfo_t TimersSignal() {
  std::ifstream timers("/proc/self/timers");
  siginfo_t info = {};
  for (std::string line; std::getline(timers, line) && info.si_signo == 0;)
    sscanf(line.c_str(), "signal: %d/%p", &info.si_signo, &info.si_value.sival_ptr);
  CHECK(info.si_signo != 0);
  info.si_code = SI_TIMER;
  return info;
}

bool IsFirstThreadAsleep() {
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  return line.find(") S ") != std::string::npos;
}

// `afterwards` runs on the other thread.
template <typename Call, typename Afterwards = void (*)()>
void Cut(
    const Call& call, const Afterwards& afterwards = [] {}) {
  static const siginfo_t kSignal = TimersSignal();
  std::atomic<bool> has_begun = false;
  std::thread kernel([&] {
    while (!has_begun || !IsFirstThreadAsleep()) usleep(200);
    CHECK(syscall(SYS_rt_tgsigqueueinfo, getpid(), getpid(), kSignal.si_signo, &kSignal) == 0);
    afterwards();
  });
  has_begun = true;
  call();
  kernel.join();
}

struct Sockets {
  explicit Sockets(bool has_timeout) {
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (has_timeout)
      CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &kSocketTimeout, sizeof(timeval)) == 0);
  }
  int ends[2] = {};
};

void Waits() {
  Cut([] { CHECK(poll(nullptr, 0, kTimeoutMs) == 0); });
  Cut([] { CHECK(nanosleep(&kTimeout, nullptr) == 0); });
  Cut([] {
    timeval timeout = kSocketTimeout;
    CHECK(select(0, nullptr, nullptr, nullptr, &timeout) == 0);
  });
  Cut([] {
    epoll_event event;
    CHECK(epoll_wait(epoll_create1(0), &event, 1, kTimeoutMs) == 0);
  });
}

void RawWaits() {
  Cut([] { CHECK(syscall(SYS_nanosleep, &kTimeout, nullptr) == 0); });
}

void SocketTimeouts() {
  const Sockets sockets(true);
  Cut([&] { CHECK(recv(sockets.ends[0], bytes, 1, 0) == -1 && errno == EAGAIN); });
  FILE* const stream = fdopen(sockets.ends[0], "r");
  Cut([&] { CHECK(fgetc(stream) == EOF && errno == EAGAIN); });
}

void WholeTransfers() {
  const Sockets sockets(false);
  const auto drain = [&] {
    usleep(10'000);
    CHECK(recv(sockets.ends[1], bytes, sizeof bytes, MSG_WAITALL) == sizeof bytes);
  };
  Cut([&] { CHECK(write(sockets.ends[0], bytes, sizeof bytes) == sizeof bytes); }, drain);

  const int file = memfd_create("bytes", 0);
  off_t offset = 0;
  CHECK(ftruncate(file, sizeof bytes) == 0);
  Cut([&] { CHECK(sendfile(sockets.ends[0], file, &offset, sizeof bytes) == sizeof bytes); },
      drain);

  CHECK(write(sockets.ends[1], "1", 1) == 1);
  Cut([&] { CHECK(recv(sockets.ends[0], bytes, 2, MSG_WAITALL) == 2); },
      [&] {
        usleep(10'000);
        CHECK(write(sockets.ends[1], "2", 1) == 1);
      });
}

PROFRT_DEFINE_BURNER(BurnAfterwards)

// Samples wait during a raw call. They must come again however the call ends.
void WaysOut() {
  static jmp_buf target;
  constexpr timespec kLong = {100, 0};
  signal(SIGALRM, [](int) { _longjmp(target, 1); });
  if (_setjmp(target) == 0) {
    ualarm(20'000, 0);
    syscall(SYS_nanosleep, &kLong, nullptr);
  }
  dprintf(STDOUT_FILENO, "%f\n", BurnAfterwards(0.3));

  pthread_t thread;
  const auto wait = [](void* time) -> void* {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);  // NOLINT
    for (;;) syscall(SYS_nanosleep, time, nullptr);
  };
  CHECK(pthread_create(&thread, nullptr, wait, const_cast<timespec*>(&kLong)) == 0);
  usleep(20'000);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, nullptr) == 0);
}

}  // namespace
}  // namespace profrt::testing

int main(int argc, char** argv) {
  using namespace profrt::testing;  // NOLINT(google-build-using-namespace)
  CHECK(argc == 2);
  RunNamed(argv[1], {{"waits", Waits},
                     {"raw_waits", RawWaits},
                     {"socket_timeouts", SocketTimeouts},
                     {"whole_transfers", WholeTransfers},
                     {"ways_out", WaysOut}});
}
