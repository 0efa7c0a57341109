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

namespace profrt {
namespace {

PROFRT_LARGE constinit Path long_program_path{absl::kConstInit};
constinit KeptText<long_program_path> program_path;
PROFRT_LARGE constinit Path long_first_directory{absl::kConstInit};
constinit KeptText<long_first_directory> first_directory;
constinit AddressRange own_code;

Mapping MappingOf(const Module& module, const Module::Segment& segment, Path& buffer) {
  return {PathOf(module, buffer), module.BuildId(), segment.file_offset,
          segment.range.end - segment.range.begin};
}

// Calls `use(module, segment)` if the address is code in a file.
template <typename Use>
uint32_t WithCodeAt(uintptr_t address, const Use& use) {
  const std::optional<Module> module = Module::Containing(address);
  const std::optional<Module::Segment> segment =
      module ? module->CodeSegment(address) : std::nullopt;
  return module && segment ? use(*module, *segment) : 0;
}

}  // namespace

std::string_view PrepareCodeLocations() {
  const std::optional<Module> library = Module::Containing(reinterpret_cast<uintptr_t>(&own_code));
  if (library) own_code = library->range();
  Path path;
  first_directory.Assign(MakeAbsolute("", path) == 0 ? path.view() : "");
  path.AssignBy([](char* buffer, size_t size) -> size_t {
    // Where the loader was run as a command, the kernel takes it for the program.
    if (getauxval(AT_BASE) == 0) return 0;
    return std::max<int64_t>(Syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer, size), 0);
  });
  const auto* const executed = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (!path.empty() || MakeAbsolute(executed, path) == 0) program_path.Assign(path.view());
  return program_path.view();
}

// The loader keeps a name as it was given, which may be relative to a directory since left.
std::string_view PathOf(const Module& module, Path& buffer) {
  if (module.role() == Module::Role::kProgram) return program_path.view();
  if (module.role() == Module::Role::kVdso) return "[vdso]";
  const std::string_view name = module.name();
  if (name.starts_with('/')) return name;
  const bool is_here = !module.IsPermanent() && MakeAbsolute(name, buffer) == 0 &&
                       Syscall(SYS_faccessat, AT_FDCWD, buffer.c_str(), F_OK) == 0;
  return is_here ? buffer.view() : buffer.Assign(first_directory.view()).Append(name).view();
}

bool IsOwnCode(uintptr_t address) { return own_code.Contains(address); }

// The thresholds are those of "When the file fills" in docs/format.md.
uint32_t InternCode(const Generation& generation, const Sites::Code& code, uint32_t max_percent) {
  constexpr std::array<uint32_t, 3> kPercentByUse = {format::room_for::kLeafAddress,
                                                     format::room_for::kCallerAddress,
                                                     format::room_for::kAnything};
  const uint32_t percent = std::min(kPercentByUse[static_cast<size_t>(code.use)], max_percent);
  if (code.module == nullptr) return generation.InternLocation(nullptr, code.address, percent);
  Path buffer;
  const Mapping mapping = MappingOf(*code.module, code.segment, buffer);
  return generation.InternLocation(&mapping, code.address - code.segment.range.begin, percent);
}

uint32_t InternFunctionAt(const Generation& generation, uintptr_t address) {
  return WithCodeAt(address, [&](const Module& module, const Module::Segment& segment) {
    return InternCode(generation, {&module, segment, address, Sites::Use::kFunction});
  });
}

void AddProgramMapping(const Generation& generation) {
  WithCodeAt(getauxval(AT_ENTRY), [&](const Module& program, const Module::Segment& segment) {
    Path buffer;
    return generation.InternMapping(MappingOf(program, segment, buffer));
  });
}

}  // namespace profrt
