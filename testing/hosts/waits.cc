// Hosts that wait in every call that a signal can cut short. Each keeps its result and its
// deadline, and the host's own signals still interrupt it.

#include <aio.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <threads.h>

#include <algorithm>

#include "testing/hosts/harness.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// What fortified programs call.
#ifdef __GLIBC__
extern "C" {
int __poll_chk(pollfd*, nfds_t, int, size_t);
int __ppoll_chk(pollfd*, nfds_t, const timespec*, const sigset_t*, size_t);
ssize_t __read_chk(int, void*, size_t, size_t);
ssize_t __recv_chk(int, void*, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void*, size_t, size_t, int, sockaddr*, socklen_t*);
}
#endif

namespace profrt::hosts {
namespace {

constexpr int64_t kNanosPerMilli = 1'000'000;
constexpr int kNever = -1;

char bytes[1 << 20];

// Things to wait on, which time out after `ms` if they can.
struct Waitables {
  explicit Waitables(int timeout_ms) : ms(timeout_ms) {
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    for (const int fd : {ends[0], listener, connector}) {
      for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
        CHECK(setsockopt(fd, SOL_SOCKET, option, &micros, sizeof micros) == 0);
      }
    }
    while (send(ends[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0) {
    }
    // With no name, it is given a fresh one.
    CHECK(bind(listener, Address(), sizeof(sa_family_t)) == 0 && listen(listener, 0) == 0);
    CHECK(getsockname(listener, Address(), &address_size) == 0);
    message.msg_hdr.msg_iov = &part;
    message.msg_hdr.msg_iovlen = 1;
    sigemptyset(&none);
    sem_init(&semaphore, 0, 0);
  }

  sockaddr* Address() { return reinterpret_cast<sockaddr*>(&address); }
  const timespec* Deadline(clockid_t clock) {
    const int64_t at = Nanos(clock) + ms * kNanosPerMilli;
    deadline = {at / 1'000'000'000, at % 1'000'000'000};
    return &deadline;
  }

  int ms;
  timespec time = {ms / 1000, ms % 1000 * kNanosPerMilli};
  timeval micros = {ms / 1000, ms % 1000 * 1000};
  timespec deadline = {};
  int ends[2] = {};
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  int connector = socket(AF_UNIX, SOCK_STREAM, 0);
  sockaddr_un address = {AF_UNIX, {}};
  socklen_t address_size = sizeof address;
  int epoll = epoll_create1(0);
  epoll_event event = {};
  iovec part = {bytes, 1};
  mmsghdr message = {};
  sigset_t none = {};
  sem_t semaphore = {};
  sembuf down = {0, -1, 0};
};

int semaphores;
int queues[2];  // Empty, and full.

int64_t Failing(int error) { return errno = error, error == 0 ? 0 : -1; }

int64_t ConnectToFullBacklog(Waitables& w) {
  CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), w.Address(), w.address_size) == 0);
  return connect(w.connector, w.Address(), w.address_size);
}

int64_t AwaitRead(Waitables& w) {
  auto* const request = new aiocb{};
  int ends[2];
  CHECK(pipe(ends) == 0);
  request->aio_fildes = ends[0];
  request->aio_buf = bytes;
  request->aio_nbytes = 1;
  CHECK(aio_read(request) == 0);
  return aio_suspend(&request, 1, &w.time);
}

int64_t SendFile(Waitables& w) {
  return sendfile(w.ends[0], open(self_path, O_RDONLY), nullptr, 1);
}

struct Row {
  const char* call;
  int error;  // On a timeout: an errno value, 0 for success, or kNever.
  int64_t (*wait)(Waitables& w);
};
#define ROW(error, ...)                                                                        \
  {                                                                                            \
#__VA_ARGS__, error, []([[maybe_unused]] Waitables & w) -> int64_t { return __VA_ARGS__; } \
  }

