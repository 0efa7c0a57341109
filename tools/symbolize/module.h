// A program or library, with the best debug information that can be found for it.
#ifndef PROFRT_TOOLS_SYMBOLIZE_MODULE_H_
#define PROFRT_TOOLS_SYMBOLIZE_MODULE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/symbolize/binary.h"
#include "tools/symbolize/cancellation.h"
#include "tools/symbolize/debug_files.h"
#include "tools/symbolize/debug_info.h"
#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/frame.h"
#include "tools/symbolize/linker_stubs.h"
#include "tools/symbolize/symbol_table.h"

namespace profrt::tools {

class Module {
 public:
  Module(const std::shared_ptr<const Search>& search, BinaryId id);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // The functions at `offset` into a mapping that starts at `file_offset`: innermost first, and at
  // least one. Sets `unnamed` if it could only give `module+0xSTART`.
  std::vector<Frame> Find(uint64_t file_offset, uint64_t offset, bool& unnamed);

  // Whether that place is in one of the functions of cancellation.h.
  bool IsCancellationHelper(uint64_t file_offset, uint64_t offset) const;
  // The function that the call ending with that byte leads to, if it is direct and has a name.
  std::string CalleeAt(uint64_t file_offset, uint64_t offset);

  // Why functions have no name, and what would give them one.
  std::string Hint() const;
  // Lines on where names came from, or did not: as things are now, and after the calls of Find so
  // far.
  std::vector<std::string> Notices() const;
  // Whether a later search could find nothing better, and whether this one found anything.
  bool complete() const { return debug_info_ != nullptr; }
  bool found() const { return binary_.file || debug_; }
  bool Changed() const;

 private:
  std::string_view StubTarget(uint64_t address);
  std::string StubName(uint64_t address);
  bool IsCancellationHelper(uint64_t address) const;

  BinaryId id_;
  Binary binary_;
  DebugFiles debug_files_;
  std::unique_ptr<ElfFile> debug_;
  std::unique_ptr<ElfFile> shared_;
  SymbolTable symbols_;
  std::optional<LinkerStubs> stubs_;
  absl::flat_hash_set<uint64_t> cancellation_helpers_;
  std::unique_ptr<DebugInfo> debug_info_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_MODULE_H_
