// A program or library, with the best debug information that can be found for it.
#ifndef PROFRT_TOOLS_SYMBOLIZE_MODULE_H_
#define PROFRT_TOOLS_SYMBOLIZE_MODULE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tools/symbolize/debug_files.h"
#include "tools/symbolize/debug_info.h"
#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/frame.h"
#include "tools/symbolize/symbol_table.h"

namespace profrt::tools {

class Module {
 public:
  // Uses only files that match `build_id`. With none to match, it uses a binary only if that is
  // older than `run_start_ns`.
  Module(const SearchPaths& paths, const std::string& path, const std::string& build_id,
         int64_t run_start_ns);

  // The functions at `offset` into a mapping that starts at `file_offset`: innermost first, and at
  // least one. Sets `unnamed` if it could only give `module+0xSTART`.
  std::vector<Frame> Find(uint64_t file_offset, uint64_t offset, bool& unnamed);

  // Why functions have no name, and what would give them one.
  const std::string& hint() const { return hint_; }
  // Whether a later search could find nothing better.
  bool complete() const { return debug_info_ != nullptr; }
  bool Changed() const;

 private:
  absl::StatusOr<std::unique_ptr<ElfFile>> OpenBinary(const SearchPaths& paths,
                                                      int64_t run_start_ns) const;
  std::unique_ptr<ElfFile> FindDebugFile(const SearchPaths& paths) const;
  void OpenDebugInfo(const SearchPaths& paths, ElfFile& dwarf);
  bool InLinkerStubs(uint64_t address) const;

  std::string path_;
  std::string build_id_;
  std::string name_;
  std::string hint_;
  std::unique_ptr<ElfFile> binary_;
  std::unique_ptr<ElfFile> debug_;
  SymbolTable symbols_;
  std::unique_ptr<DebugInfo> debug_info_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_MODULE_H_