const Row kRows[] = {
    ROW(0, nanosleep(&w.time, nullptr)),
    ROW(0, Failing(clock_nanosleep(CLOCK_MONOTONIC, 0, &w.time, nullptr))),
    ROW(0, Failing(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, w.Deadline(CLOCK_REALTIME),
                                   nullptr))),
    ROW(0, Failing(sleep(w.ms / 1000) != 0 ? EINTR : 0)),
    ROW(0, usleep(w.ms * 1000)),
    ROW(0, Failing(thrd_sleep(&w.time, nullptr) == -1 ? EINTR : 0)),
    ROW(kNever, pause()),
    ROW(0, poll(nullptr, 0, w.ms)),
    ROW(0, __poll_chk(nullptr, 0, w.ms, 0)),
    ROW(0, ppoll(nullptr, 0, &w.time, &w.none)),
    ROW(0, __ppoll_chk(nullptr, 0, &w.time, nullptr, 0)),
    ROW(0, select(0, nullptr, nullptr, nullptr, &w.micros)),
    ROW(0, pselect(0, nullptr, nullptr, nullptr, &w.time, &w.none)),
    ROW(0, epoll_wait(w.epoll, &w.event, 1, w.ms)),
    ROW(0, epoll_pwait(w.epoll, &w.event, 1, w.ms, &w.none)),
    ROW(0, epoll_pwait2(w.epoll, &w.event, 1, &w.time, &w.none)),
    ROW(kNever, sigsuspend(&w.none)),
    ROW(kNever, sigpause(SIGUSR2)),
    ROW(EAGAIN, sigtimedwait(&w.none, nullptr, &w.time)),
    ROW(kNever, sigwaitinfo(&w.none, nullptr)),
    ROW(ETIMEDOUT, sem_timedwait(&w.semaphore, w.Deadline(CLOCK_REALTIME))),
    ROW(ETIMEDOUT, sem_clockwait(&w.semaphore, CLOCK_MONOTONIC, w.Deadline(CLOCK_MONOTONIC))),
    ROW(kNever, sem_wait(&w.semaphore)),
    ROW(kNever, semop(semaphores, &w.down, 1)),
    ROW(EAGAIN, semtimedop(semaphores, &w.down, 1, &w.time)),
    ROW(kNever, msgrcv(queues[0], bytes, 1, 0, 0)),
    ROW(kNever, msgsnd(queues[1], "a type and a text", 8, 0)),
    ROW(EAGAIN, AwaitRead(w)),
    ROW(EAGAIN, read(w.ends[0], bytes, 1)),
    ROW(EAGAIN, __read_chk(w.ends[0], bytes, 1, 1)),
    ROW(EAGAIN, readv(w.ends[0], &w.part, 1)),
    ROW(EAGAIN, recv(w.ends[0], bytes, 1, MSG_WAITALL)),
    ROW(EAGAIN, __recv_chk(w.ends[0], bytes, 1, 1, 0)),
    ROW(EAGAIN, recvfrom(w.ends[0], bytes, 1, 0, nullptr, nullptr)),
    ROW(EAGAIN, __recvfrom_chk(w.ends[0], bytes, 1, 1, 0, nullptr, nullptr)),
    ROW(EAGAIN, recvmsg(w.ends[0], &w.message.msg_hdr, 0)),
    ROW(EAGAIN, recvmmsg(w.ends[0], &w.message, 1, 0, nullptr)),
    ROW(EAGAIN, accept(w.listener, nullptr, nullptr)),
    ROW(EAGAIN, accept4(w.listener, nullptr, nullptr, 0)),
    ROW(EAGAIN, ConnectToFullBacklog(w)),
    ROW(EAGAIN, write(w.ends[0], bytes, 1)),
    ROW(EAGAIN, writev(w.ends[0], &w.part, 1)),
    ROW(EAGAIN, send(w.ends[0], bytes, 1, 0)),
    ROW(EAGAIN, sendto(w.ends[0], bytes, 1, 0, nullptr, 0)),
    ROW(EAGAIN, sendmsg(w.ends[0], &w.message.msg_hdr, 0)),
    ROW(EAGAIN, sendmmsg(w.ends[0], &w.message, 1, 0)),
    ROW(EAGAIN, SendFile(w)),
};

// Runs every row at once, each in a child of its own, whose only thread is woken the most.
template <typename Check>
void ForEachRow(Check check) {
  semaphores = semget(IPC_PRIVATE, 1, 0600);
  for (int& queue : queues) queue = msgget(IPC_PRIVATE, 0600);
  if (semaphores < 0 || queues[1] < 0) Skip("no System V objects");
  while (msgsnd(queues[1], "a type and a text", 8, IPC_NOWAIT) == 0) {
  }
  for (const Row& row : kRows) {
    if (fork() == 0) DieWithParent(), case_name = row.call, check(row), _exit(0);
  }
  bool have_passed = true;
  for (int status = 0; wait(&status) > 0;)
    have_passed = have_passed && (status == 0 || WasSkipped(status));
  semctl(semaphores, 0, IPC_RMID);
  for (const int queue : queues) msgctl(queue, IPC_RMID, nullptr);
  CHECK(have_passed);
}

// Moves `bytes` through `fd` in small pieces, with pauses.
void Trickle(int fd, bool is_reading) {
  static char copy[sizeof bytes];
  for (size_t at = 0; at < sizeof bytes; usleep(2000)) {
    const size_t size = std::min<size_t>(sizeof bytes - at, 1 << 16);
    const ssize_t moved = is_reading ? read(fd, copy + at, size) : write(fd, bytes + at, size);
    CHECK(moved > 0);
    at += moved;
  }
  CHECK(!is_reading || memcmp(copy, bytes, sizeof bytes) == 0);
}

}  // namespace

// A call that started its timeout anew would end late or never.
CASE(waits_time_out) {
  ForEachRow([](const Row& row) {
    if (row.error == kNever) return;
    Waitables waitables(1000);
    const int64_t start = Nanos();
    errno = 0;
    const int64_t result = row.wait(waitables);
    CHECK(result == (row.error == 0 ? 0 : -1) && errno == row.error);
    // A socket's timeout is counted in ticks.
    const int64_t elapsed_ms = (Nanos() - start) / kNanosPerMilli;
    CHECK(elapsed_ms >= 990 && elapsed_ms < 1500);
  });
}

