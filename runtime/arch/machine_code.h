// Reads machine code, for frames that no unwind table describes. A processor gives an Instruction,
// a CodeReader that decodes them, and StackEffects, which follows what they do to the stack.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_MACHINE_CODE_H_
#define PROFRT_RUNTIME_ARCH_MACHINE_CODE_H_

#if defined(__x86_64__)
#include "runtime/arch/x86_64/code_reader.h"
#include "runtime/arch/x86_64/stack_effects.h"
#elif defined(__aarch64__)
#include "runtime/arch/arm64/code_reader.h"
#include "runtime/arch/arm64/stack_effects.h"
#endif

#endif  // PROFRT_RUNTIME_ARCH_MACHINE_CODE_H_
