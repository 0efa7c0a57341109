#include "tools/symbolize/split_unit.h"

#include <dwarf.h>

#include <array>

namespace profrt::tools {
namespace {

// The sections that names need, of those that each unit has for itself. The first has the entries.
struct Part {
  std::string_view name;
  uint32_t column;  // Its id in a package's index.
};
constexpr std::array<Part, 4> kParts = {
    {{"info", 1}, {"abbrev", 3}, {"str_offsets", 6}, {"rnglists", 8}}};

LooseSection WholePart(const ElfFile& file, std::string_view name) {
  return {".debug_" + std::string(name), file.DebugContent(std::string(name) + ".dwo")};
}

// The parts of unit `id`, by the package's index (DWARF 5, section 7.3.5.3); none if it lacks it.
std::vector<LooseSection> PartsInPackage(const ElfFile& file, uint64_t id) {
  const std::string_view index = file.DebugContent("cu_index");
  const auto word = [&](uint64_t at) -> uint64_t {
    return ReadAt<uint32_t>(index, at).value_or(0);
  };
  constexpr uint64_t kHashes = 16;
  const uint64_t columns = word(4);
  const uint64_t units = word(8);
  const uint64_t slots = word(12);
  const uint64_t rows = kHashes + 8 * slots;
  const uint64_t table = rows + 4 * slots;  // The ids, then each unit's offsets, then its sizes.
  if (table + 4 * columns > index.size()) return {};
  uint64_t row = 0;
  for (uint64_t tries = 0; tries < slots; ++tries) {
    const uint64_t slot = (id + tries * (id >> 32 | 1)) & (slots - 1);
    if (word(rows + 4 * slot) == 0) break;
    if (ReadAt<uint64_t>(index, kHashes + 8 * slot) != id) continue;
    row = word(rows + 4 * slot);
    break;
  }
  std::vector<LooseSection> parts;
  for (uint64_t column = 0; row != 0 && column < columns; ++column) {
    const auto cell = [&](uint64_t line) { return word(table + 4 * (line * columns + column)); };
    for (const Part& part : kParts) {
      if (part.column != cell(0)) continue;
      LooseSection& section = parts.emplace_back(WholePart(file, part.name));
      section.content = Slice(section.content, cell(row), cell(units + row));
    }
  }
  return parts;
}

// The first of two attributes, which are DWARF 5's and GNU's earlier form of it.
Dwarf_Attribute* Either(Dwarf_Die& die, unsigned name, unsigned old_name, Dwarf_Attribute& out) {
  return dwarf_attr(&die, dwarf_hasattr(&die, name) != 0 ? name : old_name, &out);
}

// dwarf_formudata would look for the section that the offset is into.
uint64_t Offset(const Dwarf_Attribute* attribute) {
  uint32_t offset = 0;
  if (attribute != nullptr) std::memcpy(&offset, attribute->valp, sizeof offset);
  return offset;
}

}  // namespace

DwarfHandle BeginDwarf(ElfFile& file) {
  file.FinishUnpacking();
  return {dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr), dwarf_end};
}

std::optional<Skeleton> Skeleton::Of(const ElfFile& file, Dwarf_Die root) {
  Skeleton skeleton;
  uint8_t type = 0;
  dwarf_cu_info(root.cu, nullptr, &type, nullptr, nullptr, &skeleton.id, nullptr, nullptr);
  if (type != DW_UT_skeleton) return std::nullopt;
  const auto text = [](Dwarf_Attribute* attribute) {
    const char* found = dwarf_formstring(attribute);
    return found == nullptr ? "" : found;
  };
  Dwarf_Attribute attribute;
  skeleton.name = text(Either(root, DW_AT_dwo_name, DW_AT_GNU_dwo_name, attribute));
  skeleton.directory = text(dwarf_attr(&root, DW_AT_comp_dir, &attribute));
  dwarf_lowpc(&root, &skeleton.base_address);
  skeleton.addresses = Slice(file.DebugContent("addr"),
                             Offset(Either(root, DW_AT_addr_base, DW_AT_GNU_addr_base, attribute)));
  skeleton.ranges = Slice(file.DebugContent("ranges"),
                          Offset(dwarf_attr(&root, DW_AT_GNU_ranges_base, &attribute)));
  return skeleton;
}

std::unique_ptr<SplitUnit> SplitUnit::Open(std::shared_ptr<ElfFile> file,
                                           const Skeleton& skeleton) {
  file->FinishUnpacking();
  auto unit = std::make_unique<SplitUnit>();
  unit->source_ = std::move(file);
  unit->base_address_ = skeleton.base_address;
  const ElfFile& source = *unit->source_;
  if (unit->is_in_package()) {
    return unit->Load(PartsInPackage(source, skeleton.id), skeleton) ? std::move(unit) : nullptr;
  }
  std::vector<LooseSection> parts;
  for (const Part& part : kParts) parts.push_back(WholePart(source, part.name));
  // Each type unit may have a section of this name too.
  for (const Section& section : source.sections()) {
    if (!section.name.ends_with("debug_info.dwo")) continue;
    parts.front().content = ElfFile::Content(section);
    if (unit->Load(parts, skeleton)) return unit;
  }
  return nullptr;
}

bool SplitUnit::Load(std::vector<LooseSection> parts, const Skeleton& skeleton) {
  parts.insert(parts.end(), {WholePart(*source_, "str"),
                             {".debug_addr", skeleton.addresses},
                             {".debug_ranges", skeleton.ranges}});
  dwarf_.reset();
  parts_ = ElfFile::FromSections(parts);
  if (parts_) dwarf_ = BeginDwarf(*parts_);
  uint8_t type = 0;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf_.get(), unit, &unit, &version_, &type, &root_, nullptr) == 0;) {
    uint64_t id = 0;
    dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, &offset_size_);
    if (type == DW_UT_split_compile && id == skeleton.id) return true;
  }
  return false;
}

bool SplitUnit::StartsWithOffsets(Dwarf_Attribute& ranges) const {
  if (version_ < 5) return true;
  const std::string_view lists = parts_->DebugContent("rnglists");
  Dwarf_Word at = 0;
  dwarf_formudata(&ranges, &at);
  if (ranges.form == DW_FORM_rnglistx) {
    const uint64_t header_size = offset_size_ == 8 ? 20 : 12;
    at = header_size + ReadAt<uint32_t>(lists, header_size + at * offset_size_).value_or(0);
  }
  return ReadAt<uint8_t>(lists, at) == DW_RLE_offset_pair;
}

void SplitUnit::Rebase(Dwarf_Die& die, Dwarf_Addr& base, Dwarf_Addr& begin, Dwarf_Addr& end) const {
  Dwarf_Attribute ranges;
  if (base != 0 || dwarf_attr(&die, DW_AT_ranges, &ranges) == nullptr) return;
  base = base_address_;
  if (!StartsWithOffsets(ranges)) return;
  begin += base;
  end += base;
}

}  // namespace profrt::tools
