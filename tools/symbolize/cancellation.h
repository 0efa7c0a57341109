// From glibc 2.41 on, every call that can be cancelled is made by the same few hidden functions.
// All time in read, write and poll would then have one leaf, with no name unless libc's debug
// symbols are installed. So those functions are taken out of the stacks.
#ifndef PROFRT_TOOLS_SYMBOLIZE_CANCELLATION_H_
#define PROFRT_TOOLS_SYMBOLIZE_CANCELLATION_H_

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "tools/profile/profile.h"
#include "tools/symbolize/elf_file.h"

namespace profrt::tools {

// What one is called where it stays in a stack and has no name.
inline constexpr char kCancellationHelper[] = "__syscall_cancel";

// Where each of them starts. Empty for any file but such a libc.
absl::flat_hash_set<uint64_t> FindCancellationHelpers(const ElfFile& file);

// The location that is to stand for them under a caller's, or kNone if the caller is to be the
// leaf.
using Replacement = absl::FunctionRef<uint32_t(uint32_t outermost, uint32_t caller)>;

void FoldCancellationHelpers(Profile& profile, const absl::flat_hash_set<uint32_t>& locations,
                             Replacement replacement);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_CANCELLATION_H_
