// An Unwinder that has libunwind take each step. It is a second opinion, and many times slower.
//
// libunwind's local mode takes the loader's lock and reads memory that may not be there, so it runs
// in remote mode, with our modules and our guarded reads. Its own locks remain: where one could be
// stuck (in a child forked during a walk), and under a seccomp filter, WalkStack is used. So it is
// for a stack with code that no .eh_frame_hdr leads to, and on arm64 with frames that libunwind
// misreads.
#ifndef PROFRT_RUNTIME_UNWIND_LIBUNWIND_ENGINE_H_
#define PROFRT_RUNTIME_UNWIND_LIBUNWIND_ENGINE_H_

#include <string_view>

#include "runtime/unwind/unwinder.h"

namespace profrt {

// Loads the library, once. Returns why it could not, or nothing. Not for a handler or a fresh
// child.
std::string_view LoadLibunwind();

// May be called in a handler or a fresh child.
Walk WalkStackWithLibunwind(const ucontext_t& context, AddressRange stack, Sites& sites,
                            std::span<uint32_t> ids, NativeFrame* frames);
void CheckLibunwindInChild();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_LIBUNWIND_ENGINE_H_
