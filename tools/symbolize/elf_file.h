// One ELF file, through libelf.
#ifndef PROFRT_TOOLS_SYMBOLIZE_ELF_FILE_H_
#define PROFRT_TOOLS_SYMBOLIZE_ELF_FILE_H_

#include <gelf.h>

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/profile/input_file.h"

namespace profrt::tools {

struct Section {
  Elf_Scn* handle;
  GElf_Shdr header;
  std::string_view name;
};

class ElfFile {
 public:
  static absl::StatusOr<std::unique_ptr<ElfFile>> Open(const std::string& path);
  // Null if `image` is not ELF.
  static std::unique_ptr<ElfFile> FromImage(std::string image);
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
  int64_t modified_ns() const { return file_ ? file_->modified_ns() : 0; }
  // Whether the file was written to since it was opened, so that its mapping is unsafe.
  bool Changed() const;

  const std::vector<Section>& sections() const { return sections_; }
  // Null unless it is there with its content.
  const Section* FindSection(std::string_view name) const;
  static std::string_view Content(const Section& section);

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

 private:
  bool Load(Elf* elf);

  std::string path_;
  std::unique_ptr<InputFile> file_;
  std::string image_;
  std::vector<std::unique_ptr<char[]>> unpacked_;
  std::vector<std::future<void>> unpacking_;
  Elf* elf_ = nullptr;
  std::string build_id_;
  std::vector<Section> sections_;
  std::vector<GElf_Phdr> code_segments_;
};

std::string BuildIdText(const void* bytes, ssize_t size);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_ELF_FILE_H_
