// The little that names need of a file's instructions. It reads those of x86-64 and of arm64,
// whichever the tool runs on.
#ifndef PROFRT_TOOLS_SYMBOLIZE_MACHINE_CODE_H_
#define PROFRT_TOOLS_SYMBOLIZE_MACHINE_CODE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "tools/symbolize/elf_file.h"

namespace profrt::tools {

// The code of a PLT from `begin` to `end` jumps to the address that `slot` holds.
struct Stub {
  uint64_t begin;
  uint64_t end;
  uint64_t slot;
};
// On x86-64 some may be other bytes that look like one.
std::vector<Stub> FindStubs(const ElfFile& file, const Section& section);

// Where the instruction that ends at `end` leads, if it looks like a direct call or jump.
std::optional<uint64_t> DirectTargetBefore(const ElfFile& file, uint64_t end);

// Whether the instruction that ends at `end` looks like a system call.
bool IsSystemCallBefore(const ElfFile& file, uint64_t end);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_MACHINE_CODE_H_
