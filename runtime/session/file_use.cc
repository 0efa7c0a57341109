#include "runtime/session/file_use.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "runtime/base/files.h"
#include "runtime/signals/host_signals.h"

namespace profrt {
namespace {

constinit std::string_view file_path;
constinit std::pair<dev_t, ino_t> first_standard_error = {};
constinit std::atomic<bool> was_standard_error_closed = false;

// A daemon may have closed it long ago, and the number may now be a client's socket or a database.
bool IsStandardErrorALog() {
  const struct stat status = StatusOf(STDERR_FILENO);
  if (std::pair(status.st_dev, status.st_ino) == first_standard_error) return true;
  if (was_standard_error_closed || S_ISSOCK(status.st_mode) ||
      Syscall(SYS_fcntl, STDERR_FILENO, F_GETFD) != 0)
    return false;
  return !S_ISREG(status.st_mode) || (Syscall(SYS_fcntl, STDERR_FILENO, F_GETFL) & O_APPEND) != 0;
}

bool WouldStandardErrorBlock() {
  pollfd log = {STDERR_FILENO, POLLOUT, 0};
  timespec no_wait = {};
  return Syscall(SYS_ppoll, &log, 1, &no_wait, nullptr) == 0;
}

}  // namespace

void ExpectFileTrouble(std::string_view path) {
  file_path = path;
  const struct stat status = StatusOf(STDERR_FILENO);
  if (!was_standard_error_closed) first_standard_error = {status.st_dev, status.st_ino};
}

void NoteStandardErrorClosed() { was_standard_error_closed = true; }

void AbandonSession(std::string_view cause) {
  if (!SessionHolder::SetProfiling(false)) return;
  const Session& session = SessionHolder::session();
  session.store.Detach();
  session.on_abandoned();
  // Each worker of a server meets the same trouble, and one speaks for all.
  if (!IsStandardErrorALog() || WouldStandardErrorBlock() ||
      session.cache->forks_note().exchange(session.store.run_token()) ==
          session.store.run_token()) {
    return;
  }
  Complain({"stopped writing ", file_path, ": ", cause, ". The program runs on."});
}

[[gnu::hot]] bool KeepGuardInPlace() {
  if (signals::ReclaimFaults()) return true;
  AbandonSession("a plugin keeps replacing the handler of SIGSEGV or SIGBUS");
  return false;
}

}  // namespace profrt
