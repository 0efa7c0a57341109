// Runs a seccomp program as the kernel would, to learn its report without risking it.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_BPF_H_
#define PROFRT_RUNTIME_BASE_BPF_H_

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <span>

namespace profrt {

// Returns a SECCOMP_RET_ value. A program that the kernel would refuse gives "kill".
uint32_t RunSeccompProgram(std::span<const sock_filter> program, const seccomp_data& call);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_BPF_H_
