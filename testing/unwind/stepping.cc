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

Stack CallList::Step(const ucontext_t& context) {
  // The first step was StepThrough's call. All of that stack is well described.
  if (outer_.depth == 0) {
    outer_ = Ours(context);
    last_pc_ = 0;
  }
  FollowCalls(context);
  last_pc_ = ProgramCounter(context);
  last_sp_ = StackPointer(context);

  Stack stack;
  stack.addresses[stack.depth++] = last_pc_;
  for (size_t i = calls_.depth; i-- > 0;) stack.addresses[stack.depth++] = calls_.addresses[i];
  for (const uintptr_t address : outer_.frames().subspan(2))
    stack.addresses[stack.depth++] = address;
  return stack;
}

}  // namespace profrt