CASE(waits_interrupted) {
  static std::atomic<bool> has_rung;
  OnSignal(SIGALRM, [](int) { has_rung = true; });
  ForEachRow([](const Row& row) {
    Waitables waitables(30'000);
    // Again and again, as one that comes just before the call interrupts nothing.
    ualarm(200'000, 500'000);
    CHECK(row.wait(waitables) == -1 && errno == EINTR && has_rung);
  });
}

// An alarm ends a read that would otherwise restart, even if it comes with a profiler's signal.
CASE(waits_alarm_on_read) {
  static std::atomic<int> rings;
  OnSignal(SIGALRM, [](int) { ++rings; });
  int ends[2];
  CHECK(pipe(ends) == 0);
  int missed = 0;
  for (int i = 0; i < 300; ++i) {
    rings = 0;
    ualarm(1000 + 7 * i, 100'000);
    CHECK(read(ends[0], bytes, 1) == -1 && errno == EINTR && rings > 0);
    missed += rings > 1;
  }
  ualarm(0, 0);
  // On a busy machine the first may come before the read.
  CHECK(missed < 30);
}

// The time left is written only when the host's own signal comes.
CASE(waits_keep_remainder) {
  timespec time = {0, 30 * kNanosPerMilli};
  CHECK(nanosleep(&time, &time) == 0 && clock_nanosleep(CLOCK_MONOTONIC, 0, &time, &time) == 0);
  CHECK(time.tv_nsec == 30 * kNanosPerMilli);
  OnSignal(SIGALRM, [](int) {});
  time = {10, 0};
  ualarm(50'000, 50'000);
  CHECK(nanosleep(&time, &time) == -1 && errno == EINTR && time.tv_sec == 9);
  ualarm(0, 0);
}

// Calls that return only when all is transferred still do.
CASE(waits_transfer_all) {
  constexpr ssize_t kSize = sizeof bytes;
  static iovec halves[] = {{bytes, kSize / 2}, {bytes + kSize / 2, kSize / 2}};
  static mmsghdr messages[2];
  static const int file = memfd_create("bytes", 0);
  CHECK(getrandom(bytes, kSize, 0) == kSize && write(file, bytes, kSize) == kSize);
  messages[0].msg_hdr.msg_iov = halves;
  messages[0].msg_hdr.msg_iovlen = 2;
  const struct {
    bool is_sending;
    ssize_t (*transfer)(int fd);
  } rows[] = {
      {true, [](int fd) { return write(fd, bytes, kSize); }},
      {true, [](int fd) { return writev(fd, halves, 2); }},
      {true, [](int fd) { return send(fd, bytes, kSize, 0); }},
      {true, [](int fd) { return sendmsg(fd, &messages[0].msg_hdr, 0); }},
      {true, [](int fd) { return lseek(file, 0, SEEK_SET), sendfile(fd, file, nullptr, kSize); }},
      {false, [](int fd) { return recv(fd, bytes, kSize, MSG_WAITALL); }},
      {false, [](int fd) { return recvmsg(fd, &messages[0].msg_hdr, MSG_WAITALL); }},
  };
  for (const auto& row : rows) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    const pid_t pid = fork();
    if (pid == 0) DieWithParent(), Trickle(ends[1], row.is_sending), _exit(0);
    CHECK(row.transfer(ends[0]) == kSize);
    Reap(pid);
  }

  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 && write(ends[1], "1", 1) == 1);
  std::thread late([&] { usleep(30'000), CHECK(write(ends[1], "2", 1) == 1); });
  messages[1] = messages[0];
  CHECK(recvmmsg(ends[0], messages, 2, 0, nullptr) == 2);
  late.join();

  constexpr ssize_t kLarge = 32 << 20;
  char* const large = MapBytes(kLarge);
  CHECK(read(open("/dev/urandom", O_RDONLY), large, kLarge) == kLarge);
  CHECK(getrandom(large, kLarge, 0) == kLarge);
}

// Calls that may be short still are: none takes a second datagram, or waits on a socket that
// should never block.
CASE(waits_stay_short) {
  int datagrams[2];
  int streams[2];
  const timeval long_time = {100, 0};
  CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, datagrams) == 0);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, streams) == 0);
  CHECK(setsockopt(streams[0], SOL_SOCKET, SO_SNDTIMEO, &long_time, sizeof long_time) == 0);
  Churn(0.2, [&] {
    for (int i = 0; i < 2; ++i) CHECK(write(datagrams[1], bytes, 30'000) == 30'000);
    for (int i = 0; i < 2; ++i) CHECK(recv(datagrams[0], bytes, 100'000, MSG_WAITALL) == 30'000);
    const ssize_t sent = write(streams[0], bytes, sizeof bytes);
    CHECK(sent > 0 && read(streams[1], bytes, sizeof bytes) == sent);
  });
}

}  // namespace profrt::hosts
