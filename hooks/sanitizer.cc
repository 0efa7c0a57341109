// ASan's shared runtime refuses to start behind a preloaded library, in case that one has its own
// malloc. We have none.

#include "hooks/next.h"
#include "runtime/arch/detour.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_init();
// The linker's name for the start of this library.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start;

namespace profrt::hooks {
namespace {

using Visit = int (*)(dl_phdr_info* module, size_t size, void* arg);

struct Visitor {
  Visit visit;
  void* arg;
};

int VisitOthers(dl_phdr_info* module, size_t size, void* value) {
  const auto* const visitor = static_cast<Visitor*>(value);
  const bool is_us = module->dlpi_addr == reinterpret_cast<uintptr_t>(&__ehdr_start);
  return is_us ? 0 : visitor->visit(module, size, visitor->arg);
}

}  // namespace

// ASan's look at the order of the libraries is the first in its process, and does not find us.
// Later ones are passed on by a jump, as glibc chooses the namespace by the caller's address.
extern "C" Detour ProfrtDecideIterate(const Arguments& arguments) {
  static constinit std::atomic<bool> has_run = false;
  if (__asan_init == nullptr || has_run.exchange(true))
    return Detour::JumpTo(Next().dl_iterate_phdr);
  Visitor visitor = {reinterpret_cast<Visit>(arguments[0]), reinterpret_cast<void*>(arguments[1])};
  return Detour::Return(Next().dl_iterate_phdr(VisitOthers, &visitor));
}
PROFRT_DETOUR(dl_iterate_phdr, ProfrtDecideIterate);

}  // namespace profrt::hooks

// NOLINTEND(bugprone-reserved-identifier)
