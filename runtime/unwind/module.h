// The loaded ELF files. Nothing is remembered about them, so a library that has gone cannot be
// mistaken for one loaded in its place.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_MODULE_H_
#define PROFRT_RUNTIME_UNWIND_MODULE_H_

#include <elf.h>
#include <link.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/base/gate.h"
#include "runtime/libc/modules.h"
#include "runtime/unwind/dwarf_reader.h"
#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/memory.h"

namespace profrt {

// Closed during dlclose, which unmaps a library before the loader forgets it.
extern constinit Gate library_gate;

class Module {
 public:
  enum class Role { kProgram, kVdso, kLoader, kLibrary };

  // Call before the rest. False if the loader is not one that we know. Not for a handler.
  static bool Prepare();

  // Reads none of the module's memory.
  static std::optional<Module> Containing(uintptr_t address);

  bool operator==(const Module&) const = default;
  AddressRange range() const { return range_; }
  // Whether it was loaded at start-up, so that it stays, at this address, in every forked child.
  bool IsPermanent() const { return libc::IsPermanent(*map_); }

  // Unless the module is permanent or is being executed, these need library_gate.
  Role role() const;
  const char* name() const { return map_->l_name; }
  const link_map& map() const { return *map_; }
  std::span<const Elf64_Phdr> Headers() const { return libc::HeadersOf(*map_); }
  // Tells files apart, whatever their address.
  uint64_t Identity() const;
  Bytes BuildId() const;
  UnwindTables Tables() const;
  // Those with no code come first. Empty past the last.
  std::optional<Bytes> ReadOnlySegment(size_t position) const;

  struct Segment {
    AddressRange range;  // Starts at a multiple of 4 KiB.
    uint64_t file_offset;
  };
  std::optional<Segment> CodeSegment(uintptr_t address) const;
  // Whether `pc` is in code that returns from a signal, and that no table describes.
  bool ReturnsFromSignal(uintptr_t pc) const;
  // Whether it is in one of the outermost frames of a libc with no tables. They never return.
  bool IsOutermost(uintptr_t pc) const;

 private:
  Module(const link_map* map, AddressRange range) : map_(map), range_(range) {}

  Bytes Contents(const Elf64_Phdr& header) const;
  const Elf64_Phdr* LoadedAt(uintptr_t address, uint32_t permission) const;

  const link_map* map_;
  AddressRange range_;
};

// Where the program lies, and a range that holds the libraries that were loaded with it.
std::array<AddressRange, 2> StartUpRanges();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_MODULE_H_
