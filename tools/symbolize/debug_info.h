// Source lines and inlined functions from DWARF.
#ifndef PROFRT_TOOLS_SYMBOLIZE_DEBUG_INFO_H_
#define PROFRT_TOOLS_SYMBOLIZE_DEBUG_INFO_H_

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/frame.h"
#include "tools/symbolize/range_index.h"

namespace profrt::tools {

class DebugInfo {
 public:
  // Finds the file of entries that dwz has moved out, given its recorded path and its build id.
  using FindShared =
      std::function<std::unique_ptr<ElfFile>(const std::string& path, const std::string& build_id)>;

  // `file` outlives this.
  DebugInfo(ElfFile& file, const FindShared& find_shared);
  ~DebugInfo();

  // Innermost first. A frame's symbol is empty where only the line is known.
  std::vector<Frame> Find(uint64_t address);

 private:
  class Unit;
  using Handle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;

  static Handle Begin(ElfFile& file);
  Unit& UnitOf(Dwarf_Die entry);

  std::unique_ptr<ElfFile> shared_file_;
  Handle shared_ = {nullptr, dwarf_end};
  Handle dwarf_;
  std::map<const Dwarf_CU*, std::unique_ptr<Unit>> units_;
  RangeIndex<Unit*> unit_ranges_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_DEBUG_INFO_H_
