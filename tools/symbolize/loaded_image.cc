#include "tools/symbolize/loaded_image.h"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>

namespace profrt::tools {
namespace {

// Reads one library by its addresses as linked. Section headers are not loaded, so the tables are
// found as the loader finds them.
class Loaded {
 public:
  Loaded(const InputFile& memory, uint64_t start) : memory_(memory), bias_(start) {
    const auto header = Item<Elf64_Ehdr>(0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return;
    for (size_t i = 0; i < header.e_phnum; ++i) {
      segments_.push_back(Item<Elf64_Phdr>(header.e_phoff + i * sizeof(Elf64_Phdr)));
    }
    bias_ -= Segment(PT_LOAD).p_vaddr;
    const Elf64_Phdr dynamic = Segment(PT_DYNAMIC);
    const std::string entries = Bytes(dynamic.p_vaddr, dynamic.p_memsz);
    for (size_t at = 0; const auto entry = ReadAt<Elf64_Dyn>(entries, at); at += sizeof *entry) {
      dynamic_.emplace(entry->d_tag, entry->d_un.d_val);
    }
  }

  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  Elf64_Phdr Segment(uint32_t type) const {
    const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found == segments_.end() ? Elf64_Phdr{} : *found;
  }

  std::string Bytes(uint64_t address, uint64_t size) const {
    constexpr uint64_t kMaxSize = 256 << 20;
    std::string bytes(std::min(size, kMaxSize), '\0');
    bytes.resize(std::max<ssize_t>(
        pread(memory_.fd(), bytes.data(), bytes.size(), static_cast<off_t>(bias_ + address)), 0));
    return bytes;
  }

  std::string Strings() { return Bytes(Address(DT_STRTAB), dynamic_[DT_STRSZ]); }
  std::string Symbols() { return Bytes(Address(DT_SYMTAB), SymbolCount() * sizeof(Elf64_Sym)); }

 private:
  template <typename T>
  T Item(uint64_t address) const {
    return ReadAt<T>(Bytes(address, sizeof(T)), 0).value_or(T{});
  }

  // glibc has added the load address to these, unless they are read-only.
  uint64_t Address(int64_t tag) { return dynamic_[tag] - (dynamic_[tag] >= bias_ ? bias_ : 0); }

  // Only the hash tables tell. In GNU's, the last symbol ends the chain of the last bucket.
  uint64_t SymbolCount() {
    if (dynamic_.contains(DT_HASH)) return Item<uint32_t>(Address(DT_HASH) + 4);
    struct Header {
      uint32_t buckets, first_symbol, filter_words, shift;
    };
    const auto header = Item<Header>(Address(DT_GNU_HASH));
    const uint64_t at = Address(DT_GNU_HASH) + sizeof header + uint64_t{8} * header.filter_words;
    const std::string buckets = Bytes(at, uint64_t{4} * header.buckets);
    uint64_t last = header.first_symbol;
    for (size_t i = 0; const auto first = ReadAt<uint32_t>(buckets, i); i += 4) {
      last = std::max<uint64_t>(last, *first);
    }
    constexpr uint64_t kMaxChainSize = 4096;
    const std::string chain =
        Bytes(at + buckets.size() + 4 * (last - header.first_symbol), kMaxChainSize);
    for (size_t i = 0; (ReadAt<uint32_t>(chain, i).value_or(1) & 1) == 0; i += 4) ++last;
    return last + 1;
  }

  const InputFile& memory_;
  uint64_t bias_;
  std::vector<Elf64_Phdr> segments_;
  std::map<int64_t, uint64_t> dynamic_;
};

// Points the symbols of functions at `section`, as the numbers that they have mean nothing now.
std::string InSection(std::string symbols, uint16_t section) {
  for (size_t at = 0; auto symbol = ReadAt<Elf64_Sym>(symbols, at); at += sizeof *symbol) {
    if (symbol->st_shndx != SHN_UNDEF) symbol->st_shndx = section;
    std::memcpy(&symbols[at], &*symbol, sizeof *symbol);
  }
  return symbols;
}

}  // namespace

std::unique_ptr<ElfFile> ReadLoadedImage(const LiveProcess& process, const MappedFile& code) {
  uint64_t start = 0;
  for (const MappedFile& part : process.files) {
    if (part.inode != code.inode || part.start > code.start) continue;
    // Some linkers have the file's first page mapped once for each segment.
    if (part.offset == 0 && start == 0) start = part.start;
  }
  const auto memory = InputFile::Open(process.Path("mem"));
  if (start == 0 || !memory.ok()) return nullptr;
  Loaded loaded(**memory, start);
  if (loaded.segments().empty()) return nullptr;

  std::deque<std::string> contents;
  std::vector<LooseSection> sections;
  const auto add = [&](const char* name, uint32_t type, std::string content) -> GElf_Shdr& {
    GElf_Shdr& header =
        sections.emplace_back(LooseSection{name, contents.emplace_back(std::move(content))}).header;
    header.sh_type = type;
    return header;
  };
  add(".text", SHT_PROGBITS, "").sh_flags = SHF_EXECINSTR;
  add(".dynstr", SHT_STRTAB, loaded.Strings());
  add(".dynsym", SHT_DYNSYM, InSection(loaded.Symbols(), 1)).sh_link = 2;
  for (const Elf64_Phdr& segment : loaded.segments()) {
    const auto content = [&] { return loaded.Bytes(segment.p_vaddr, segment.p_filesz); };
    if (segment.p_type == PT_NOTE) add(".note", SHT_NOTE, content()).sh_addralign = segment.p_align;
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    add(".eh_frame_hdr", SHT_PROGBITS, content()).sh_addr = segment.p_vaddr;
    add(".eh_frame", SHT_PROGBITS, "");  // Each range then reaches to the next.
  }
  return ElfFile::FromImage(ElfFile::Assemble(sections, loaded.segments()));
}

}  // namespace profrt::tools
