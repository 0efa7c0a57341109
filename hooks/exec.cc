// The kernel discards our timers and handlers at an exec by itself. These hooks see to a wake that
// is on its way, and to the mask. A spawned child has no clock, so only its mask matters.

#include "hooks/exec.h"

#include <alloca.h>

#include <cstdarg>

#include "hooks/next.h"

namespace profrt::hooks {
namespace {

// Calls `run` with the arguments of an execl-style call as an array. `rest` is left after their
// null.
template <typename Run>
int WithArguments(const char* first, va_list rest, const Run& run) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  while (va_arg(counting, char*) != nullptr) ++count;
  va_end(counting);
  auto** const argv = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  argv[0] = const_cast<char*>(first);
  for (size_t i = 1; i <= count; ++i) argv[i] = va_arg(rest, char*);
  return run(argv);
}

template <typename Function, typename... Args>
int Spawn(Function next, Args... args) {
  signals::RevealMask();
  const int error = next(args...);
  signals::ConcealMask();
  return error;
}

}  // namespace

PROFRT_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* files,
                              const posix_spawnattr_t* attributes, char* const* argv,
                              char* const* envp) {
  return Spawn(Next().posix_spawn, pid, path, files, attributes, argv, envp);
}

PROFRT_EXPORT int posix_spawnp(pid_t* pid, const char* file,
                               const posix_spawn_file_actions_t* files,
                               const posix_spawnattr_t* attributes, char* const* argv,
                               char* const* envp) {
  return Spawn(Next().posix_spawnp, pid, file, files, attributes, argv, envp);
}

PROFRT_EXPORT int execve(const char* path, char* const* argv, char* const* envp) noexcept {
  return Exec(Next().execve, path, argv, envp);
}

PROFRT_EXPORT int execveat(int directory, const char* path, char* const* argv, char* const* envp,
                           int flags) noexcept {
  return Exec(Next().execveat, directory, path, argv, envp, flags);
}

PROFRT_EXPORT int fexecve(int fd, char* const* argv, char* const* envp) noexcept {
  return Exec(Next().fexecve, fd, argv, envp);
}

PROFRT_EXPORT int execv(const char* path, char* const* argv) noexcept {
  return Exec(Next().execv, path, argv);
}

PROFRT_EXPORT int execvp(const char* file, char* const* argv) noexcept {
  return Exec(Next().execvp, file, argv);
}

PROFRT_EXPORT int execvpe(const char* file, char* const* argv, char* const* envp) noexcept {
  return Exec(Next().execvpe, file, argv, envp);
}

#define PROFRT_EXEC_WITH_LIST(name, ...)                                                           \
  PROFRT_EXPORT int name(const char* path, const char* first, ...) noexcept {                      \
    va_list rest;                                                                                  \
    va_start(rest, first);                                                                         \
    const int result = WithArguments(first, rest, [&](char** argv) { return Exec(__VA_ARGS__); }); \
    va_end(rest);                                                                                  \
    return result;                                                                                 \
  }
PROFRT_EXEC_WITH_LIST(execl, Next().execv, path, argv)
PROFRT_EXEC_WITH_LIST(execlp, Next().execvp, path, argv)
PROFRT_EXEC_WITH_LIST(execle, Next().execve, path, argv, va_arg(rest, char**))

}  // namespace profrt::hooks
