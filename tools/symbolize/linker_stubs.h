// Names for the stubs through which a binary calls other binaries: its PLT.
#ifndef PROFRT_TOOLS_SYMBOLIZE_LINKER_STUBS_H_
#define PROFRT_TOOLS_SYMBOLIZE_LINKER_STUBS_H_

#include <cstdint>
#include <string_view>

#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/range_index.h"
#include "tools/symbolize/symbol_table.h"

namespace profrt::tools {

class LinkerStubs {
 public:
  // Whether `address` is in a section of stubs.
  static bool AreAt(const ElfFile& file, uint64_t address);

  // Both outlive this.
  LinkerStubs(const ElfFile& file, const SymbolTable& symbols);

  // The symbol that the stub at `address` jumps to. Empty if that is not known, as for the code
  // that all stubs share.
  std::string_view Find(uint64_t address) const;

 private:
  RangeIndex<std::string_view> targets_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_LINKER_STUBS_H_
