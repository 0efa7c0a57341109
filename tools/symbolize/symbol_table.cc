#include "tools/symbolize/symbol_table.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <vector>

namespace profrt::tools {
namespace {

struct Symbol {
  uint64_t address;
  uint64_t size;
  // How far it may reach if it has no size, as in assembly.
  uint64_t section_end;
  const char* name;
  bool is_local;
  bool has_type;

  // Such as the head of a loop in assembly.
  bool MayBeLabel() const { return size == 0 && is_local && !has_type; }
};

// Of aliases, the least is the one that people know: `malloc`, not `__GI___libc_malloc`, and
// `free`, not the old version `cfree@GLIBC_2.2.5`.
auto Obscurity(const Symbol& symbol) {
  const std::string_view name = symbol.name;
  return std::tuple(symbol.size == 0, !symbol.has_type, symbol.is_local,
                    name.find_first_not_of('_'), name.size(), name);
}

void AddSymbols(const ElfFile& file, const Section& table, std::vector<Symbol>& symbols) {
  Elf_Data* data = elf_getdata(table.handle, nullptr);
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx > file.sections().size()) continue;
    const GElf_Shdr& section = file.sections()[symbol.st_shndx - 1].header;
    const char* name = elf_strptr(file.elf(), table.header.sh_link, symbol.st_name);
    if ((section.sh_flags & SHF_EXECINSTR) == 0 || name == nullptr || *name == '\0') continue;
    // A partial table, such as .dynsym, does not show where the next function starts.
    const bool lists_all = table.header.sh_type == SHT_SYMTAB;
    if (symbol.st_size == 0 && (!lists_all || *name == '$')) continue;
    symbols.push_back({symbol.st_value, symbol.st_size, section.sh_addr + section.sh_size, name,
                       GELF_ST_BIND(symbol.st_info) == STB_LOCAL, type != STT_NOTYPE});
  }
}

// Leaves one symbol for each function, in order.
std::vector<Symbol> Functions(std::vector<Symbol> symbols, const ElfFile* binary) {
  std::ranges::sort(symbols, {}, &Symbol::address);
  std::vector<Symbol> functions;
  uint64_t covered_to = 0;
  for (auto aliases = symbols.begin(); aliases != symbols.end();) {
    const auto next = std::find_if(aliases, symbols.end(),
                                   [&](const Symbol& s) { return s.address != aliases->address; });
    const Symbol& best = *std::ranges::min_element(aliases, next, {}, Obscurity);
    aliases = next;
    if (best.size == 0 && best.address < covered_to) continue;
    // A function with no size goes on past its labels, unless one has unwind data of its own.
    const Symbol* last = functions.empty() ? nullptr : &functions.back();
    if (best.MayBeLabel() && last != nullptr && last->size == 0 && !last->MayBeLabel() &&
        best.address < last->section_end &&
        (binary == nullptr ||
         binary->UnwindRangeStart(best.address).value_or(0) <= last->address)) {
      continue;
    }
    covered_to = std::max(covered_to, best.address + best.size);
    functions.push_back(best);
  }
  return functions;
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile* binary, const ElfFile* debug) : binary_(binary) {
  std::vector<Symbol> symbols;
  for (const ElfFile* file : {binary, debug}) {
    if (file == nullptr) continue;
    for (const Section& section : file->sections()) {
      if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM) {
        AddSymbols(*file, section, symbols);
      }
    }
  }
  const std::vector<Symbol> functions = Functions(std::move(symbols), binary);
  for (size_t i = 0; i < functions.size(); ++i) {
    const Symbol& function = functions[i];
    const uint64_t next_start = i + 1 == functions.size() ? UINT64_MAX : functions[i + 1].address;
    const uint64_t end = function.size != 0 ? function.address + function.size
                                            : std::min(function.section_end, next_start);
    names_.Add(function.address, end, {function.name, function.address, function.size != 0});
  }
  names_.Finish();
}

std::string_view SymbolTable::Find(uint64_t address) const {
  const Name* name = names_.Find(address);
  if (name == nullptr) return {};
  // Functions whose symbols were stripped may follow one that has no size.
  if (!name->has_size && binary_ != nullptr &&
      binary_->UnwindRangeStart(address).value_or(0) > name->address) {
    return {};
  }
  return {name->text, std::strcspn(name->text, "@")};  // Without its version.
}

}  // namespace profrt::tools
