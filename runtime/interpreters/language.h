// What each language implements. interpreters.cc lists them.
//
// Signal safety: all of a reader's functions run in a handler, under the guard, so they use plain
// loads and may be abandoned at any of them. They take no lock, allocate nothing, write nothing
// into the interpreter, bound every loop, and keep less than 16 KiB on the stack.
#ifndef PROFRT_RUNTIME_INTERPRETERS_LANGUAGE_H_
#define PROFRT_RUNTIME_INTERPRETERS_LANGUAGE_H_

#include <pthread.h>
#include <ucontext.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/base/text.h"
#include "runtime/interpreters/interpreter_module.h"
#include "runtime/interpreters/source_stack.h"

namespace profrt::interpreters {

// Such as "3.14.1 free-threaded", for the report.
using VersionText = FixedText<31>;

// The thread whose stack is wanted. In wall mode that may be another than the calling one, which
// then stays in a call to libc.
struct SampledThread {
  pthread_t id;
  AddressRange stack;  // Its own, which a coroutine may have left. Empty if it is not known.
  // For a thread in a call, this has only the registers that unwinding needs. The others are 0.
  const ucontext_t& context;
  // Leaf first, as far as the native walk came. Never empty.
  std::span<const NativeFrame> native_frames;
  bool is_walk_whole;
};

enum class Attachment {
  kReadable,
  kUnknownVersion,  // Its stacks stay native, and the report says why.
  kTooEarly,        // It cannot tell its version yet, and is asked again at the next sample.
};

struct LanguageReader {
  // A function that the interpreter exports in every version, and that nothing else does.
  std::string_view signature;

  // Names the version and prepares to read it, keeping what it needs in a constinit global. It is
  // called again when another interpreter has replaced an unloaded or refused one. Several threads
  // may be here at once for one module while others read, so what it keeps must be put together
  // first and then assigned.
  Attachment (*attach)(const InterpreterModule& module, VersionText& version);

  // Adds the thread's frames to `stack`, leaf first. The module stays loaded meanwhile. After a
  // fault, what was added is kept, under [unreadable]. It may nest Guarded() of its own.
  void (*read)(const SampledThread& thread, SourceStack& stack);

  // Whether a native frame at `pc` is that of the evaluator. It places the runs that have no
  // address (source_stack.h), and is asked about code in the module. It is also asked about other
  // code that the module calls from outside the evaluator, since a JIT may take its frame over.
  bool (*is_evaluator)(uintptr_t pc);
};

// A field of the interpreter's. It is loaded exactly once, since it may change between two loads.
template <typename T = uintptr_t>
[[gnu::no_sanitize_address]] T Load(uintptr_t object, uintptr_t offset = 0) {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = T;
  return *reinterpret_cast<const volatile Unaligned*>(object + offset);
}

// Starts fetching what Load() will need. Any address will do.
[[gnu::always_inline]] inline void Prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

// Whether `word` could point to a structure. It spares most faults, each of which costs a signal.
constexpr bool IsPlausiblePointer(uintptr_t word) {
  constexpr uintptr_t kLowest = 64 << 10;
  constexpr uintptr_t kHighest = uintptr_t{1} << 56;
  return word % sizeof word == 0 && word - kLowest < kHighest - kLowest;
}

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_LANGUAGE_H_
