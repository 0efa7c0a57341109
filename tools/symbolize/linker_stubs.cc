#include "tools/symbolize/linker_stubs.h"

#include "absl/container/flat_hash_map.h"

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
    if (type == R_X86_64_IRELATIVE) slots[entry.r_offset] = symbols.Find(entry.r_addend);
    GElf_Sym symbol;
    if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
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

// Each linker lays its stubs out differently, but all have one `jmp *SLOT(%rip)`.
LinkerStubs::LinkerStubs(const ElfFile& file, const SymbolTable& symbols) {
  constexpr std::string_view kJump = "\xff\x25";
  constexpr uint64_t kStubSize = 16;
  Slots slots;
  for (const Section& section : file.sections()) {
    if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC) != 0) {
      AddSlots(file, section, symbols, slots);
    }
  }
  for (const Section& section : file.sections()) {
    if (!HoldsStubs(section)) continue;
    const uint64_t start = section.header.sh_addr;
    const std::string_view code = ElfFile::Content(section);
    // Those that are never bound late may be half the size, and then overlap here.
    const uint64_t alignment = section.name == ".plt.got" ? kStubSize / 2 : kStubSize;
    for (size_t at = 0; (at = code.find(kJump, at)) != std::string_view::npos; ++at) {
      const int32_t distance = ReadAt<int32_t>(code, at + kJump.size()).value_or(0);
      const auto slot = slots.find(start + at + kJump.size() + sizeof distance + distance);
      if (slot == slots.end()) continue;
      const uint64_t stub = at - at % alignment;
      targets_.Add(start + stub, start + std::min(stub + kStubSize, code.size()), slot->second);
    }
  }
  targets_.Finish();
}

std::string_view LinkerStubs::Find(uint64_t address) const {
  const std::string_view* target = targets_.Find(address);
  return target == nullptr ? "" : *target;
}

}  // namespace profrt::tools
