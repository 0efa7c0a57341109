#include "hooks/namespace_programs.h"

#include <alloca.h>
#include <unistd.h>

#include "hooks/access.h"
#include "hooks/exec.h"
#include "runtime/settings/config.h"
#include "runtime/settings/preloading.h"
#include "runtime/settings/run_variable.h"

namespace profrt::hooks {
namespace {

// Takes the place of a system call of three arguments. The next two are the function to call
// instead, and its real first argument.
int64_t CallPassedFunction(int64_t, const SyscallArgs& args) {
  return Call(args[3], {args[4], args[1], args[2]});
}

}  // namespace

int64_t WithListedArguments(const Arguments& arguments,
                            absl::FunctionRef<int64_t(uint64_t argv, uint64_t next)> run) {
  size_t end = 2;
  while (ArgumentAt(arguments, end) != 0) ++end;
  auto* const argv = static_cast<uint64_t*>(alloca(end * sizeof(uint64_t)));
  for (size_t i = 0; i < end; ++i) argv[i] = ArgumentAt(arguments, i + 1);
  return run(SyscallArg(argv), ArgumentAt(arguments, end + 1));
}

bool HasHostsPath(char** environment) {
  return FindVariable(environment, "PATH") == FindVariable(environ, "PATH");
}

int64_t ExecInNamespace(uintptr_t exec, bool is_searched, const Arguments& arguments) {
  const auto* const file = reinterpret_cast<const char*>(arguments[0]);
  // With no telling which program a search will find, it is handed nothing.
  const bool is_unknown = is_searched && std::string_view(file).find('/') == std::string_view::npos;
  return Exec(CallPassedFunction, SYS_execve,
              {SyscallArg(is_unknown ? "" : file), arguments[1], arguments[2], exec, arguments[0]});
}

int64_t StartShellInNamespace(uintptr_t start, ShellCall call, char** environment,
                              const Arguments& arguments) {
  int64_t result = 0;
  const auto run = [&] { result = Call(start, arguments); };
  // The handover judges by the host's environment, and must give nothing to a shell without ours.
  const bool may_join = AsksForCurrentRun(environment) && IsPreloaded(environment);
  HandOverToShell(call, [&] {
    if (may_join) run();
  });
  if (!may_join) run();
  if (call == ShellCall::kReturnsAtItsEnd || result == 0) NoteShellReaped();
  return result;
}

int64_t ChangeUserInNamespace(uintptr_t change, bool sets_one, const Arguments& arguments) {
  return InterceptAccessCall(CallPassedFunction, sets_one ? SYS_setuid : SYS_setreuid,
                             {arguments[0], arguments[1], arguments[2], change, arguments[0]})
      .value_or(-1);
}

}  // namespace profrt::hooks
