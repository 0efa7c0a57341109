// Units whose entries the compiler split off, into a .dwo file or a .dwp package of many.
//
// libdw 0.188 reads no package, and opens whatever is at a .dwo's path by itself. So a unit's parts
// are put together here as a file of their own, which it can read.
#ifndef PROFRT_TOOLS_SYMBOLIZE_SPLIT_UNIT_H_
#define PROFRT_TOOLS_SYMBOLIZE_SPLIT_UNIT_H_

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/symbolize/elf_file.h"

namespace profrt::tools {

using DwarfHandle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;

// Null if `file`, which outlives the handle, has no DWARF that can be read.
DwarfHandle BeginDwarf(ElfFile& file);

// What the binary keeps of such a unit.
struct Skeleton {
  // Nothing if the unit whose first entry is `root` is whole.
  static std::optional<Skeleton> Of(const ElfFile& file, Dwarf_Die root);

  uint64_t id = 0;
  std::string name;       // Of the .dwo file.
  std::string directory;  // Where the compiler ran.
  Dwarf_Addr base_address = 0;
  std::string_view addresses;  // Its part of .debug_addr.
  std::string_view ranges;     // Its part of .debug_ranges, before DWARF 5.
};

class SplitUnit {
 public:
  // Null unless `file`, a .dwo or a .dwp, holds the unit of `skeleton`.
  static std::unique_ptr<SplitUnit> Open(std::shared_ptr<ElfFile> file, const Skeleton& skeleton);

  Dwarf_Die root() const { return root_; }
  const ElfFile& source() const { return *source_; }
  bool is_in_package() const { return !source_->DebugContent("cu_index").empty(); }

  // Mends what the first call of dwarf_ranges gave for `die`. The unit's base address is in the
  // skeleton, so libdw has taken it for 0.
  void Rebase(Dwarf_Die& die, Dwarf_Addr& base, Dwarf_Addr& begin, Dwarf_Addr& end) const;

 private:
  bool Load(std::vector<LooseSection> parts, const Skeleton& skeleton);
  bool StartsWithOffsets(Dwarf_Attribute& ranges) const;

  std::shared_ptr<ElfFile> source_;
  std::unique_ptr<ElfFile> parts_;
  DwarfHandle dwarf_ = {nullptr, dwarf_end};
  Dwarf_Die root_ = {};
  Dwarf_Half version_ = 0;
  uint8_t offset_size_ = 0;
  Dwarf_Addr base_address_ = 0;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_SPLIT_UNIT_H_
