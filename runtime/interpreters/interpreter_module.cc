#include "runtime/interpreters/interpreter_module.h"

#include <optional>

#include "runtime/libc/loaded_elf.h"
#include "runtime/libc/thread_locals.h"
#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/module.h"

namespace profrt::interpreters {

AddressRange InterpreterModule::Symbol(std::string_view name) const {
  const std::optional<Module> module = Module::Containing(range_.begin);
  if (!module) return {};
  const uintptr_t base = module->map().l_addr;
  const Elf64_Sym* const symbol = LoadedElf(base, module->Headers()).FindSymbol(name);
  if (symbol == nullptr) return {};
  return {base + symbol->st_value, base + symbol->st_value + symbol->st_size};
}

uintptr_t InterpreterModule::Variable(std::string_view name) const {
  const uintptr_t copy = InterpreterModule(StartUpRanges()[0]).Symbol(name).begin;
  return copy != 0 ? copy : Symbol(name).begin;
}

AddressRange InterpreterModule::WritableSegments() const {
  const std::optional<Module> module = Module::Containing(range_.begin);
  if (!module) return {};
  AddressRange writable;
  for (const Elf64_Phdr& header : module->Headers()) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
    const uintptr_t begin = module->map().l_addr + header.p_vaddr;
    writable = {writable.begin != 0 ? writable.begin : begin, begin + header.p_memsz};
  }
  return writable;
}

AddressRange InterpreterModule::FunctionAt(uintptr_t pc) const {
  const std::optional<Module> module = range_.Contains(pc) ? Module::Containing(pc) : std::nullopt;
  const std::optional<FrameDescription> description =
      module ? FindFrameDescription(module->Tables(), pc) : std::nullopt;
  return description ? description->function : AddressRange{};
}

AddressRange InterpreterModule::ThreadLocals(pthread_t thread) const {
  const std::optional<Module> module = Module::Containing(range_.begin);
  if (!module) return {};
  for (const Elf64_Phdr& header : module->Headers()) {
    if (header.p_type != PT_TLS) continue;
    const uintptr_t block = libc::FindThreadLocals(module->map(), thread);
    if (block != 0) return {block, block + header.p_memsz};
  }
  return {};
}

}  // namespace profrt::interpreters
