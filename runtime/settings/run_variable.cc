#include "runtime/settings/run_variable.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/base/kept_text.h"
#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"
#include "runtime/format/header.h"
#include "runtime/settings/config.h"
#include "runtime/store/kept_descriptor.h"
#include "runtime/store/profile_file.h"

namespace profrt {
namespace {

// The value of PROFRT_RUN is the tree's token, its filters, a hash of the asked path and the path
// in use, between colons. This follows the hash in a run that is quiet.
constexpr std::string_view kQuietMark = "q";

constexpr std::string_view kOutVariable = "PROFRT_OUT";

constinit std::string_view asked_variable;
constinit uint64_t asked_hash = 0;
constinit size_t asked_size = 0;
constinit std::atomic<const char*> current_entry = nullptr;

void NoteAskedPath(std::string_view path) {
  asked_hash = HashText(0, path);
  asked_size = path.size();
}

std::optional<InheritedRun> ParseRun(std::string_view text) {
  std::string_view token = ConsumeUntil(text, ':');
  std::string_view filters = ConsumeUntil(text, ':');
  std::string_view hash = ConsumeUntil(text, ':');
  const std::optional<uint64_t> tree = ConsumeNumber(token, 16);
  if (!tree || ConsumeNumber(hash, 16) != asked_hash) return std::nullopt;
  return InheritedRun{*tree, ConsumeNumber(filters, 16).value_or(0), text, hash == kQuietMark};
}

std::optional<InheritedRun> RunIn(char** environment) {
  return ParseRun(FindVariable(environment, kRunVariable).value_or(""));
}

}  // namespace

// Not setenv, which allocates, and which shells replace with one that works only after main starts.
void PutVariable(const char* entry) {
  const std::string_view prefix(entry, std::string_view(entry).find('=') + 1);
  size_t count = 0;
  size_t place = SIZE_MAX;
  for (; environ != nullptr && environ[count] != nullptr; ++count) {
    if (place == SIZE_MAX && BoundedText(environ[count], prefix.size()) == prefix) place = count;
  }
  // Servers take the end of the last entry for the end of the room for their title, and clear up to
  // there. So ours is never the last.
  if (count < (place == SIZE_MAX ? 1 : 2)) return;
  char** entries = environ;
  if (place == SIZE_MAX) {
    entries = static_cast<char**>(MapPages((count + 2) * sizeof(char*), MAP_PRIVATE));
    if (entries == nullptr) return;
    std::copy_n(environ, count, entries);
    place = count++;
  }
  if (place == count - 1) {
    entries[place] = entries[place - 1];
    --place;
  }
  entries[place] = const_cast<char*>(entry);
  environ = entries;
}

std::optional<InheritedRun> FindInheritedRun(char** environment, std::string_view variable,
                                             std::string_view asked_path) {
  asked_variable = variable;
  NoteAskedPath(asked_path);
  return RunIn(environment);
}

uint64_t LauncherMark() { return asked_hash | 1; }

std::optional<InheritedRun> RecoverRun(std::string_view asked_path) {
  PROFRT_LARGE static constinit RunEntry entry{absl::kConstInit};
  const std::optional<int> fd = kept_descriptor::Find();
  format::Header header = {};
  if (!fd || Syscall(SYS_pread64, *fd, &header, sizeof header, 0) != sizeof header ||
      header.version != format::kVersion || header.launcher_mark != LauncherMark()) {
    return std::nullopt;
  }
  FormatRun({header.run_token & kTreeMask, header.inherited_filters, asked_path}, entry);
  PutVariable(entry.c_str());
  return RunIn(environ);
}

void PinAskedPath(std::string_view variable, std::string_view asked_path) {
  PROFRT_LARGE static constinit RunEntry entry{absl::kConstInit};
  Path absolute;
  // An entry that is already right stays, for servers that reuse its memory for their title.
  if (asked_path.starts_with('/') || MakeAbsolute(asked_path, absolute) != 0) return;
  PutVariable(entry.Assign(variable).Append("=").Append(absolute.view()).c_str());
  NoteAskedPath(FindVariable(environ, variable).value_or(""));
}

void AnnounceRun(const InheritedRun& run) {
  // It would be that of an earlier file.
  kept_descriptor::Close();
  RememberRun(run);
  PutVariable(current_entry);
}

void RememberRun(const InheritedRun& run) {
  // Another thread may be copying the one in use into a new program.
  PROFRT_LARGE static constinit RunEntry long_first{absl::kConstInit};
  PROFRT_LARGE static constinit RunEntry second{absl::kConstInit};
  static constinit KeptText<long_first> first;
  RunEntry entry;
  FormatRun(run, entry);
  if (current_entry == first.c_str()) {
    current_entry = second.Assign(entry.view()).c_str();
  } else {
    first.Assign(entry.view());
    current_entry = first.c_str();
  }
}

std::optional<InheritedRun> CurrentRun() {
  const char* const entry = current_entry;
  if (entry == nullptr) return std::nullopt;
  std::string_view text = entry;
  ConsumeUntil(text, '=');
  const std::optional<InheritedRun> run = ParseRun(text);
  return run && !run->path.empty() ? run : std::nullopt;
}

bool AsksForCurrentRun(char** environment) {
  std::string_view asked = FindVariable(environment, kOutVariable).value_or("");
  if (asked.empty() && !asked_variable.empty()) {
    // CPUPROFILE has gained an ending, which the next program takes off again.
    asked = FindVariable(environment, asked_variable).value_or("");
    asked = {asked.data(), std::min(asked.size(), asked_size)};
  }
  const std::optional<InheritedRun> current = CurrentRun();
  const std::optional<InheritedRun> run = RunIn(environment);
  return current && run && run->tree == current->tree && run->path == Trim(current->path) &&
         HashText(0, asked) == asked_hash;
}

void FormatRun(const InheritedRun& run, RunEntry& entry) {
  entry.Assign(kRunVariable).Append("=").AppendNumber(run.tree, 16).Append(":");
  entry.AppendNumber(run.filters, 16).Append(":").AppendNumber(asked_hash, 16);
  entry.Append(run.is_quiet ? kQuietMark : "").Append(":").Append(run.path);
}

void QuietenRun() {
  PROFRT_LARGE static constinit RunEntry entry{absl::kConstInit};
  static constinit std::atomic<bool> is_done = false;
  std::optional<InheritedRun> run = CurrentRun();
  if (!run || is_done.exchange(true)) return;
  run->is_quiet = true;
  FormatRun(*run, entry);
  PutVariable(entry.c_str());
}

}  // namespace profrt
