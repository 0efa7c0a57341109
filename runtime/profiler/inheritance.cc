#include "runtime/profiler/inheritance.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/base/syscall.h"
#include "runtime/profiler/config.h"

namespace profrt {
namespace {

// Its value is the tree's token, its filters, a hash of the asked path and the path in use, between
// colons.
constexpr std::string_view kRunVariable = "PROFRT_RUN";

using Entry = FixedText<4200>;

constinit uint64_t asked_hash = 0;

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

std::optional<InheritedRun> FindInheritedRun(char** environment, std::string_view asked_path) {
  asked_hash = HashText(0, asked_path);
  std::string_view text = FindVariable(environment, kRunVariable).value_or("");
  std::string_view token = ConsumeUntil(text, ':');
  std::string_view filters = ConsumeUntil(text, ':');
  std::string_view hash = ConsumeUntil(text, ':');
  const std::optional<uint64_t> tree = ConsumeNumber(token, 16);
  if (!tree || ConsumeNumber(hash, 16) != asked_hash) return std::nullopt;
  return InheritedRun{*tree, ConsumeNumber(filters, 16).value_or(0), text};
}

void PinAskedPath(std::string_view variable, std::string_view asked_path) {
  static constinit Entry entry{absl::kConstInit};
  Path absolute;
  // An entry that is already right stays, for servers that reuse its memory for their title.
  if (asked_path.starts_with('/') || MakeAbsolute(asked_path, absolute) != 0) return;
  PutVariable(entry.Assign(variable).Append("=").Append(absolute.view()).c_str());
  asked_hash = HashText(0, FindVariable(environ, variable).value_or(""));
}

void AnnounceRun(const InheritedRun& run) {
  // Another thread may be copying the one in use into a new program.
  static constinit std::array<Entry, 2> entries = {Entry(absl::kConstInit),
                                                   Entry(absl::kConstInit)};
  static constinit size_t announcements = 0;
  Entry& entry = entries[announcements++ % entries.size()];
  entry.Assign(kRunVariable).Append("=").AppendNumber(run.tree, 16).Append(":");
  entry.AppendNumber(run.filters, 16).Append(":");
  PutVariable(entry.AppendNumber(asked_hash, 16).Append(":").Append(run.path).c_str());
}

}  // namespace profrt
