#include "runtime/sample/code_locations.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/base/files.h"
#include "runtime/base/kept_text.h"
#include "runtime/base/placement.h"
#include "runtime/format/thresholds.h"
#include "runtime/sample/program_path.h"

namespace profrt {
namespace {

PROFRT_LARGE constinit Path long_first_directory{absl::kConstInit};
constinit KeptText<long_first_directory> first_directory;
constinit AddressRange own_code;

// Calls `use(module, segment)` if the address is code in a file.
template <typename Use>
uint32_t WithCodeAt(uintptr_t address, const Use& use) {
  const std::optional<Module> module = Module::Containing(address);
  const std::optional<Module::Segment> segment =
      module ? module->CodeSegment(address) : std::nullopt;
  return module && segment ? use(*module, *segment) : 0;
}

}  // namespace

uint64_t PrepareCodeLocations() {
  const std::optional<Module> library = Module::Containing(reinterpret_cast<uintptr_t>(&own_code));
  if (library) own_code = library->range();
  Path path;
  first_directory.Assign(MakeAbsolute("", path) == 0 ? path.view() : "");
  PrepareProgramPath(path);
  const std::optional<Module> program = Module::Containing(getauxval(AT_ENTRY));
  return program ? program->Identity() : 0;
}

// The loader keeps a name as it was given, which may be relative to a directory since left.
std::string_view PathOf(const Module& module, Path& buffer) {
  if (module.role() == Module::Role::kProgram) return ProgramPath(buffer);
  if (module.role() == Module::Role::kVdso) return "[vdso]";
  const std::string_view name = module.name();
  if (name.starts_with('/')) return name;
  const bool is_here = !module.IsPermanent() && MakeAbsolute(name, buffer) == 0 &&
                       Syscall(SYS_faccessat, AT_FDCWD, buffer.c_str(), F_OK) == 0;
  return is_here ? buffer.view() : buffer.Assign(first_directory.view()).Append(name).view();
}

[[gnu::hot]] bool IsOwnCode(uintptr_t address) { return own_code.Contains(address); }

// Apart from its callers, so that a new address seldom needs a page of stack for the path.
[[gnu::noinline]] uint32_t InternSegment(const Generation& generation, const Module& module,
                                         const Module::Segment& segment) {
  Path buffer;
  return generation.InternMapping({PathOf(module, buffer), module.BuildId(), segment.file_offset,
                                   segment.range.end - segment.range.begin});
}

// The thresholds are those of "When the file fills" in docs/format.md.
[[gnu::hot]] uint32_t InternCode(const Generation& generation, const Sites::Code& code,
                                 uint32_t mapping_id, uint32_t max_percent) {
  constexpr std::array<uint32_t, 3> kPercentByUse = {format::room_for::kLeafAddress,
                                                     format::room_for::kCallerAddress,
                                                     format::room_for::kAnything};
  const uint32_t percent = std::min(kPercentByUse[static_cast<size_t>(code.use)], max_percent);
  if (code.module == nullptr) return generation.InternLocation(0, code.address, percent);
  const uint64_t offset = code.address - code.segment.range.begin + code.segment.file_offset;
  return mapping_id != 0 ? generation.InternLocation(mapping_id, offset, percent) : 0;
}

uint32_t InternFunctionAt(const Generation& generation, uintptr_t address) {
  return WithCodeAt(address, [&](const Module& module, const Module::Segment& segment) {
    return InternCode(generation, {&module, segment, address, Sites::Use::kFunction},
                      InternSegment(generation, module, segment));
  });
}

void AddProgramMapping(const Generation& generation) {
  WithCodeAt(getauxval(AT_ENTRY), [&](const Module& program, const Module::Segment& segment) {
    return InternSegment(generation, program, segment);
  });
}

}  // namespace profrt
