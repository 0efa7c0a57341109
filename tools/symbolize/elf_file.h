// One ELF file, through libelf.
#ifndef PROFRT_TOOLS_SYMBOLIZE_ELF_FILE_H_
#define PROFRT_TOOLS_SYMBOLIZE_ELF_FILE_H_

#include <gelf.h>

#include <cstdint>
#include <cstring>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/base/input_file.h"
#include "tools/base/mapping_guard.h"

namespace profrt::tools {

struct Section {
  Elf_Scn* handle;
  GElf_Shdr header;
  std::string_view name;
};

// A section that lies in memory of its own.
struct LooseSection {
  std::string name;
  std::string_view content;
  GElf_Shdr header = {};  // But for its name, offset and size. By default it is plain data.
};

class ElfFile {
 public:
  static absl::StatusOr<std::unique_ptr<ElfFile>> Open(const std::string& path);
  // Null if `image` is not ELF.
  static std::unique_ptr<ElfFile> FromImage(std::string image);
  // The image of a file of `sections`, numbered from 1, and `segments`.
  static std::string Assemble(std::span<const LooseSection> sections,
                              std::span<const GElf_Phdr> segments = {});
  // Such a file, of plain data that is not copied and must outlive it.
  static std::unique_ptr<ElfFile> FromSections(std::span<const LooseSection> sections);
  // This kernel's vDSO, or null.
  static std::unique_ptr<ElfFile> OwnVdso();

  ElfFile() = default;
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  Elf* elf() const { return elf_; }
  const std::string& path() const { return path_; }
  // In lower-case hex; empty if there is none.
  const std::string& build_id() const { return build_id_; }
  // Null if it was made in memory.
  const InputFile* file() const { return file_.get(); }
  // Empty unless it was.
  std::string_view image() const { return image_; }
  // Whether the file was written to since it was opened, so that what was read may be mixed.
  bool Changed() const;

  const std::vector<Section>& sections() const { return sections_; }
  // Null unless it is there with its content.
  const Section* FindSection(std::string_view name) const;
  static std::string_view Content(const Section& section);
  // The content of `.debug_NAME`, or nothing. Only after FinishUnpacking.
  std::string_view DebugContent(std::string_view name) const;
  bool HasDwarf() const;
  // False for a debug file, which has lost its code and the file offsets of its segments.
  bool HasCode() const;
  // Whether it has only what could be read from a process's memory.
  bool IsLoadedImage() const;

  // Whether a segment of code takes the same pages of the file as these bytes.
  bool HasCodeSegment(uint64_t file_offset, uint64_t size) const;
  // The address, as linked, of the byte `offset` into a mapping that starts at `file_offset`.
  std::optional<uint64_t> LinkedAddress(uint64_t file_offset, uint64_t offset) const;
  // The same for a debug file, whose segments have lost their file offsets.
  std::optional<uint64_t> LinkedAddressInOnlyCode(uint64_t file_offset, uint64_t offset) const;

  // The start of the unwind range that holds `address`.
  std::optional<uint64_t> UnwindRangeStart(uint64_t address) const;

  // The ELF file packed in .gnu_debugdata, or null.
  std::unique_ptr<ElfFile> MiniDebugInfo() const;

  // Unpacks, in the background, the DWARF sections that names need, and empties the rest. libdw
  // would unpack them all, one by one, at a third of the speed.
  void StartUnpacking();
  // Starts it if need be. Call this before libdw sees the file.
  void FinishUnpacking();
  // Whether a section that names need was damaged, or packed in a way that is not known.
  bool lost_a_section() const { return lost_a_section_; }

 private:
  struct Unpacking {
    Section* section;
    std::future<std::string_view> content;
  };

  bool Load(Elf* elf);

  std::string path_;
  std::unique_ptr<InputFile> file_;
  std::string image_;
  std::vector<std::unique_ptr<char[]>> unpacked_;
  std::vector<Unpacking> unpacking_;
  bool has_started_unpacking_ = false;
  bool lost_a_section_ = false;
  Elf* elf_ = nullptr;
  std::optional<MappingGuard> guard_;  // If the file is mapped.
  std::string build_id_;
  std::vector<Section> sections_;
  std::vector<GElf_Phdr> code_segments_;
};

std::string BuildIdText(const void* bytes, ssize_t size);

template <typename T>
std::optional<T> ReadAt(std::string_view bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

// As much of the `size` bytes from `offset` as `bytes` has.
inline std::string_view Slice(std::string_view bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  return offset > bytes.size() ? std::string_view() : bytes.substr(offset, size);
}

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_ELF_FILE_H_
