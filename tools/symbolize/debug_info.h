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
#include "tools/symbolize/split_unit.h"

namespace profrt::tools {

class DebugInfo {
 public:
  // Gives null if it finds none.
  using FindSplit = std::function<std::unique_ptr<SplitUnit>(const Skeleton&)>;

  // `shared` has the entries that dwz moved out of `file`, and is null only if there are none. Both
  // outlive this.
  DebugInfo(ElfFile& file, ElfFile* shared, FindSplit find_split);
  ~DebugInfo();

  // Calls `visit` on each unit of `file` whose entries are in a .dwo or .dwp file.
  static void ForEachSkeleton(ElfFile& file, const std::function<void(const Skeleton&)>& visit);

  // Innermost first. A frame's symbol is empty where only the line is known.
  std::vector<Frame> Find(uint64_t address);

 private:
  class Unit;

  Unit& UnitOf(Dwarf_Die entry);

  ElfFile& file_;
  FindSplit find_split_;
  DwarfHandle shared_ = {nullptr, dwarf_end};
  DwarfHandle dwarf_;
  std::map<const Dwarf_CU*, std::unique_ptr<Unit>> units_;
  RangeIndex<Unit*> unit_ranges_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_DEBUG_INFO_H_
