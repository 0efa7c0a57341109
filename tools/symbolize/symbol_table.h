// Function names from ELF symbol tables.
#ifndef PROFRT_TOOLS_SYMBOLIZE_SYMBOL_TABLE_H_
#define PROFRT_TOOLS_SYMBOLIZE_SYMBOL_TABLE_H_

#include <cstdint>
#include <string_view>

#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/range_index.h"

namespace profrt::tools {

class SymbolTable {
 public:
  SymbolTable() = default;
  // Either may be null. They outlive the table.
  SymbolTable(const ElfFile* binary, const ElfFile* debug);

  // Empty unless a symbol covers `address`: the nearest one would be a wrong name.
  std::string_view Find(uint64_t address) const;

 private:
  struct Name {
    const char* text;
    uint64_t address;
    bool has_size;
  };

  const ElfFile* binary_ = nullptr;
  RangeIndex<Name> names_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_SYMBOL_TABLE_H_
