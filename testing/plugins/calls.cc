// A plugin whose calls the profiler would disturb, or lose track of, if no hook saw them.

#include <aio.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cerrno>
#include <csignal>

#include "testing/plugins/scenario.h"
#include "testing/support/machine.h"

PROFRT_DEFINE_BURNER(Burn)

namespace profrt::testing {
namespace {

constexpr timespec kWait = {0, 60'000'000};

// Prints the kilobytes that are locked.
void LockMemory() {
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) return;
  FILE* const file = fopen("/proc/self/status", "r");
  for (char line[256]; fgets(line, sizeof line, file) != nullptr;) {
    if (strncmp(line, "VmLck:", 6) == 0) dprintf(STDOUT_FILENO, "%s", line + 6);
  }
  fclose(file);
}

void WholeWrite() {
  static char bytes[512 << 10];
  int ends[2];
  CHECK(pipe(ends) == 0);
  if (fork() == 0) {
    close(ends[1]);
    while (read(ends[0], bytes, sizeof bytes) > 0) usleep(15'000);
    _exit(0);
  }
  const iovec all = {bytes, sizeof bytes};
  CHECK(pwritev2(ends[1], &all, 1, -1, 0) == sizeof bytes);
  CHECK(close(ends[1]) == 0 && wait(nullptr) > 0);
}

void TimedWaits() {
  int sockets[2];
  int ends[2];
  const timeval timeout = {0, 60'000};
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && pipe(ends) == 0);
  CHECK(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
  CHECK(splice(sockets[0], nullptr, ends[1], nullptr, 1, 0) == -1 && errno == EAGAIN);

  static char byte = 0;
  static aiocb request = {};
  request.aio_fildes = ends[0];
  request.aio_buf = &byte;
  request.aio_nbytes = 1;
  request.aio_sigevent.sigev_notify = SIGEV_NONE;
  const aiocb* const list[] = {&request};
  CHECK(aio_read(&request) == 0 && aio_suspend(list, 1, &kWait) == -1 && errno == EAGAIN);
}

void RawWaits() {
  epoll_event event;
  int word = 0;
  CHECK(syscall(SYS_nanosleep, &kWait, nullptr) == 0);
  CHECK(syscall(profrt::testing::kSysEpollWait, epoll_create1(0), &event, 1, 60, nullptr, 0) == 0);
  CHECK(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &kWait) == -1 && errno == ETIMEDOUT);
  // The mask is the seventh argument, and an empty one is refused.
  const timespec past = {};
  CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, &past, nullptr, 1) == -1);
  CHECK(errno == ETIMEDOUT);
  CHECK(syscall(SYS_dup, -1) == -1 && errno == EBADF);
}

void Callbacks() {
  static sem_t is_done;
  sem_init(&is_done, 0, 0);
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_value.sival_ptr = &is_done;
  event.sigev_notify_function = [](sigval value) {
    BurnAndTell();
    sem_post(static_cast<sem_t*>(value.sival_ptr));
  };
  timer_t timer;
  const itimerspec soon = {{}, {0, 1}};
  CHECK(timer_create(-1000, &event, &timer) == -1 && errno == EINVAL);
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  CHECK(timer_settime(timer, 0, &soon, nullptr) == 0);
  CHECK(sem_wait(&is_done) == 0 && timer_delete(timer) == 0);

  static aiocb request = {};
  request.aio_fildes = open("/dev/null", O_RDONLY);
  request.aio_sigevent = event;
  for (int i = 0; i < 2; ++i) CHECK(aio_read(&request) == 0 && sem_wait(&is_done) == 0);
}

// Each prints "own 1 2 3 4 5". The variable is only in this libc's environment.
void StartPrograms() {
  static constexpr char kScript[] = "echo $MARK $0 $*";
  static const char* const kWords[] = {"sh", "-c", kScript, "1", "2", "3", "4", "5", nullptr};
  static char* const* const kArgv = const_cast<char* const*>(kWords);
  CHECK(setenv("MARK", "own", 1) == 0);
  CHECK(execl("/missing", "x", nullptr) == -1 && errno == ENOENT);
  CHECK(execlp("/", "x", nullptr) == -1 && errno == EACCES);
  InChild([] { execv("/bin/sh", kArgv); });
  InChild([] { execvp("sh", kArgv); });
  InChild([] { execvpe("sh", kArgv, environ); });
  InChild([] { execl("/bin/sh", "sh", "-c", kScript, "1", "2", "3", "4", "5", nullptr); });
  InChild([] { execlp("sh", "sh", "-c", kScript, "1", "2", "3", "4", "5", nullptr); });
  InChild([] {
    const char* const given[] = {"MARK=own", nullptr};
    unsetenv("MARK");
    execle("/bin/sh", "sh", "-c", kScript, "1", "2", "3", "4", "5", nullptr, given);
  });
  CHECK(posix_spawnp(nullptr, "sh", nullptr, nullptr, kArgv, environ) == 0 && wait(nullptr) > 0);
  CHECK(system("echo $MARK 1 2 3 4 5") == 0);
  CHECK(pclose(popen("echo $MARK 1 2 3 4 5", "w")) == 0);
  // Its own PATH decides, too.
  CHECK(setenv("PATH", "/missing", 1) == 0);
  CHECK(execvp("sh", kArgv) == -1 && errno == ENOENT);
  CHECK(posix_spawnp(nullptr, "sh", nullptr, nullptr, kArgv, environ) == ENOENT);
}

void ExecUnprofiled() {
  const char* const nothing[] = {nullptr};
  execle("/bin/true", "true", nullptr, nothing);
  CHECK(false);
}

void DropRootAndExec() {
  CHECK(setgid(65534) == 0 && setuid(65534) == 0);
  CHECK(setuid(0) == -1 && errno == EPERM);
  execlp("sh", "sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done", nullptr);
  CHECK(false);
}

}  // namespace

extern "C" void RunScenario(const char* name) {
  RunNamed(name, {{"lock_memory", LockMemory},
                  {"whole_write", WholeWrite},
                  {"timed_waits", TimedWaits},
                  {"raw_waits", RawWaits},
                  {"callbacks", Callbacks},
                  {"start_programs", StartPrograms},
                  {"exec_unprofiled", ExecUnprofiled},
                  {"drop_root", DropRootAndExec}});
}

}  // namespace profrt::testing
