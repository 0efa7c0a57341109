#include "tools/cli/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tools/base/status.h"

namespace profrt::tools {
namespace {

sigset_t CurrentMask() noexcept {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, nullptr, &mask);
  return mask;
}

// Taken before main, as reading a profile unblocks SIGBUS (tools/base/mapping_guard.h).
const sigset_t kInheritedMask = CurrentMask();

// All but job control, which must stop and continue this process too.
sigset_t SignalsToPassOn() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) sigdelset(&signals, signal);
  return signals;
}

bool ShouldPassOn(const siginfo_t& signal, pid_t child) {
  // A terminal signals the whole foreground group, so a child in ours has its own copy. Only the
  // hangup goes to the session's leader alone.
  if (signal.si_code == SI_KERNEL) {
    return getpgid(child) != getpgrp() || (signal.si_signo == SIGHUP && getsid(0) == getpid());
  }
  // What the child sends to its group or its parent must not come back to it.
  return signal.si_signo != SIGCHLD && signal.si_pid != child;
}

}  // namespace

absl::StatusOr<Ending> RunChild(const std::vector<std::string>& command,
                                const std::function<void()>& on_start) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  const sigset_t signals = SignalsToPassOn();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  // Were it ignored, the kernel would discard the exit status.
  const sighandler_t inherited_action = std::signal(SIGCHLD, SIG_DFL);
  int errors[2];
  if (pipe2(errors, O_CLOEXEC) != 0) return SystemError("cannot make a pipe");
  const pid_t child = fork();
  if (child < 0) return SystemError("cannot fork");
  if (child == 0) {
    std::signal(SIGCHLD, inherited_action);
    sigprocmask(SIG_SETMASK, &kInheritedMask, nullptr);
    execvp(arguments[0], arguments.data());
    const int error = errno;
    _exit(write(errors[1], &error, sizeof error) < 0 ? kCannotExecute : kCommandNotFound);
  }
  close(errors[1]);
  Ending ending;
  if (read(errors[0], &ending.exec_error, sizeof ending.exec_error) <= 0) ending.exec_error = 0;
  close(errors[0]);
  if (ending.exec_error == 0) on_start();

  while (waitpid(child, &ending.wait_status, WNOHANG) == 0) {
    siginfo_t signal;
    if (sigwaitinfo(&signals, &signal) > 0 && ShouldPassOn(signal, child))
      kill(child, signal.si_signo);
  }
  return ending;
}

int EndLike(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the child's.
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  return 128 + signal;  // Process 1 cannot signal itself.
}

}  // namespace profrt::tools
