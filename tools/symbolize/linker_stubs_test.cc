#include "tools/symbolize/linker_stubs.h"

#include <array>

#include "gtest/gtest.h"

namespace profrt::tools {
namespace {

constexpr uint64_t kPlt = 0x1000;
constexpr uint64_t kFirstSlot = 0x21018;

template <typename T>
std::string_view BytesOf(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

// A library that imports `first` and `second`, and marks the start of its code with `$x`.
std::unique_ptr<ElfFile> Library(uint16_t machine, uint32_t relocation, std::string_view plt) {
  constexpr char kNames[] = "\0first\0second\0$x";
  const std::vector<Elf64_Sym> symbols = {
      {}, {1, 0, 0, 0, 0, 0}, {7, 0, 0, 0, 0, 0}, {14, STT_NOTYPE, 0, 1, kPlt, 0}};
  const std::vector<Elf64_Rela> slots = {{kFirstSlot, ELF64_R_INFO(1, relocation), 0},
                                         {kFirstSlot + 8, ELF64_R_INFO(2, relocation), 0}};
  const auto header = [](uint32_t type, uint64_t flags, uint32_t link) {
    return GElf_Shdr{0, type, flags, kPlt, 0, 0, link, 0, 0, 0};
  };
  const std::array<LooseSection, 4> sections = {
      {{".plt", plt, header(SHT_PROGBITS, SHF_EXECINSTR, 0)},
       {".strtab", {kNames, sizeof kNames}, header(SHT_STRTAB, 0, 0)},
       {".symtab", BytesOf(symbols), header(SHT_SYMTAB, 0, 2)},
       {".rela.plt", BytesOf(slots), header(SHT_RELA, SHF_ALLOC, 3)}}};
  std::string image = ElfFile::Assemble(sections);
  std::memcpy(&image[offsetof(Elf64_Ehdr, e_machine)], &machine, sizeof machine);
  return ElfFile::FromImage(std::move(image));
}

TEST(LinkerStubs, AreNamedInAnArm64File) {
  const std::vector<uint32_t> code = {
      // stp x16, x30; adrp x16; ldr x17, [x16, #16]; add x16; br x17; nop
      0xa9bf7bf0, 0x90000110, 0xf9400a11, 0x91004210, 0xd61f0220, 0xd503201f,
      // adrp x16; ldr x17, [x16, #24]; add x16; br x17
      0x90000110, 0xf9400e11, 0x91006210, 0xd61f0220,
      // bti c; adrp x16; ldr x17, [x16, #32]; add x16; autia1716; br x17
      0xd503245f, 0x90000110, 0xf9401211, 0x91008210, 0xd503219f, 0xd61f0220};
  const std::unique_ptr<ElfFile> file = Library(EM_AARCH64, R_AARCH64_JUMP_SLOT, BytesOf(code));
  const SymbolTable symbols(file.get(), nullptr);
  const LinkerStubs stubs(*file, symbols);
  for (size_t i = 0; i < code.size(); ++i)
    EXPECT_EQ(stubs.Find(kPlt + 4 * i), i < 6 ? "" : i < 10 ? "first" : "second") << i;
  EXPECT_EQ(symbols.Find(kPlt), "");
}

TEST(LinkerStubs, AreNamedInAnX86File) {
  // jmp *SLOT(%rip), and padding.
  const std::vector<uint64_t> code = {0x25ff | (kFirstSlot - kPlt - 6) << 16, 0,
                                      0x25ff | (kFirstSlot + 8 - kPlt - 22) << 16, 0};
  const std::unique_ptr<ElfFile> file = Library(EM_X86_64, R_X86_64_JUMP_SLOT, BytesOf(code));
  const SymbolTable symbols(file.get(), nullptr);
  const LinkerStubs stubs(*file, symbols);
  EXPECT_EQ(stubs.Find(kPlt + 15), "first");
  EXPECT_EQ(stubs.Find(kPlt + 16), "second");
}

}  // namespace
}  // namespace profrt::tools
