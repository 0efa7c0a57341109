// A program or library, with the best debug information that can be found for it.
#ifndef PROFRT_TOOLS_SYMBOLIZE_MODULE_H_
#define PROFRT_TOOLS_SYMBOLIZE_MODULE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/symbolize/binary.h"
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
  std::string StubName(uint64_t address);

  BinaryId id_;
  Binary binary_;
  DebugFiles debug_files_;
  std::unique_ptr<ElfFile> debug_;
  std::unique_ptr<ElfFile> shared_;
  SymbolTable symbols_;
  std::optional<LinkerStubs> stubs_;
  std::unique_ptr<DebugInfo> debug_info_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_MODULE_H_
