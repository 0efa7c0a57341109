// Hosts whose reads, writes and closes wait in ways that a signal would change for good.

#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <csetjmp>

#include "testing/hosts/harness.h"

namespace profrt::hosts {
namespace {

char bytes[1 << 20];

template <typename Call>
int64_t Milliseconds(Call call) {
  const int64_t start = Nanos();
  call();
  return (Nanos() - start) / 1'000'000;
}

msghdr MessageOf(iovec& part) {
  msghdr message = {};
  message.msg_iov = &part, message.msg_iovlen = 1;
  return message;
}

struct Terminal {
  Terminal(int min_bytes, int tenths) {
    termios modes;
    if (openpty(&master, &slave, nullptr, nullptr, nullptr) != 0) Skip("no terminals");
    CHECK(tcgetattr(slave, &modes) == 0);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = min_bytes;
    modes.c_cc[VTIME] = tenths;
    CHECK(tcsetattr(slave, TCSANOW, &modes) == 0);
  }
  int master = -1;
  int slave = -1;
};

struct Connection {
  Connection() {
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto* const name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, name, size) != 0) Skip("no loopback");
    CHECK(listen(listener, 1) == 0 && getsockname(listener, name, &size) == 0);
    CHECK(connect(near, name, size) == 0);
    far = accept(listener, nullptr, nullptr);
  }
  int near = socket(AF_INET, SOCK_STREAM, 0);
  int far = -1;
};

// Checks what `receive()` returns while `count` bytes trickle into `fd`.
template <typename Receive>
void ExpectAllOf(int count, int fd, Receive receive) {
  std::thread sender([=] {
    for (int i = 0; i < count; ++i) usleep(15'000), CHECK(write(fd, &"0123456789"[i], 1) == 1);
  });
  CHECK(receive() == count && memcmp(bytes, "0123456789", count) == 0);
  memset(bytes, 0, count);
  sender.join();
}

}  // namespace

// The kernel restarts such a read with its whole timeout. stdio's reads pass no hook.
CASE(waits_terminal_timeout) {
  const Terminal terminal(0, 3);
  FILE* const stream = fdopen(terminal.slave, "r");
  for (int i = 0; i < 2; ++i) {
    const int64_t direct = Milliseconds([&] { CHECK(read(terminal.slave, bytes, 1) == 0); });
    const int64_t buffered = Milliseconds([&] { CHECK(fgetc(stream) == EOF && !ferror(stream)); });
    CHECK(direct >= 290 && direct < 800 && buffered >= 290 && buffered < 900);
    clearerr(stream);
  }
}

// VMIN and SO_RCVLOWAT hold a read back until enough has come.
CASE(waits_for_enough) {
  const Terminal terminal(10, 0);
  ExpectAllOf(10, terminal.master, [&] { return read(terminal.slave, bytes, 100); });
  const Terminal impatient(10, 5);
  ExpectAllOf(4, impatient.master, [&] { return read(impatient.slave, bytes, 100); });

  const Connection connection;
  const int fd = connection.near;
  constexpr int kLowWater = 10;
  ExpectAllOf(10, connection.far, [&] { return recv(fd, bytes, 10, MSG_WAITALL | MSG_PEEK); });
  CHECK(read(fd, bytes, 100) == 10);
  CHECK(setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &kLowWater, sizeof kLowWater) == 0);
  const iovec parts[] = {{bytes, 3}, {bytes + 3, 97}};
  ExpectAllOf(10, connection.far, [&] { return read(fd, bytes, 100); });
  ExpectAllOf(10, connection.far, [&] { return readv(fd, parts, 2); });
  ExpectAllOf(10, connection.far, [&] { return recv(fd, bytes, 100, 0); });
  ExpectAllOf(10, connection.far, [&] { return syscall(SYS_read, fd, bytes, 100); });
}

// Calls with an offset move all that they are asked to.
CASE(waits_at_offsets) {
  constexpr ssize_t kLarge = 32 << 20;
  const iovec large = {MapBytes(kLarge), kLarge};
  const int device = open("/dev/urandom", O_RDONLY);
  CHECK(pread(device, large.iov_base, kLarge, 0) == kLarge &&
        preadv(device, &large, 1, 0) == kLarge);
  CHECK(preadv2(device, &large, 1, -1, 0) == kLarge);

  int ends[2];
  CHECK(pipe(ends) == 0);
  const iovec part = {large.iov_base, sizeof bytes};
  std::thread reader([&] {
    for (size_t at = 0; at < sizeof bytes; usleep(2000))
      at += read(ends[0], bytes + at, sizeof bytes - at);
  });
  CHECK(pwritev2(ends[1], &part, 1, -1, 0) == sizeof bytes);
  reader.join();
  CHECK(memcmp(bytes, part.iov_base, sizeof bytes) == 0);
}

