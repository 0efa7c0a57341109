// Copies of the host's seccomp filters. The runtime makes a system call only if they allow it,
// since a filter may answer an unknown call by killing.
//
// Signal safety: everything here may be called in a handler or a fresh child.
// Fork: filters are inherited, as the kernel's are.
#ifndef PROFRT_RUNTIME_BASE_SANDBOX_H_
#define PROFRT_RUNTIME_BASE_SANDBOX_H_

#include <linux/filter.h>

#include <atomic>
#include <cstdint>
#include <span>

#include "runtime/arch/processor.h"

namespace profrt::sandbox {

struct Filter;

enum class Scope { kThread, kProcess };

// Obeys a copy of `program` from now on. If there is no room for the copy, nothing is allowed.
Filter* Add(std::span<const sock_filter> program, Scope scope);

// Stops obeying a filter that the kernel refused to install.
void Withdraw(Filter* filter);

// This thread's own filters, for a thread that it creates to adopt.
const Filter* ThreadFilters();
void AdoptThreadFilters(const Filter* filters);

inline constinit std::atomic<bool> any_filter = false;
inline bool IsActive() { return any_filter.load(std::memory_order_relaxed); }

bool Allows(std::span<const sock_filter> program, int64_t number, const SyscallArgs& args);

// 0 if the call is allowed, else the errno value that it should be taken to fail with.
int Denial(int64_t number, const SyscallArgs& args);

}  // namespace profrt::sandbox

#endif  // PROFRT_RUNTIME_BASE_SANDBOX_H_
