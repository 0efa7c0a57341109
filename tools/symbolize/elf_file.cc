#include "tools/symbolize/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <link.h>
#include <lzma.h>
#include <sys/auxv.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "absl/strings/escaping.h"
#include "tools/base/status.h"

namespace profrt::tools {
namespace {

constexpr uint64_t kPageMask = 4095;

void InitLibelf() { [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT); }

bool NamesNeed(std::string_view section) {
  constexpr std::string_view kUnused[] = {".debug_loc", ".debug_mac", ".debug_frame", ".debug_pub",
                                          ".debug_aranges"};
  return std::ranges::none_of(kUnused, [&](std::string_view p) { return section.starts_with(p); });
}

constexpr uint32_t kZstd = 2;  // ELFCOMPRESS_ZSTD, from glibc 2.37.

// Gives `out`, or nothing if `packed` is damaged.
std::string_view Unpack(uint32_t method, std::string_view packed, std::span<char> out) {
  bool is_whole = false;
  if (method == kZstd) {
    is_whole = ZSTD_decompress(out.data(), out.size(), packed.data(), packed.size()) == out.size();
  } else if (method == ELFCOMPRESS_ZLIB) {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    is_whole = libdeflate_zlib_decompress(state.get(), packed.data(), packed.size(), out.data(),
                                          out.size(), nullptr) == LIBDEFLATE_SUCCESS;
  }
  return {out.data(), is_whole ? out.size() : 0};
}

// Makes libelf, and so libdw, see `content` in the section.
void SetContent(Section& section, std::string_view content) {
  for (Elf_Data* data :
       {elf_getdata(section.handle, nullptr), elf_rawdata(section.handle, nullptr)}) {
    if (data == nullptr) continue;
    data->d_buf = const_cast<char*>(content.data());
    data->d_size = content.size();
    if (data->d_type == ELF_T_CHDR) data->d_type = ELF_T_BYTE;
  }
  section.header.sh_size = content.size();
  section.header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
  gelf_update_shdr(section.handle, &section.header);
}

template <typename T>
void AppendBytes(std::span<T> items, std::string& out) {
  out.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

}  // namespace

ElfFile::~ElfFile() {
  unpacking_.clear();
  guard_.reset();
  elf_end(elf_);
}

std::string BuildIdText(const void* bytes, ssize_t size) {
  if (size <= 0) return "";
  return absl::BytesToHexString({static_cast<const char*>(bytes), static_cast<size_t>(size)});
}

absl::StatusOr<std::unique_ptr<ElfFile>> ElfFile::Open(const std::string& path) {
  InitLibelf();
  PROFRT_ASSIGN_OR_RETURN(input, InputFile::OpenRegular(path));
  auto file = std::make_unique<ElfFile>();
  file->path_ = path;
  file->file_ = std::move(input);
  bool is_elf = file->Load(elf_begin(file->file_->fd(), ELF_C_READ, nullptr));
  // A mapping loses its content if the file is cut, as `cp` over it does. Only DWARF that would
  // take much memory is worth that.
  constexpr uint64_t kLargestRead = 128 << 20;
  const Section* entries = file->FindSection(".debug_info");
  if (entries == nullptr) entries = file->FindSection(".debug_info.dwo");
  if (entries != nullptr && entries->header.sh_size > kLargestRead) {
    Elf* const mapped = elf_begin(file->file_->fd(), ELF_C_READ_MMAP_PRIVATE, nullptr);
    size_t size = 0;
    if (const char* start = elf_rawfile(mapped, &size))
      file->guard_.emplace(std::string_view(start, size));
    is_elf = file->Load(mapped);
  }
  if (!is_elf) return absl::InvalidArgumentError("not an ELF file");
  return file;
}

std::unique_ptr<ElfFile> ElfFile::FromImage(std::string image) {
  InitLibelf();
  auto file = std::make_unique<ElfFile>();
  file->image_ = std::move(image);
  if (!file->Load(elf_memory(file->image_.data(), file->image_.size()))) return nullptr;
  return file;
}

std::string ElfFile::Assemble(std::span<const LooseSection> sections,
                              std::span<const GElf_Phdr> segments) {
  Elf64_Ehdr start = {};
  std::string image(sizeof start, '\0');
  AppendBytes(segments, image);
  std::vector<Elf64_Shdr> headers(1);
  std::string names(1, '\0');
  const auto add = [&](Elf64_Shdr header, std::string_view content) {
    if (header.sh_type == SHT_NULL) header.sh_type = SHT_PROGBITS;
    header.sh_offset = image.size();
    header.sh_size = content.size();
    headers.push_back(header);
    image.append(content).append(-content.size() % alignof(Elf64_Shdr), '\0');
  };
  for (const LooseSection& section : sections) {
    add(section.header, section.content);
    headers.back().sh_name = names.size();
    names.append(section.name).push_back('\0');
  }
  add({}, names);
  headers.back().sh_type = SHT_STRTAB;

  std::memcpy(start.e_ident, ELFMAG, SELFMAG);
  start.e_ident[EI_CLASS] = ELFCLASS64;
  start.e_ident[EI_DATA] = ELFDATA2LSB;
  start.e_ident[EI_VERSION] = start.e_version = EV_CURRENT;
  start.e_phoff = start.e_ehsize = sizeof start;
  start.e_phentsize = sizeof(Elf64_Phdr);
  start.e_phnum = segments.size();
  start.e_shoff = image.size();
  start.e_shentsize = sizeof(Elf64_Shdr);
  start.e_shnum = headers.size();
  start.e_shstrndx = headers.size() - 1;
  std::memcpy(image.data(), &start, sizeof start);
  AppendBytes(std::span(headers), image);
  return image;
}

std::unique_ptr<ElfFile> ElfFile::FromSections(std::span<const LooseSection> sections) {
  std::vector<LooseSection> stand_ins(sections.begin(), sections.end());
  for (LooseSection& section : stand_ins) section.content = "-";
  std::unique_ptr<ElfFile> file = FromImage(Assemble(stand_ins));
  if (!file || file->sections_.size() <= sections.size()) return nullptr;
  for (size_t i = 0; i < sections.size(); ++i) SetContent(file->sections_[i], sections[i].content);
  return file;
}

std::unique_ptr<ElfFile> ElfFile::OwnVdso() {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return nullptr;
  // Its section headers come last.
  const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  return FromImage({reinterpret_cast<const char*>(header), size});
}

bool ElfFile::Load(Elf* elf) {
  elf_end(std::exchange(elf_, elf));
  sections_.clear();
  code_segments_.clear();
  if (elf_kind(elf_) != ELF_K_ELF) return false;
  const void* id = nullptr;
  const ssize_t id_size = dwelf_elf_gnu_build_id(elf_, &id);
  build_id_ = BuildIdText(id, id_size);
  size_t names = 0;
  elf_getshdrstrndx(elf_, &names);
  for (Section section = {}; (section.handle = elf_nextscn(elf_, section.handle)) != nullptr;) {
    if (gelf_getshdr(section.handle, &section.header) == nullptr) continue;
    const char* name = elf_strptr(elf_, names, section.header.sh_name);
    section.name = name == nullptr ? "" : name;
    sections_.push_back(section);
  }
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf_, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      code_segments_.push_back(segment);
    }
  }
  return true;
}

