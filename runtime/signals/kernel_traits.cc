#include "runtime/signals/kernel_traits.h"

#include <elf.h>
#include <sys/auxv.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/arch/processor.h"
#include "runtime/base/placement.h"

namespace profrt::signals {
namespace {

// As LINUX_VERSION_CODE, or 0.
uint32_t VersionInVdso() {
  const auto* const vdso = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
  if (vdso == nullptr) return 0;
  const auto& file = *reinterpret_cast<const Elf64_Ehdr*>(vdso);
  // The sizes of a note's owner and contents, its type, and the owner.
  constexpr std::string_view kNoteHeader("\6\0\0\0\4\0\0\0\0\0\0\0Linux\0\0\0", 20);
  for (const Elf64_Phdr& header :
       std::span(reinterpret_cast<const Elf64_Phdr*>(vdso + file.e_phoff), file.e_phnum)) {
    if (header.p_type != PT_NOTE) continue;
    const std::string_view notes(vdso + header.p_offset, header.p_filesz);
    if (const size_t at = notes.find(kNoteHeader); at != std::string_view::npos)
      return *reinterpret_cast<const uint32_t*>(notes.data() + at + kNoteHeader.size());
  }
  return 0;
}

}  // namespace

PROFRT_CHILD_PAGE constinit KernelTraits kernel_traits = {};

KernelTraits ReadKernelTraits(bool has_cpu_timers) {
  constexpr uint32_t kFirstThatFinishesForks = 0x041300;
  const uint32_t version = VersionInVdso();
  return {.cpu_timers_cut_calls = has_cpu_timers && version < kFirstKernelThatDefersCpuTimers,
          .signals_restart_forks = version < kFirstThatFinishesForks,
          .exec_keeps_timer_signals = version == 0,
          .takes_any_stack = version == 0,
          .patches_calls = version == 0 && getauxval(AT_SYSINFO_EHDR) != 0,
          .counts_whole_ticks = version == 0};
}

}  // namespace profrt::signals
