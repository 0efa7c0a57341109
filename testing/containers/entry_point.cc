// An entry point and a server in one, which does what its arguments say: "drop setuid by execv
// ./server burn 0.1".

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "testing/support/burn.h"
#include "testing/support/machine.h"

PROFRT_DEFINE_BURNER(burn)

extern "C" int pivot_root(const char* root, const char* old_root);

namespace {

constexpr uid_t kNobody = 65534;
constexpr int kUnsupported = 77;

void Check(bool is_ok, const char* what) {
  if (is_ok) return;
  perror(what);
  _exit(99);
}

using profrt::testing::UnseenSyscall;

void Drop(std::string_view how) {
  Check(setgroups(0, nullptr) == 0 && setgid(kNobody) == 0, "setgid");
  if (how == "in-two-steps") Check(seteuid(kNobody) == 0, "seteuid");
  int64_t result = 0;
  if (how == "setuid") {
    result = setuid(kNobody);
  } else if (how == "setresuid") {
    result = setresuid(kNobody, kNobody, kNobody);
  } else if (how == "raw") {
    result = syscall(SYS_setresuid, kNobody, kNobody, kNobody);
  } else if (how == "unseen") {
    result = UnseenSyscall(SYS_setuid, kNobody);
  } else {
    result = setreuid(kNobody, kNobody);
  }
  Check(result == 0, "setuid");
}

// All but the standard three.
std::vector<int> OpenDescriptors() {
  std::vector<int> found;
  DIR* const directory = opendir("/proc/self/fd");
  Check(directory != nullptr, "/proc/self/fd");
  while (const dirent* entry = readdir(directory)) {
    const int fd = entry->d_name[0] == '.' ? 0 : std::stoi(entry->d_name);
    if (fd > STDERR_FILENO && fd != dirfd(directory)) found.push_back(fd);
  }
  closedir(directory);
  return found;
}

void Close(std::string_view how) {
  if (how == "range") Check(close_range(3, ~0U, 0) == 0, "close_range");
  if (how == "from") closefrom(3);
  for (int fd = 3; how == "each" && fd < 2048; ++fd) close(fd);
  while (how == "until-none" && !OpenDescriptors().empty()) close(OpenDescriptors().front());
}

// Puts a file of the host's in the place of each open descriptor.
void Replace(int flags) {
  const std::vector<int> open_ones = OpenDescriptors();
  Check(!open_ones.empty(), "nothing to replace");
  const int own = memfd_create("own", MFD_CLOEXEC);
  for (const int fd : open_ones) Check(dup3(own, fd, flags) == fd, "dup3");
  close(own);
}

void ForbidAndKill(int number) {
  std::array<sock_filter, 4> rules = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(number), 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter = {rules.size(), rules.data()};
  Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
        "seccomp");
}

// The kernel's thread polls the ring after it has been woken.
void LetIoUringWork(double seconds) {
  io_uring_params params = {};
  params.flags = IORING_SETUP_SQPOLL;
  params.sq_thread_idle = 60'000;
  const int64_t ring = syscall(SYS_io_uring_setup, 4, &params);
  if (ring < 0) _exit(kUnsupported);
  while (profrt::testing::ClockSeconds(CLOCK_PROCESS_CPUTIME_ID) < seconds) {
    syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, nullptr, 0);
    usleep(10'000);
  }
}

void Await(pid_t child) {
  int status = 0;
  Check(child > 0 && waitpid(child, &status, 0) == child && status == 0, "child");
}

// `argv` has three words for the calls that take a list.
void Exec(std::string_view how, char** argv) {
  const char* const path = argv[0];
  if (how == "execve") execve(path, argv, environ);
  if (how == "execv") execv(path, argv);
  if (how == "execvp") execvp(path, argv);
  if (how == "execvpe") execvpe(path, argv, environ);
  if (how == "execl") execl(path, path, argv[1], argv[2], nullptr);
  if (how == "execlp") execlp(path, path, argv[1], argv[2], nullptr);
  if (how == "execle") execle(path, path, argv[1], argv[2], nullptr, environ);
  if (how == "fexecve") fexecve(open(path, O_RDONLY | O_CLOEXEC), argv, environ);
  if (how == "execveat") execveat(open(".", O_PATH | O_CLOEXEC), path, argv, environ, 0);
  if (how == "syscall") syscall(SYS_execve, path, argv, environ);
  if (how == "unseen") {
    // Go takes the environment from the stack, where it follows the arguments.
    char** first = argv;
    while (*first++ != nullptr) {
    }
    UnseenSyscall(SYS_execve, path, argv, first);
  }
  Check(false, path);
}

[[gnu::noinline]] pid_t Vfork(bool drops, char** argv) {
  const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (child != 0) return child;
  // NOLINTNEXTLINE(clang-analyzer-unix.Vfork): as real launchers do.
  if (!drops || (setgid(kNobody) == 0 && setuid(kNobody) == 0)) execv(argv[0], argv);
  _exit(99);
}