// A close lingers for as long as it was told, and that time is its own.
NAMED_FUNCTION void CloseSlowly(int fd) { CHECK(close(fd) == 0); }
CASE(waits_in_close) {
  const Connection connections[2];
  for (const Connection& connection : connections) {
    constexpr linger kOneSecond = {1, 1};
    CHECK(setsockopt(connection.near, SOL_SOCKET, SO_LINGER, &kOneSecond, sizeof kOneSecond) == 0);
    while (send(connection.near, bytes, sizeof bytes, MSG_DONTWAIT) > 0) usleep(1000);
  }
  std::thread other(
      [&] { CHECK(Milliseconds([&] { fclose(fdopen(connections[1].near, "w")); }) >= 990); });
  const int64_t taken = Milliseconds([&] { CloseSlowly(connections[0].near); });
  other.join();
  CHECK(taken >= 990);
  if (IsWallMode()) ExpectFunction("CloseSlowly", 1, static_cast<double>(taken) / 1000);
  Burn(0.15);
}

// A call that the profiler keeps its signal away from is left by a jump. Sampling goes on.
CASE(waits_left_by_a_jump) {
  static sigjmp_buf escape;
  static constexpr timespec kLong = {100, 0};
  OnSignal(SIGALRM, [](int) { siglongjmp(escape, 1); });
  ualarm(50'000, 0);
  if (sigsetjmp(escape, 1) == 0) syscall(SYS_nanosleep, &kLong, nullptr), abort();
  Burn(0.15);
  ualarm(100'000, 0);
  if (sigsetjmp(escape, 1) == 0) pause(), abort();
  Burn(0.15);
}

// Waits through syscall(), splice and stdio keep their results too.
CASE(waits_without_hooks) {
  const timespec time = {0, 100'000'000};
  const timeval limit = {0, 100'000};
  const Connection connection;
  CHECK(setsockopt(connection.near, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
  FILE* const stream = fdopen(connection.near, "r");
  int ends[2];
  CHECK(pipe(ends) == 0);
  int word = 0;
  epoll_event event;
  const auto expect = [](int error, auto call) {
    errno = 0;
    const int64_t taken = Milliseconds([&] { CHECK(call() == (error == 0 ? 0 : -1)); });
    CHECK(errno == error && taken >= 95 && taken < 600);
  };
  expect(0, [&] { return syscall(SYS_nanosleep, &time, nullptr); });
#if defined(SYS_poll)
  expect(0, [&] { return syscall(SYS_poll, nullptr, 0, 100); });
#endif
  expect(0, [&] { return syscall(SYS_epoll_pwait, epoll_create1(0), &event, 1, 100, nullptr, 8); });
  expect(ETIMEDOUT, [&] { return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &time); });
  expect(EAGAIN, [&] { return splice(connection.near, nullptr, ends[1], nullptr, 1, 0); });
  expect(EAGAIN, [&] { return fgetc(stream); });
}

// Calls that end short by themselves still do, and keep what comes with their end.
CASE(waits_end_by_themselves) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  const int file = memfd_create("bytes", 0);
  CHECK(write(file, bytes, sizeof bytes) == sizeof bytes);
  Churn(0.1, [&] {
    off_t offset = 0;
    const ssize_t fitted = sendfile(ends[1], file, &offset, sizeof bytes);
    CHECK(fitted > 0 && read(ends[0], bytes, sizeof bytes) == fitted);
  });

  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof file)] = {};
  iovec part = {bytes, 4};
  msghdr message = MessageOf(part);
  message.msg_control = control, message.msg_controllen = sizeof control;
  std::thread sender([&, copy = message, piece = part]() mutable {
    CHECK(write(ends[1], "data", 4) == 4);
    usleep(50'000);
    alignas(cmsghdr) char rights[sizeof control] = {};
    auto* const header = reinterpret_cast<cmsghdr*>(rights);
    header->cmsg_len = CMSG_LEN(sizeof file);
    header->cmsg_level = SOL_SOCKET, header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &file, sizeof file);
    copy.msg_iov = &piece, copy.msg_control = rights;
    CHECK(sendmsg(ends[1], &copy, 0) == 4);
  });
  part.iov_len = 100;
  CHECK(recvmsg(ends[0], &message, MSG_WAITALL) == 8 && message.msg_controllen != 0);
  sender.join();

  const Connection connection;
  std::thread resetter([&] { usleep(100'000), close(connection.far); });
  constexpr size_t kTooMuch = 64 << 20;
  CHECK(send(connection.near, MapBytes(kTooMuch), kTooMuch, MSG_NOSIGNAL) > 0);
  CHECK(send(connection.near, bytes, 1, MSG_NOSIGNAL) == -1 && errno == ECONNRESET);
  resetter.join();
}

// Each of several messages is sent whole, and a local socket's timeout starts anew with progress.
CASE(waits_for_a_slow_reader) {
  int ends[2];
  constexpr timeval kLimit = {0, 400'000};
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  CHECK(setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &kLimit, sizeof kLimit) == 0);
  std::thread reader([&] {
    static char piece[1 << 15];
    while (read(ends[1], piece, sizeof piece) > 0) usleep(15'000);
  });
  CHECK(write(ends[0], bytes, sizeof bytes) == sizeof bytes);
  iovec half = {bytes, sizeof bytes / 2};
  const mmsghdr one = {MessageOf(half), 0};
  mmsghdr messages[] = {one, one};
  CHECK(sendmmsg(ends[0], messages, 2, 0) == 2);
  for (const mmsghdr& message : messages) CHECK(message.msg_len == half.iov_len);
  close(ends[0]), reader.join();
}

// Work follows a wait in stdio, which no hook sees end, long before its timeout.
CASE(waits_in_stdio_then_works) {
  const Connection connection;
  constexpr timeval kLimit = {4, 0};
  CHECK(setsockopt(connection.near, SOL_SOCKET, SO_RCVTIMEO, &kLimit, sizeof kLimit) == 0);
  std::thread peer([&] { usleep(300'000), CHECK(write(connection.far, "x", 1) == 1); });
  CHECK(fgetc(fdopen(connection.near, "r")) == 'x');
  Burn(0.3);
  peer.join();
}

// The process ends while a thread is in a call that gets no signal.
NAMED_FUNCTION void SpliceForever(int from, int to) {
  CHECK(splice(from, nullptr, to, nullptr, 1, 0) == 1);
}
CASE(waits_until_exit) {
  int from[2], to[2];
  CHECK(pipe(from) == 0 && pipe(to) == 0);
  static std::atomic<int64_t> start;
  std::thread([=] { start = Nanos(), SpliceForever(from[0], to[1]); }).detach();
  Await([] { return start != 0; });
  Burn(0.2), usleep(200'000);
  if (IsWallMode()) ExpectFunction("SpliceForever", 1, static_cast<double>(Nanos() - start) / 1e9);
}

// Programs probe memory with these.
CASE(waits_with_bad_pointers) {
  void* volatile const bad = reinterpret_cast<void*>(8);
  const auto expect_fault = [](int64_t result) { CHECK(result == -1 && errno == EFAULT); };
  const Connection connection;
  const timespec time = {10, 0};
  epoll_event event;
  expect_fault(nanosleep(static_cast<timespec*>(bad), nullptr));
  CHECK(clock_nanosleep(CLOCK_MONOTONIC, 0, static_cast<timespec*>(bad), nullptr) == EFAULT);
  expect_fault(recvmsg(connection.near, static_cast<msghdr*>(bad), 0));
  expect_fault(sendmsg(connection.near, static_cast<msghdr*>(bad), 0));
  expect_fault(writev(connection.near, static_cast<iovec*>(bad), 1));
  expect_fault(epoll_pwait(epoll_create1(0), &event, 1, 0, static_cast<sigset_t*>(bad)));
  expect_fault(sigsuspend(static_cast<sigset_t*>(bad)));
  OnSignal(SIGALRM, [](int) {});
  ualarm(20'000, 20'000);
  expect_fault(nanosleep(&time, static_cast<timespec*>(bad)));
  ualarm(0, 0);
}

}  // namespace profrt::hosts
