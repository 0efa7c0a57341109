#include "runtime/arch/gvisor/patched_calls.h"

#include <cerrno>
#include <cstdint>
#include <initializer_list>

#include "runtime/arch/processor.h"

namespace profrt {

void MarkPatchedCall([[maybe_unused]] ucontext_t& context) {
#if defined(__x86_64__)
  constexpr greg_t kJumpSize = 7;
  constexpr greg_t kSyscallSize = 2;
  greg_t* const registers = context.uc_mcontext.gregs;
  // A call that is to be restarted is at the jump's last two bytes.
  for (const greg_t end : {registers[REG_RIP], registers[REG_RIP] + kSyscallSize}) {
    const auto* const code = reinterpret_cast<const uint8_t*>(end - kJumpSize);
    // The page before may not be there, unless the result shows that a call has just ended.
    const bool is_in_page = (end - kJumpSize) / PageSize() == registers[REG_RIP] / PageSize();
    if (!is_in_page && registers[REG_RAX] != -EINTR) continue;
    // jmp *address, where the address is in gVisor's table just above 0x60000.
    if (code[0] == 0xff && code[1] == 0x24 && code[2] == 0x25 && code[5] == 0x06 && code[6] == 0)
      registers[REG_RCX] = end;
  }
#endif
}

}  // namespace profrt
