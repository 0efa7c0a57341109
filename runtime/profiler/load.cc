#include "runtime/profiler/load.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/profiler/clocks.h"
#include "runtime/profiler/process_life.h"
#include "runtime/profiler/session.h"
#include "runtime/signals/host_signals.h"

namespace profrt {
namespace {

// Set by the first process: the tree's token, a colon, and a hash of the path that it holds for.
constexpr std::string_view kRunVariable = "PROFRT_RUN";

// The tree's token, if an ancestor has already dealt with this path.
std::optional<uint64_t> InheritedTree(std::string_view path) {
  std::string_view text = FindVariable(environ, kRunVariable).value_or("");
  std::string_view token = ConsumeUntil(text, ':');
  return ConsumeNumber(text, 16) == HashText(0, path) ? ConsumeNumber(token, 16) : std::nullopt;
}

// Not setenv, which allocates, and which shells replace with one that works only after main starts.
void Export(std::string_view path_variable, std::string_view path) {
  static constinit FixedText<4200> path_entry{absl::kConstInit};
  static constinit FixedText<63> run_entry{absl::kConstInit};
  path_entry.Append(path_variable).Append("=").Append(path);
  run_entry.Append(kRunVariable).Append("=").AppendNumber(TreeToken(), 16).Append(":");
  run_entry.AppendNumber(HashText(0, path), 16);

  size_t count = 0;
  while (environ[count] != nullptr) ++count;
  auto** const entries = static_cast<char**>(MapPages((count + 2) * sizeof(char*), MAP_PRIVATE));
  if (entries == nullptr) return;
  char** next = entries;
  for (char* entry : std::span(environ, count)) {
    std::string_view value = entry;
    const std::string_view name = ConsumeUntil(value, '=');
    // An entry that is already right stays, for servers that reuse its memory for their title.
    if (name == path_variable && value != path) entry = const_cast<char*>(path_entry.c_str());
    if (name != kRunVariable) *next++ = entry;
  }
  *next = const_cast<char*>(run_entry.c_str());
  environ = entries;
}

void StartFirst(std::string_view path_variable, std::string_view path) {
  if (!config.ReportProblem()) {
    const StartResult result =
        StartProfiling(path, {.filter = {}, .counts_from_process_start = true});
    if (result.error != 0 && result.error != EALREADY) {
      Complain({"cannot write ", path_variable, "=", path, ": ", result.cause, ". Not profiling."});
    }
  }
  // Even after a failure, so that descendants do not repeat the message.
  Path absolute;
  Export(path_variable, MakeAbsolute(path, absolute) == 0 ? absolute.view() : path);
}

}  // namespace

void Load(char** argv, std::string_view path_variable) {
  // A setuid program must not write where its caller says.
  char** const environment = getauxval(AT_SECURE) == 0 ? environ : nullptr;
  config.Read(environment);
  const std::string_view path =
      path_variable.empty() ? "" : FindVariable(environment, path_variable).value_or("");
  const std::optional<uint64_t> tree = path.empty() ? std::nullopt : InheritedTree(path);
  OpenResult inherited = {{}, ENOENT, {}};
  if (tree) inherited = OpenInheritedFile(Path({path}).c_str(), *tree);

  EnsureCurrent();
  process.title = argv != nullptr && argv[0] != nullptr ? argv[0] : "";
  // With no hooks to warn us, only the reserved signal is safe from the host.
  signals::Prefer(process.is_hooked ? config.signo : signals::kReserved,
                  {TakeSignal, [] {
                     EnsureCurrent();
                     FollowSessionInAllThreads();
                   }});
  // Registered before main starts, this runs after every destructor.
  on_exit([](int, void*) { NoteExit(); }, nullptr);

  if (inherited.error == 0 && config.ReportProblem()) {
    inherited.store.Unmap();
  } else if (inherited.error == 0) {
    JoinInheritedFile(inherited.store, path);
  } else if (!path.empty() && !tree) {
    StartFirst(path_variable, path);
  }
}

}  // namespace profrt
