#include "tools/symbolize/machine_code.h"

#include <algorithm>
#include <string_view>

namespace profrt::tools {
namespace {

constexpr uint64_t kArm64Size = 4;

bool IsArm64(const ElfFile& file) {
  GElf_Ehdr header = {};
  gelf_getehdr(file.elf(), &header);
  return header.e_machine == EM_AARCH64;
}

int64_t SignedField(uint32_t code, int lowest, int width) {
  return static_cast<int32_t>(code << (32 - lowest - width)) >> (32 - width);
}

// 0 where there is no code.
template <typename T>
T CodeAt(const ElfFile& file, uint64_t address) {
  for (const Section& section : file.sections()) {
    const GElf_Shdr& header = section.header;
    if ((header.sh_flags & SHF_EXECINSTR) != 0 && address - header.sh_addr < header.sh_size)
      return ReadAt<T>(ElfFile::Content(section), address - header.sh_addr).value_or(0);
  }
  return 0;
}

// Each linker lays its stubs out differently, but all have one `jmp *SLOT(%rip)`.
std::vector<Stub> FindX86Stubs(const Section& section) {
  constexpr std::string_view kJump = "\xff\x25";
  constexpr uint64_t kStubSize = 16;
  const uint64_t start = section.header.sh_addr;
  const std::string_view code = ElfFile::Content(section);
  // Those that are never bound late may be half the size, and then overlap here.
  const uint64_t alignment = section.name == ".plt.got" ? kStubSize / 2 : kStubSize;
  std::vector<Stub> stubs;
  for (size_t at = 0; (at = code.find(kJump, at)) != std::string_view::npos; ++at) {
    const int32_t distance = ReadAt<int32_t>(code, at + kJump.size()).value_or(0);
    const uint64_t stub = at - at % alignment;
    stubs.push_back({start + stub, start + std::min(stub + kStubSize, code.size()),
                     start + at + kJump.size() + sizeof distance + distance});
  }
  return stubs;
}

// Perhaps after a landing pad: `adrp x16, PAGE; ldr x17, [x16, #OFFSET]`, and soon `br x17`.
std::vector<Stub> FindArm64Stubs(const Section& section) {
  constexpr uint32_t kLandingPad = 0xd503245f;
  constexpr uint32_t kJump = 0xd61f0220;
  constexpr uint64_t kPage = 4096;
  const uint64_t start = section.header.sh_addr;
  const std::string_view code = ElfFile::Content(section);
  const auto word = [&](uint64_t at) { return ReadAt<uint32_t>(code, at).value_or(0); };
  std::vector<Stub> stubs;
  for (uint64_t at = 0; at < code.size(); at += kArm64Size) {
    const uint32_t page = word(at);
    const uint32_t load = word(at + kArm64Size);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) continue;
    const uint64_t begin = start + at - (word(at - kArm64Size) == kLandingPad ? kArm64Size : 0);
    const uint64_t slot = ((start + at) & -kPage) +
                          (SignedField(page, 5, 19) * 4 + (page >> 29 & 3)) * kPage +
                          (load >> 10 & 0xfff) * sizeof(uint64_t);
    while (at + kArm64Size < code.size() && word(at) != kJump) at += kArm64Size;
    stubs.push_back({begin, start + at + kArm64Size, slot});
  }
  return stubs;
}

}  // namespace

std::vector<Stub> FindStubs(const ElfFile& file, const Section& section) {
  return IsArm64(file) ? FindArm64Stubs(section) : FindX86Stubs(section);
}

std::optional<uint64_t> DirectTargetBefore(const ElfFile& file, uint64_t end) {
  const auto last = CodeAt<uint32_t>(file, end - sizeof(uint32_t));
  if (IsArm64(file)) {
    if (end % kArm64Size != 0 || (last & 0x7c000000) != 0x14000000) return std::nullopt;
    return end + (SignedField(last, 0, 26) - 1) * kArm64Size;
  }
  const auto opcode = CodeAt<uint8_t>(file, end - sizeof last - 1);
  if (opcode != 0xe8 && opcode != 0xe9) return std::nullopt;
  return end + static_cast<int32_t>(last);
}

bool IsSystemCallBefore(const ElfFile& file, uint64_t end) {
  if (IsArm64(file))
    return end % kArm64Size == 0 && CodeAt<uint32_t>(file, end - kArm64Size) == 0xd4000001;
  return CodeAt<uint16_t>(file, end - sizeof(uint16_t)) == 0x050f;
}

}  // namespace profrt::tools
