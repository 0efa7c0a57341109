#include "runtime/unwind/module.h"

#include <sys/auxv.h>

#include <algorithm>
#include <cstring>

#include "runtime/arch/frame_rule.h"
#include "runtime/arch/machine_code.h"
#include "runtime/base/hash.h"
#include "runtime/unwind/own_index.h"

namespace profrt {

constinit Gate library_gate;

namespace {

struct StartUp {
  const link_map* program;
  const link_map* vdso;
  const link_map* loader;
  const link_map* first;  // What lies in the first range: the loader, if musl's was the command.
  std::array<AddressRange, 2> ranges;
};
constinit StartUp start_up = {};

}  // namespace

bool Module::Prepare() {
  // First, as only then can the vDSO be found with musl.
  const bool are_modules_known = libc::PrepareModules();
  start_up.loader = libc::LoaderMap();
  start_up.program = libc::ProgramMap();
  start_up.vdso = libc::MapContaining(reinterpret_cast<const void*>(getauxval(AT_SYSINFO_EHDR)));
  AddressRange libraries = {UINTPTR_MAX, 0};
  for (const link_map* map = start_up.loader; map != start_up.program && map != nullptr;
       map = map->l_prev) {
    const std::optional<Module> library = Containing(reinterpret_cast<uintptr_t>(map->l_ld));
    if (!library || map == start_up.vdso) continue;
    libraries = {std::min(libraries.begin, library->range_.begin),
                 std::max(libraries.end, library->range_.end)};
  }
  const std::optional<Module> program = Containing(getauxval(AT_ENTRY));
  start_up.first = program ? program->map_ : nullptr;
  start_up.ranges = {program ? program->range_ : AddressRange{}, libraries};
  return are_modules_known;
}

[[gnu::hot]] std::array<AddressRange, 2> StartUpRanges() { return start_up.ranges; }

[[gnu::hot]] std::optional<Module> Module::Containing(uintptr_t address) {
  // Asking the loader would cost a fresh child two page faults.
  if (start_up.ranges[0].Contains(address)) return Module(start_up.first, start_up.ranges[0]);
  const std::optional<libc::LoadedFile> file = libc::FileContaining(address);
  return file ? std::optional(Module(file->map, file->range)) : std::nullopt;
}

Module::Role Module::role() const {
  if (map_ == start_up.program) return Role::kProgram;
  if (map_ == start_up.vdso) return Role::kVdso;
  return map_ == start_up.loader ? Role::kLoader : Role::kLibrary;
}

Bytes Module::Contents(const Elf64_Phdr& header) const {
  return {reinterpret_cast<const uint8_t*>(map_->l_addr + header.p_vaddr), header.p_memsz};
}

[[gnu::hot]] const Elf64_Phdr* Module::LoadedAt(uintptr_t address, uint32_t permission) const {
  for (const Elf64_Phdr& header : Headers()) {
    if (header.p_type == PT_LOAD && (header.p_flags & permission) != 0 &&
        address - map_->l_addr - header.p_vaddr < header.p_memsz) {
      return &header;
    }
  }
  return nullptr;
}

[[gnu::hot]] std::optional<Module::Segment> Module::CodeSegment(uintptr_t address) const {
  const Elf64_Phdr* const header = LoadedAt(address, PF_X);
  if (header == nullptr) return std::nullopt;
  const uintptr_t begin = map_->l_addr + header->p_vaddr;
  // The smallest page, so that a file has the same mappings in a profile from any kernel.
  constexpr uintptr_t kUnit = 4096;
  const uintptr_t end = (begin + header->p_memsz + kUnit - 1) & -kUnit;
  return Segment{{begin & -kUnit, end}, header->p_offset & -kUnit};
}

[[gnu::hot]] bool Module::ReturnsFromSignal(uintptr_t pc) const {
  return (kHasLinkRegister || !libc::IsLibcDescribed()) &&
         IsBareSignalReturn(pc, CodeSegment(pc).value_or(Segment{}).range);
}

// They go straight on to end the process or the thread. The first may have yet to call main.
bool Module::IsOutermost(uintptr_t pc) const {
  constexpr int kMaxInstructions = 8;
  if (libc::IsLibcDescribed() || map_ != libc::LibcMap()) return false;
  CodeReader code;
  std::optional<Instruction> next = code.At(pc + 1);
  for (int i = 0; next && i < kMaxInstructions; ++i, next = code.At(next->end())) {
    if (next->flow == Instruction::Flow::kCall) return libc::TakesFinalResult(next->target());
    // clone makes the system call itself, and then stops.
    if (next->flow == Instruction::Flow::kTrap) return i > 0;
    if (next->flow != Instruction::Flow::kNext && next->flow != Instruction::Flow::kIndirectCall)
      break;
  }
  return false;
}

Bytes Module::BuildId() const {
  for (const Elf64_Phdr& header : Headers()) {
    if (header.p_type != PT_NOTE || LoadedAt(map_->l_addr + header.p_vaddr, PF_R) == nullptr)
      continue;
    const uintptr_t alignment = header.p_align == 8 ? 8 : 4;
    for (DwarfReader notes(Contents(header)); !notes.rest().empty();) {
      const auto name_size = notes.Fixed<uint32_t>();
      const auto size = notes.Fixed<uint32_t>();
      const auto type = notes.Fixed<uint32_t>();
      const Bytes name = notes.Take(name_size);
      notes.Take(-notes.address() % alignment);
      const Bytes contents = notes.Take(size);
      if (type == NT_GNU_BUILD_ID && name.size() == sizeof ELF_NOTE_GNU &&
          std::memcmp(name.data(), ELF_NOTE_GNU, name.size()) == 0) {
        return contents;
      }
      notes.Take(-notes.address() % alignment);
    }
  }
  return {};
}

UnwindTables Module::Tables() const {
  for (const Elf64_Phdr& header : Headers()) {
    if (header.p_type != PT_GNU_EH_FRAME) continue;
    if (LoadedAt(map_->l_addr + header.p_vaddr, PF_R) == nullptr) break;
    const std::optional<UnwindIndex> index = ParseUnwindIndex(Contents(header));
    const Elf64_Phdr* const segment = index ? LoadedAt(index->eh_frame, PF_R) : nullptr;
    if (segment != nullptr) return {Contents(header), Contents(*segment)};
  }
  return TablesWithoutIndex(*this);
}

std::optional<Bytes> Module::ReadOnlySegment(size_t position) const {
  for (const uint32_t flags : {PF_R, PF_R | PF_X}) {
    for (const Elf64_Phdr& header : Headers()) {
      if (header.p_type == PT_LOAD && header.p_flags == flags && position-- == 0)
        return Contents(header);
    }
  }
  return std::nullopt;
}

uint64_t Module::Identity() const {
  const Bytes build_id = BuildId();
  if (!build_id.empty()) return HashBytes(0, std::as_bytes(build_id));
  return HashBytes(HashText(0, name()), std::as_bytes(Headers()));
}

}  // namespace profrt