void Run(std::string_view how, char** argv) {
  std::string command = "exec";
  for (char** word = argv; *word != nullptr; ++word) command.append(" ").append(*word);
  pid_t child = 0;
  if (how == "system") {
    Check(system(command.c_str()) == 0, "system");
  } else if (how == "popen") {
    FILE* const stream = popen(command.c_str(), "w");
    Check(stream != nullptr && pclose(stream) == 0, "popen");
  } else if (how.starts_with("posix_spawn")) {
    std::array<char*, 1> empty = {};
    const auto spawn = how == "posix_spawnp" ? posix_spawnp : posix_spawn;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (how.ends_with("-closing")) posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    errno = spawn(&child, argv[0], &actions, nullptr, argv,
                  how.ends_with("-bare") ? empty.data() : environ);
    posix_spawn_file_actions_destroy(&actions);
    Await(child);
  } else if (how.starts_with("vfork")) {
    Await(Vfork(how == "vfork-and-drop", argv));
  } else if (how == "fork") {
    if ((child = fork()) == 0) Exec("execv", argv);
    Await(child);
  } else {
    Exec(how, argv);
  }
}

// One thread spawns with the environment, and the other without.
void SpawnBothWays(char* self, char* bare) {
  const auto repeat = [](std::string_view how, char* path, const char* verb) {
    std::array<char*, 3> argv = {path, const_cast<char*>(verb), nullptr};
    for (int i = 0; i < 150; ++i) Run(how, argv.data());
  };
  const std::jthread other(repeat, "posix_spawn-bare", bare, "descriptors");
  repeat("posix_spawn", self, "nothing");
}

void FailToExec(char* self) {
  std::array<char*, 2> argv = {self, nullptr};
  Check(execve("/missing", argv.data(), environ) == -1 && errno == ENOENT, "missing");
  std::array<char*, 2> bad = {reinterpret_cast<char*>(8), nullptr};
  for (char** environment : {bad.data(), reinterpret_cast<char**>(8)}) {
    Check(execve(self, argv.data(), environment) == -1 && errno == EFAULT, "bad environment");
  }
  Check(execve(self, bad.data(), environ) == -1 && errno == EFAULT, "bad arguments");
}

bool DoAlone(std::string_view verb, char* self) {
  if (verb == "descriptors") {
    printf("%zu\n", OpenDescriptors().size());
  } else if (verb == "drop-and-return") {
    Check(seteuid(kNobody) == 0 && seteuid(0) == 0, "seteuid");
  } else if (verb == "clearenv") {
    clearenv();
  } else if (verb == "exit-unseen") {
    UnseenSyscall(SYS_exit_group, 0);
  } else if (verb == "fail-to-exec") {
    FailToExec(self);
  } else {
    return verb == "nothing";
  }
  return true;
}

// Leaves a thread that has worked and is all but over, in the last round of its keys' destructors.
void LeaveEndingThread(double seconds) {
  static pthread_key_t key;
  static std::atomic<int> rounds;
  pthread_key_create(&key, [](void* value) {
    if (++rounds == PTHREAD_DESTRUCTOR_ITERATIONS) pause();
    pthread_setspecific(key, value);
  });
  std::thread([seconds] {
    burn(seconds);
    pthread_setspecific(key, &key);
  }).detach();
  while (rounds != PTHREAD_DESTRUCTOR_ITERATIONS) usleep(1000);
}

bool DoWith(std::string_view verb, char* word, char* self) {
  if (verb == "burn") {
    burn(std::stod(word));
  } else if (verb == "burn-until") {
    while (access(word, F_OK) != 0) burn(0.005);
  } else if (verb == "reap-unseen") {
    const pid_t child = fork();
    if (child == 0) _exit(execl(word, word, "burn", "0.2", nullptr));
    while (UnseenSyscall(SYS_wait4, child) == -EINTR) {
    }
  } else if (verb == "chroot") {
    Check(chroot(word) == 0, "chroot");
  } else if (verb == "pivot-root") {
    Check(chdir(word) == 0 && pivot_root(".", ".") == 0, "pivot_root");
  } else if (verb == "chroot-unseen") {
    Check(UnseenSyscall(SYS_chroot, word) == 0, "chroot");
  } else if (verb == "remove") {
    Check(unlink(word) == 0, "unlink");
  } else if (verb == "io_uring") {
    LetIoUringWork(std::stod(word));
  } else if (verb == "ending-thread") {
    LeaveEndingThread(std::stod(word));
  } else if (verb == "drop") {
    Drop(word);
  } else if (verb == "close") {
    Close(word);
  } else if (verb == "replace") {
    Replace(std::string_view(word) == "inheritable" ? 0 : O_CLOEXEC);
  } else if (verb == "truncate") {
    Check(truncate(word, 0) == 0, word);
  } else if (verb == "unset") {
    unsetenv(word);
  } else if (verb == "limit") {
    const rlimit limit = {std::stoul(word), std::stoul(word)};
    Check(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit");
  } else if (verb == "forbid") {
    ForbidAndKill(std::stoi(word));
  } else if (verb == "spawn-both-ways") {
    SpawnBothWays(self, word);
  } else {
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  int times = 1;
  for (int at = 1; at < argc; ++at) {
    const std::string_view verb = argv[at];
    if (DoAlone(verb, argv[0])) continue;
    Check(++at < argc, verb.data());
    if (verb == "times") {
      times = std::stoi(argv[at]);
    } else if (verb == "by") {
      while (times-- > 0) Run(argv[at], argv + at + 1);
      break;
    } else {
      Check(DoWith(verb, argv[at], argv[0]), argv[at - 1]);
    }
  }
}
