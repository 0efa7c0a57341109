// How to leave one frame, packed so that the site cache can hold it. A processor's `rule.h` has the
// class Rule, which is made from a row of an unwind table and steps a Frame to its caller, and the
// functions beside it.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_FRAME_RULE_H_
#define PROFRT_RUNTIME_ARCH_FRAME_RULE_H_

#if defined(__x86_64__)
#include "runtime/arch/x86_64/rule.h"
#elif defined(__aarch64__)
#include "runtime/arch/arm64/rule.h"
#endif

#endif  // PROFRT_RUNTIME_ARCH_FRAME_RULE_H_
