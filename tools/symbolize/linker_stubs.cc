#include "tools/symbolize/linker_stubs.h"

#include "absl/container/flat_hash_map.h"
#include "tools/symbolize/machine_code.h"

namespace profrt::tools {
namespace {

using Slots = absl::flat_hash_map<uint64_t, std::string_view>;

// Adds the function that the loader will put at each address that `table` relocates.
void AddSlots(const ElfFile& file, const Section& table, const SymbolTable& symbols, Slots& slots) {
  Elf_Scn* const imports = elf_getscn(file.elf(), table.header.sh_link);
  GElf_Shdr of_imports = {};
  gelf_getshdr(imports, &of_imports);
  Elf_Data* const data = elf_getdata(table.handle, nullptr);
  GElf_Rela entry;
  for (int i = 0; gelf_getrela(data, i, &entry) != nullptr; ++i) {
    const uint64_t type = GELF_R_TYPE(entry.r_info);
    // The two processors' numbers do not overlap.
    if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
      slots[entry.r_offset] = symbols.Find(entry.r_addend);
    GElf_Sym symbol;
    if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_AARCH64_JUMP_SLOT &&
         type != R_AARCH64_GLOB_DAT) ||
        gelf_getsym(elf_getdata(imports, nullptr), static_cast<int>(GELF_R_SYM(entry.r_info)),
                    &symbol) == nullptr) {
      continue;
    }
    const char* name = elf_strptr(file.elf(), of_imports.sh_link, symbol.st_name);
    if (name != nullptr) slots[entry.r_offset] = name;
  }
}

bool HoldsStubs(const Section& section) {
  return section.name.starts_with(".plt") || section.name == ".iplt";
}

}  // namespace

bool LinkerStubs::AreAt(const ElfFile& file, uint64_t address) {
  return std::ranges::any_of(file.sections(), [&](const Section& section) {
    return address - section.header.sh_addr < section.header.sh_size && HoldsStubs(section);
  });
}

LinkerStubs::LinkerStubs(const ElfFile& file, const SymbolTable& symbols) {
  Slots slots;
  for (const Section& section : file.sections()) {
    if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC) != 0) {
      AddSlots(file, section, symbols, slots);
    }
  }
  for (const Section& section : file.sections()) {
    if (!HoldsStubs(section)) continue;
    for (const Stub& stub : FindStubs(file, section)) {
      if (const auto slot = slots.find(stub.slot); slot != slots.end())
        targets_.Add(stub.begin, stub.end, slot->second);
    }
  }
  targets_.Finish();
}

std::string_view LinkerStubs::Find(uint64_t address) const {
  const std::string_view* target = targets_.Find(address);
  return target == nullptr ? "" : *target;
}

}  // namespace profrt::tools
