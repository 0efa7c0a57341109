// The kernel discards our timers and handlers at an exec by itself. These hooks see to the mask,
// and to the next program's way into the profile.

#include "hooks/exec.h"

#include <alloca.h>

#include <cstdarg>

#include "hooks/lookup.h"
#include "hooks/next.h"
#include "runtime/base/files.h"
#include "runtime/exec/handover.h"
#include "runtime/signals/host_signals.h"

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

// `call` takes the environment.
template <typename Call>
int ExecProgram(ProgramName name, char* const* argv, char* const* envp, const Call& call) {
  name.argv = argv;
  return static_cast<int>(HandOverByExec(name, envp, [&](char* const* environment) {
    if (IsInVfork()) signals::RevealToExecInVfork();
    PrepareExec();
    const int64_t result = call(environment);
    ResumeAfterFailedExec();
    return result;
  }));
}

int ExecNamed(const char* path, char* const* argv, char* const* envp) {
  return ExecProgram({path}, argv, envp,
                     [&](char* const* env) { return Next().execve(path, argv, env); });
}

// For execv and execvp. Another library may hook those, so they are called where they can be.
int ExecInOwnEnvironment(const char* file, bool is_searched, char* const* argv) {
  char* const* const own = environ;
  return ExecProgram({.path = file, .is_searched = is_searched}, argv, own, [&](char* const* env) {
    if (env == own) return (is_searched ? Next().execvp : Next().execv)(file, argv);
    return (is_searched ? Next().execvpe : Next().execve)(file, argv, env);
  });
}

using Spawner = decltype(&::posix_spawn);

// `child` gets what `next` gives for the child, and `pid_of` makes a pid of that.
int Spawn(
    Spawner next, ProgramName name, int* child, const posix_spawn_file_actions_t* files,
    const posix_spawnattr_t* attributes, char* const* argv, char* const* envp,
    pid_t (*pid_of)(int) = [](int pid) { return pid; }) {
  name.argv = argv;
  int error = 0;
  HandOverBySpawn(name, envp, [&](char* const* env) {
    signals::RevealToSpawn();
    error = next(child, name.path, files, attributes, argv, env);
    signals::Conceal();
    return error == 0 && child != nullptr ? pid_of(*child) : 0;
  });
  return error;
}

pid_t PidOfDescriptor(int fd) {
  FixedText<48> path = {"/proc/self/fdinfo/"};
  return static_cast<pid_t>(ReadStatusField(path.AppendNumber(fd).c_str(), "Pid", 10).value_or(0));
}

// These are new in glibc 2.39, and found only now, which spares other programs the search. Their
// callers are ready for ENOSYS, which an old kernel gives too.
template <typename... Args>
int SpawnForDescriptor(const char* function, Args... args) {
  const auto next = reinterpret_cast<Spawner>(FindNext(function));
  return next != nullptr ? Spawn(next, args..., PidOfDescriptor) : ENOSYS;
}

}  // namespace

int64_t Exec(SyscallForwarder forward, int64_t number, SyscallArgs args) {
  const bool is_at = number == SYS_execveat;
  const ProgramName name = is_at ? ProgramName{reinterpret_cast<const char*>(args[1]),
                                               static_cast<int>(args[0]), static_cast<int>(args[4])}
                                 : ProgramName{reinterpret_cast<const char*>(args[0])};
  uint64_t& envp = args[is_at ? 3 : 2];
  const auto* const argv = reinterpret_cast<char* const*>(args[is_at ? 2 : 1]);
  return ExecProgram(name, argv, reinterpret_cast<char* const*>(envp), [&](char* const* env) {
    envp = SyscallArg(env);
    return forward(number, args);
  });
}

PROFRT_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* files,
                              const posix_spawnattr_t* attributes, char* const* argv,
                              char* const* envp) {
  pid_t own_pid = 0;
  return Spawn(Next().posix_spawn, {path}, pid != nullptr ? pid : &own_pid, files, attributes, argv,
               envp);
}

PROFRT_EXPORT int posix_spawnp(pid_t* pid, const char* file,
                               const posix_spawn_file_actions_t* files,
                               const posix_spawnattr_t* attributes, char* const* argv,
                               char* const* envp) {
  pid_t own_pid = 0;
  return Spawn(Next().posix_spawnp, {.path = file, .is_searched = true},
               pid != nullptr ? pid : &own_pid, files, attributes, argv, envp);
}

PROFRT_EXPORT int pidfd_spawn(int* fd, const char* path, const posix_spawn_file_actions_t* files,
                              const posix_spawnattr_t* attributes, char* const* argv,
                              char* const* envp) {
  return SpawnForDescriptor("pidfd_spawn", ProgramName{path}, fd, files, attributes, argv, envp);
}

PROFRT_EXPORT int pidfd_spawnp(int* fd, const char* file, const posix_spawn_file_actions_t* files,
                               const posix_spawnattr_t* attributes, char* const* argv,
                               char* const* envp) {
  return SpawnForDescriptor("pidfd_spawnp", ProgramName{.path = file, .is_searched = true}, fd,
                            files, attributes, argv, envp);
}

PROFRT_EXPORT int execve(const char* path, char* const* argv, char* const* envp) noexcept {
  return ExecNamed(path, argv, envp);
}

PROFRT_EXPORT int execveat(int directory, const char* path, char* const* argv, char* const* envp,
                           int flags) noexcept {
  return ExecProgram({path, directory, flags}, argv, envp, [&](char* const* env) {
    return Next().execveat(directory, path, argv, env, flags);
  });
}

PROFRT_EXPORT int fexecve(int fd, char* const* argv, char* const* envp) noexcept {
  return ExecProgram({"", fd, AT_EMPTY_PATH}, argv, envp,
                     [&](char* const* env) { return Next().fexecve(fd, argv, env); });
}

PROFRT_EXPORT int execv(const char* path, char* const* argv) noexcept {
  return ExecInOwnEnvironment(path, /*is_searched=*/false, argv);
}

PROFRT_EXPORT int execvp(const char* file, char* const* argv) noexcept {
  return ExecInOwnEnvironment(file, /*is_searched=*/true, argv);
}

PROFRT_EXPORT int execvpe(const char* file, char* const* argv, char* const* envp) noexcept {
  return ExecProgram({.path = file, .is_searched = true}, argv, envp,
                     [&](char* const* env) { return Next().execvpe(file, argv, env); });
}

#define PROFRT_EXEC_WITH_LIST(name, call)                                             \
  PROFRT_EXPORT int name(const char* path, const char* first, ...) noexcept {         \
    va_list rest;                                                                     \
    va_start(rest, first);                                                            \
    const int result = WithArguments(first, rest, [&](char** argv) { return call; }); \
    va_end(rest);                                                                     \
    return result;                                                                    \
  }
PROFRT_EXEC_WITH_LIST(execl, ExecInOwnEnvironment(path, /*is_searched=*/false, argv))
PROFRT_EXEC_WITH_LIST(execlp, ExecInOwnEnvironment(path, /*is_searched=*/true, argv))
PROFRT_EXEC_WITH_LIST(execle, ExecNamed(path, argv, va_arg(rest, char**)))

}  // namespace profrt::hooks
