// Calls the hooked functions that an old C library lacks, as a program would that has asked for
// them by name.
//
//   newer_calls_host SCENARIO

#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/uio.h>

#include <cerrno>

#include "testing/plugins/scenario.h"

namespace profrt::testing {
namespace {

bool IsOpen(int fd) { return fcntl(fd, F_GETFD) >= 0; }

void Descriptors() {
  for (const int fd : {10, 11, 12, 13}) CHECK(dup2(STDOUT_FILENO, fd) == fd);
  CHECK(close_range(11, 11, 0) == 0 && IsOpen(10) && !IsOpen(11) && IsOpen(12));
  closefrom(12);
  CHECK(IsOpen(10) && !IsOpen(12) && !IsOpen(13));

  int ends[2];
  char text[] = "ab";
  const iovec first = {text, 1};
  const iovec second = {text + 1, 1};
  CHECK(pipe(ends) == 0 && pwritev2(ends[1], &first, 1, -1, 0) == 1);
  CHECK(preadv2(ends[0], &second, 1, -1, 0) == 1 && strcmp(text, "aa") == 0);
}

// `wait(deadline)` returns whether it timed out.
template <typename Wait>
void ExpectTimeout(const Wait& wait) {
  const double due = ClockSeconds(CLOCK_MONOTONIC) + 0.05;
  const auto whole = static_cast<time_t>(due);
  CHECK(wait(timespec{whole, static_cast<int64_t>((due - static_cast<double>(whole)) * 1e9)}));
  CHECK(ClockSeconds(CLOCK_MONOTONIC) > due - 0.001);
}

void Waits() {
  ExpectTimeout([](timespec deadline) {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    return sem_clockwait(&semaphore, CLOCK_MONOTONIC, &deadline) == -1 && errno == ETIMEDOUT;
  });
  for (const clockid_t own_clock : {CLOCK_REALTIME, CLOCK_MONOTONIC}) {
    ExpectTimeout([&](timespec deadline) {
      pthread_condattr_t attributes;
      pthread_cond_t condition;
      pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
      pthread_condattr_init(&attributes);
      pthread_condattr_setclock(&attributes, own_clock);
      pthread_cond_init(&condition, &attributes);
      pthread_mutex_lock(&mutex);
      return pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT;
    });
  }
  ExpectTimeout([](timespec) {
    constexpr timespec kTimeout = {0, 50'000'000};
    const sigset_t none = {};
    epoll_event event;
    return epoll_pwait2(epoll_create1(0), &event, 1, &kTimeout, &none) == 0;
  });
}

void Processes() {
  const pid_t pid = _Fork();
  char* const argv[] = {const_cast<char*>("true"), nullptr};
  if (pid == 0) execveat(AT_FDCWD, "/bin/true", argv, environ, 0), _exit(1);
  int status = 1;
  CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

void Refusals() {
  pthread_attr_t attributes;
  const sigset_t none = {};
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setsigmask_np(&attributes, &none) == ENOSYS);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  CHECK(posix_spawn_file_actions_addclosefrom_np(&actions, 3) == ENOSYS);
}

// Prints the error, or else runs a program whose environment is empty.
void SpawnForDescriptor() {
  const auto spawn = reinterpret_cast<decltype(&posix_spawn)>(dlsym(RTLD_DEFAULT, "pidfd_spawnp"));
  char* const argv[] = {const_cast<char*>("true"), nullptr};
  int fd = -1;
  const int error = spawn(&fd, "true", nullptr, nullptr, argv, argv + 1);
  siginfo_t info;
  CHECK(error != 0 || (waitid(P_PIDFD, fd, &info, WEXITED) == 0 && info.si_status == 0));
  dprintf(STDOUT_FILENO, "%d\n", error);
}

}  // namespace
}  // namespace profrt::testing

int main(int argc, char** argv) {
  using namespace profrt::testing;  // NOLINT(google-build-using-namespace)
  CHECK(argc == 2);
  RunNamed(argv[1], {{"descriptors", Descriptors},
                     {"waits", Waits},
                     {"processes", Processes},
                     {"refusals", Refusals},
                     {"spawn_for_descriptor", SpawnForDescriptor}});
}
