// Linked into a copy of the library, makes every sample fault before its walk: with SIGSEGV and
// SIGBUS in turn. Each stack then ends in [truncated], by which tests know that it did.

#include <sys/mman.h>

#include <array>
#include <atomic>

#include "runtime/base/files.h"
#include "runtime/base/guard.h"
#include "runtime/unwind/unwinder.h"

namespace profrt {

// The linker's --wrap gives these their meaning.
Walk RealWalk(const ucontext_t&, AddressRange, Sites&, std::span<uint32_t>,
              NativeFrame*) asm("__real_" WALK_SYMBOL);
Walk DrilledWalk(const ucontext_t&, AddressRange, Sites&, std::span<uint32_t>,
                 NativeFrame*) asm("__wrap_" WALK_SYMBOL);

namespace {

constinit std::array<volatile const char*, 2> bad_pages = {};

[[gnu::constructor(101)]] void MapPagePastEndOfFile() {
  const File empty(Syscall(SYS_memfd_create, "drill", 0));
  bad_pages[1] = reinterpret_cast<const char*>(
      Syscall(SYS_mmap, nullptr, PageSize(), PROT_READ, MAP_PRIVATE, empty.fd(), 0));
}

}  // namespace

Walk DrilledWalk(const ucontext_t& context, AddressRange stack, Sites& sites,
                 std::span<uint32_t> ids, NativeFrame* frames) {
  static constinit std::atomic<size_t> walks = 0;
  volatile const char* const page = bad_pages[walks++ % bad_pages.size()];
  const bool has_faulted = !Guarded([page] { [[maybe_unused]] const char byte = *page; });
  return {RealWalk(context, stack, sites, ids, frames).depth,
          has_faulted ? WalkEnd::kTruncated : WalkEnd::kFailed};
}

}  // namespace profrt