bool ElfFile::Changed() const {
  if (guard_ && guard_->has_faulted()) return true;
  struct stat now = {};
  if (!file_ || fstat(file_->fd(), &now) != 0) return false;
  const struct stat& then = file_->info();
  return now.st_size != then.st_size || now.st_mtim.tv_sec != then.st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != then.st_mtim.tv_nsec;
}

const Section* ElfFile::FindSection(std::string_view name) const {
  for (const Section& section : sections_) {
    if (section.name == name && section.header.sh_type != SHT_NOBITS) return &section;
  }
  return nullptr;
}

std::string_view ElfFile::Content(const Section& section) {
  const Elf_Data* data = elf_rawdata(section.handle, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string_view ElfFile::DebugContent(std::string_view name) const {
  for (const char* prefix : {".debug_", ".zdebug_"}) {
    if (const Section* section = FindSection(prefix + std::string(name))) return Content(*section);
  }
  return {};
}

bool ElfFile::HasDwarf() const {
  return FindSection(".debug_info") != nullptr || FindSection(".zdebug_info") != nullptr;
}

bool ElfFile::HasCode() const {
  return std::ranges::none_of(sections_, [](const Section& section) {
    return section.name == ".text" && section.header.sh_type == SHT_NOBITS;
  });
}

bool ElfFile::IsLoadedImage() const {
  const Section* code = FindSection(".text");
  return code != nullptr && code->header.sh_size == 0;
}

bool ElfFile::HasCodeSegment(uint64_t file_offset, uint64_t size) const {
  const auto pages = [](uint64_t start, uint64_t length) {
    return std::pair(start & ~kPageMask, (start + length - 1) & ~kPageMask);
  };
  return std::ranges::any_of(code_segments_, [&](const GElf_Phdr& segment) {
    return pages(segment.p_offset, segment.p_memsz) == pages(file_offset, size);
  });
}

std::optional<uint64_t> ElfFile::LinkedAddress(uint64_t file_offset, uint64_t offset) const {
  for (const GElf_Phdr& segment : code_segments_) {
    const uint64_t inside = file_offset + offset - segment.p_offset;
    if (inside < segment.p_filesz) return segment.p_vaddr + inside;
  }
  return std::nullopt;
}

std::optional<uint64_t> ElfFile::LinkedAddressInOnlyCode(uint64_t file_offset,
                                                         uint64_t offset) const {
  if (code_segments_.size() != 1) return std::nullopt;
  return (code_segments_[0].p_vaddr & ~kPageMask) + (file_offset & kPageMask) + offset;
}

// libdw gives the bounds of a row of rules but not of a function, so this reads the index that
// linkers make, in the one encoding that they use.
std::optional<uint64_t> ElfFile::UnwindRangeStart(uint64_t address) const {
  struct IndexHeader {
    uint8_t version, frame_encoding, count_encoding, table_encoding;
    int32_t frame;
    uint32_t count;
  };
  struct Entry {
    int32_t start, description;  // From the index's address.
  };
  struct Description {
    uint32_t length, common;
    int32_t start;  // From this field's address.
    uint32_t size;
  };
  const Section* index = FindSection(".eh_frame_hdr");
  const Section* frames = FindSection(".eh_frame");
  if (index == nullptr || frames == nullptr) return std::nullopt;
  const std::string_view bytes = Content(*index);
  const std::optional<IndexHeader> header = ReadAt<IndexHeader>(bytes, 0);
  if (!header || header->count_encoding != DW_EH_PE_udata4 ||
      header->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
      header->count > (bytes.size() - sizeof(IndexHeader)) / sizeof(Entry)) {
    return std::nullopt;
  }
  const std::span table(reinterpret_cast<const Entry*>(bytes.data() + sizeof(IndexHeader)),
                        header->count);
  const uint64_t base = index->header.sh_addr;
  const auto after = std::partition_point(
      table.begin(), table.end(), [&](const Entry& e) { return base + e.start <= address; });
  if (after == table.begin()) return std::nullopt;
  const uint64_t start = base + after[-1].start;
  const uint64_t at = base + after[-1].description;
  const auto description = ReadAt<Description>(Content(*frames), at - frames->header.sh_addr);
  // In another encoding the size is unknown, and the range is taken to reach the next.
  const bool has_size =
      description && at + offsetof(Description, start) + description->start == start;
  if (has_size && address - start >= description->size) return std::nullopt;
  return start;
}

std::unique_ptr<ElfFile> ElfFile::MiniDebugInfo() const {
  const Section* section = FindSection(".gnu_debugdata");
  if (section == nullptr) return nullptr;
  const std::string_view packed = Content(*section);
  constexpr size_t kMaxSize = size_t{1} << 30;
  for (size_t size = 16 * packed.size() + 1; size <= kMaxSize; size *= 4) {
    std::string image(size, '\0');
    uint64_t memory_limit = kMaxSize;
    size_t read = 0;
    size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(
        &memory_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()), &read,
        packed.size(), reinterpret_cast<uint8_t*>(image.data()), &written, image.size());
    image.resize(written);
    if (result == LZMA_OK) return FromImage(std::move(image));
    if (result != LZMA_BUF_ERROR) break;
  }
  return nullptr;
}

void ElfFile::StartUnpacking() {
  if (std::exchange(has_started_unpacking_, true)) return;
  for (Section& section : sections_) {
    if (section.name.starts_with(".zdebug_")) elf_compress_gnu(section.handle, 0, 0);
    if (!section.name.starts_with(".debug_") || section.header.sh_type == SHT_NOBITS) continue;
    if (!NamesNeed(section.name)) {
      section.header.sh_type = SHT_NOBITS;
      gelf_update_shdr(section.handle, &section.header);
      continue;
    }
    GElf_Chdr packing;
    if ((section.header.sh_flags & SHF_COMPRESSED) == 0 ||
        gelf_getchdr(section.handle, &packing) == nullptr || packing.ch_size == 0) {
      continue;
    }
    const std::string_view packed =
        Slice(Content(section), gelf_fsize(elf_, ELF_T_CHDR, 1, EV_CURRENT));
    const size_t max_ratio = packing.ch_type == kZstd ? 32768 : 1032;
    const size_t size = packing.ch_size <= packed.size() * max_ratio ? packing.ch_size : 0;
    char* out = unpacked_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
    constexpr size_t kWorthAThread = 1 << 20;
    unpacking_.push_back(
        {&section, std::async(size >= kWorthAThread ? std::launch::async : std::launch::deferred,
                              Unpack, packing.ch_type, packed, std::span(out, size))});
  }
}

void ElfFile::FinishUnpacking() {
  StartUnpacking();
  // The large sections come first, and have threads of their own.
  for (; !unpacking_.empty(); unpacking_.pop_back()) {
    const std::string_view content = unpacking_.back().content.get();
    lost_a_section_ |= content.empty();
    SetContent(*unpacking_.back().section, content);
  }
}

}  // namespace profrt::tools
