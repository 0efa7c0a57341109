#include "runtime/settings/preloading.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/base/files.h"
#include "runtime/base/syscall.h"
#include "runtime/libc/modules.h"
#include "runtime/settings/config.h"

namespace profrt {
namespace {

bool IsOurName(std::string_view name) {
  if (name.starts_with(kLibraryStem)) return true;
  // The file may have been given another.
  const link_map* const own = libc::MapContaining(reinterpret_cast<const void*>(&IsOurName));
  return own != nullptr && !name.empty() && name == FileName(own->l_name);
}

// The entry of `list` that names this library, or empty.
std::string_view EntryIn(std::string_view list) {
  while (!list.empty()) {
    const std::string_view entry(list.data(), std::min(list.find_first_of(": \t"), list.size()));
    if (IsOurName(FileName(entry))) return entry;
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
  }
  return {};
}

std::string_view EntryInVariable(char** environment) {
  return EntryIn(FindVariable(environment, "LD_PRELOAD").value_or(""));
}

}  // namespace

bool IsInPreloadVariable(char** environment) { return !EntryInVariable(environment).empty(); }

bool IsPreloaded(char** environment) {
  constexpr char kList[] = "/etc/ld.so.preload";
  // Reading it takes more stack than asking for it.
  return IsInPreloadVariable(environment) ||
         (Syscall(SYS_faccessat, AT_FDCWD, kList, R_OK) == 0 &&
          FindLine(kList, [](std::string_view line) { return !EntryIn(line).empty(); }));
}

std::optional<UnreadableFile> UnreadablePreload(char** environment) {
  const std::string_view entry = EntryInVariable(environment);
  const FixedText<511> path = {entry};
  // The loader searches for a bare name, and expands one with $LIB in it.
  if (entry == FileName(entry) || entry.find('$') != std::string_view::npos || path.was_cut()) {
    return std::nullopt;
  }
  const int error = ErrorOf(Syscall(SYS_faccessat, AT_FDCWD, path.c_str(), R_OK));
  if (error != EACCES && error != ENOENT) return std::nullopt;
  return UnreadableFile{entry, error};
}

}  // namespace profrt
