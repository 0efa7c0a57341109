#include "tools/symbolize/cancellation.h"

#include <vector>

#include "tools/symbolize/linker_stubs.h"
#include "tools/symbolize/machine_code.h"

namespace profrt::tools {
namespace {

// There are four: one sets errno, one tests for cancellation, one makes the call, and one acts.
constexpr size_t kMaxHelpers = 8;
constexpr uint64_t kMaxSize = 1024;

struct Exports {
  absl::flat_hash_set<uint64_t> addresses;
  uint64_t read = 0;
};

Exports ExportsOf(const ElfFile& file) {
  Exports exports;
  const Section* const table = file.FindSection(".dynsym");
  Elf_Data* const data = table != nullptr ? elf_getdata(table->handle, nullptr) : nullptr;
  GElf_Sym symbol;
  for (int i = 0; data != nullptr && gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    if (symbol.st_shndx == SHN_UNDEF) continue;
    exports.addresses.insert(symbol.st_value);
    const char* const name = elf_strptr(file.elf(), table->header.sh_link, symbol.st_name);
    if (name != nullptr && std::string_view(name) == "__read") exports.read = symbol.st_value;
  }
  return exports;
}

}  // namespace

// They are the hidden functions that `read` leads to, unless it makes its system call itself.
absl::flat_hash_set<uint64_t> FindCancellationHelpers(const ElfFile& file) {
  const Exports exports = ExportsOf(file);
  absl::flat_hash_set<uint64_t> helpers;
  for (std::vector<uint64_t> unread = {exports.read}; !unread.empty();) {
    const uint64_t start = unread.back();
    unread.pop_back();
    for (uint64_t end = start + 1;
         end < start + kMaxSize && file.UnwindRangeStart(end - 1) == start; ++end) {
      if (start == exports.read && IsSystemCallBefore(file, end)) return {};
      const std::optional<uint64_t> target = DirectTargetBefore(file, end);
      if (target && file.UnwindRangeStart(*target) == target &&
          !LinkerStubs::AreAt(file, *target) && !exports.addresses.contains(*target) &&
          helpers.insert(*target).second) {
        unread.push_back(*target);
      }
    }
    if (helpers.size() > kMaxHelpers) return {};
  }
  return helpers;
}

void FoldCancellationHelpers(Profile& profile, const absl::flat_hash_set<uint32_t>& locations,
                             Replacement replacement) {
  if (locations.empty()) return;
  for (Sample& sample : profile.samples) {
    const std::span<const uint32_t> stack = profile.Stack(sample);
    uint32_t count = 0;
    while (count < stack.size() && locations.contains(stack[count])) ++count;
    if (count == 0 || count == stack.size()) continue;
    const uint32_t leaf = replacement(stack[count - 1], stack[count]);
    if (leaf == kNone) {
      sample.first_frame += count;
      sample.depth -= count;
      continue;
    }
    // Other samples may share its frames.
    std::vector<uint32_t> folded(stack.begin() + count - 1, stack.end());
    folded.front() = leaf;
    sample.first_frame = profile.frames.size();
    sample.depth = folded.size();
    profile.frames.insert(profile.frames.end(), folded.begin(), folded.end());
  }
}

}  // namespace profrt::tools
