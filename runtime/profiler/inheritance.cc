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

// Not setenv, which allocates, and which shells replace with one that works only after main starts.
void Put(std::string_view name, const Entry& entry) {
  if (environ == nullptr) return;
  char* const text = const_cast<char*>(entry.c_str());
  size_t count = 0;
  for (; environ[count] != nullptr; ++count) {
    std::string_view present = BoundedText(environ[count], name.size() + 1);
    if (ConsumeUntil(present, '=') != name) continue;
    environ[count] = text;
    return;
  }
  auto** const entries = static_cast<char**>(MapPages((count + 2) * sizeof(char*), MAP_PRIVATE));
  if (entries == nullptr) return;
  *std::copy_n(environ, count, entries) = text;
  environ = entries;
}

}  // namespace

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
  Put(variable, entry.Assign(variable).Append("=").Append(absolute.view()));
  asked_hash = HashText(0, absolute.view());
}

void AnnounceRun(const InheritedRun& run) {
  // Another thread may be copying the one in use into a new program.
  static constinit std::array<Entry, 2> entries = {Entry(absl::kConstInit),
                                                   Entry(absl::kConstInit)};
  static constinit size_t announcements = 0;
  Entry& entry = entries[announcements++ % entries.size()];
  entry.Assign(kRunVariable).Append("=").AppendNumber(run.tree, 16).Append(":");
  entry.AppendNumber(run.filters, 16).Append(":");
  Put(kRunVariable, entry.AppendNumber(asked_hash, 16).Append(":").Append(run.path));
}

}  // namespace profrt
