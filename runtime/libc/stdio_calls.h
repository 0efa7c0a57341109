// Recognises the system calls that stdio makes, which pass no hook. Once a call has failed, its
// result may have taken the place of its number or descriptor, and the code just before it need not
// show that.
//
// Signal safety: may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_LIBC_STDIO_CALLS_H_
#define PROFRT_RUNTIME_LIBC_STDIO_CALLS_H_

#include <cstdint>
#include <optional>

#include "runtime/base/address_range.h"
#include "runtime/base/syscall.h"

namespace profrt::libc {

// The number of the read or write that has just returned to `pc`, or -1 if it is another call.
int64_t StdioCallAt(uintptr_t pc, uintptr_t sp, const SyscallArgs& args);

struct StreamView {
  int fd;
  AddressRange buffer;
};
// Empty unless there is a FILE at `address`, which may be any word. It may fault.
std::optional<StreamView> StreamAt(uintptr_t address);

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_STDIO_CALLS_H_
