#include "testing/unwind/stepping.h"

#include <pthread.h>

#include <sstream>

namespace profrt {
namespace {

thread_local AddressRange own_stack;
std::array<uintptr_t, 1 << 21> address_of_id;
std::atomic<uint32_t> last_id;

}  // namespace

Tally tally;
SiteCache* cache;
uintptr_t signal_return;

std::string FileOf(uintptr_t address) {
  Dl_info info = {};
  if (dladdr(reinterpret_cast<void*>(address), &info) == 0) return "?";
  const std::string path = info.dli_fname;
  return path.substr(path.rfind('/') + 1);
}

std::string Describe(const Stack& stack) {
  std::ostringstream text;
  for (const uintptr_t address : stack.frames()) {
    const std::optional<Module> module = Module::Containing(address);
    text << FileOf(address) << "+" << std::hex << address - (module ? module->range().begin : 0)
         << " ";
  }
  text << "end " << static_cast<int>(stack.end) << "\n";
  return text.str();
}

void NoteOwnStack() {
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  void* begin = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &begin, &size);
  pthread_attr_destroy(&attributes);
  own_stack = {reinterpret_cast<uintptr_t>(begin), reinterpret_cast<uintptr_t>(begin) + size};
}

Stack Ours(const ucontext_t& context) {
  const auto name = [](const Sites::Code& code) {
    const uint32_t id = ++last_id;
    address_of_id.at(id) = code.address;
    return id;
  };
  Sites sites(*cache, 1, name);
  std::array<uint32_t, format::kMaxFrames> ids;
  const Walk walk = WalkStack(context, own_stack, sites, ids);
  Stack stack;
  for (; stack.depth < walk.depth; ++stack.depth) {
    stack.addresses[stack.depth] = address_of_id[ids[stack.depth]];
  }
  stack.end = walk.end;
  return stack;
}

asm(R"(
  .pushsection .text
  .macro change_flags how, bits
  pushfq
  .cfi_adjust_cfa_offset 8
  \how $\bits, (%rsp)
  popfq
  .cfi_adjust_cfa_offset -8
  .endm
  .globl StepThrough
StepThrough:
  .cfi_startproc
  push %rax
  .cfi_adjust_cfa_offset 8
  change_flags orq, 0x100
  call *%rdi
  change_flags andq, ~0x100
  pop %rax
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .popsection
)");

}  // namespace profrt
