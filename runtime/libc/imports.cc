// The functions that the runtime calls and that some C library lacks, keeps in another part, or has
// given a new version. Importing one would stop the host from starting there. So the library has
// its own, which are hidden, and which find the real one at their first call.
//
// Signal safety: as that of each function, on the condition of symbols.h.

#include <sys/auxv.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

#include "runtime/libc/symbols.h"

namespace profrt::libc {
namespace {

// Each has at most six arguments, all integers or pointers.
using Word = uintptr_t;
using Function = Word(Word, Word, Word, Word, Word, Word);

// For backtrace and makecontext, which musl lacks.
Word Lacking(Word, Word, Word, Word, Word, Word) { return 0; }

[[gnu::noinline]] Function* FindOnce(std::atomic<Function*>& real, const char* name) {
  Function* const found = FindDefaultAs<Function>(name);
  return real = found != nullptr ? found : Lacking;
}

}  // namespace

// The name for the linker is libc's, but the declaration does not clash with libc's own.
#define PROFRT_OWN(result, name, ...)                                                   \
  [[gnu::visibility("hidden")]] result Own_##name(__VA_ARGS__) asm(#name); /* NOLINT */ \
  result Own_##name(__VA_ARGS__)

#define PROFRT_IMPORT(name)                                                      \
  PROFRT_OWN(Word, name, Word a, Word b, Word c, Word d, Word e, Word f) {       \
    static constinit std::atomic<Function*> real = nullptr;                      \
    Function* const known = real.load(std::memory_order_relaxed);                \
    return (known != nullptr ? known : FindOnce(real, #name))(a, b, c, d, e, f); \
  }

PROFRT_IMPORT(backtrace)
PROFRT_IMPORT(dladdr)
PROFRT_IMPORT(dlerror)
PROFRT_IMPORT(dlsym)
PROFRT_IMPORT(makecontext)
PROFRT_IMPORT(on_exit)
PROFRT_IMPORT(pthread_attr_getstack)
PROFRT_IMPORT(pthread_attr_getstacksize)
PROFRT_IMPORT(pthread_attr_setguardsize)
PROFRT_IMPORT(pthread_detach)
PROFRT_IMPORT(pthread_getattr_np)
PROFRT_IMPORT(pthread_getcpuclockid)
PROFRT_IMPORT(pthread_getspecific)
PROFRT_IMPORT(pthread_key_create)
PROFRT_IMPORT(pthread_once)
PROFRT_IMPORT(pthread_setspecific)

// On arm64 libgcc asks this about the atomic instructions.
[[gnu::weak]] PROFRT_OWN(Word, __getauxval, Word type) { return getauxval(type); }

using Handler = void();

// glibc has it only in a static library, as a call of the other.
PROFRT_OWN(int, pthread_atfork, Handler* before, Handler* in_parent, Handler* in_child) {
  using Register = int(Handler*, Handler*, Handler*, void* library);
  Register* add = FindDefaultAs<Register>("__register_atfork");
  if (add == nullptr) add = FindDefaultAs<Register>("pthread_atfork");
  return add(before, in_parent, in_child, nullptr);
}

// It never translates or allocates, and is new in glibc 2.32. musl's strerror is as safe.
PROFRT_OWN(const char*, strerrordesc_np, int error) {
  using Describe = const char*(int);
  if (auto* const describe = FindDefaultAs<Describe>("strerrordesc_np")) return describe(error);
  const auto* const texts = FindDefaultAs<const char* const>("_sys_errlist");
  if (texts == nullptr) return FindDefaultAs<Describe>("strerror")(error);
  return error >= 0 && error < *FindDefaultAs<const int>("_sys_nerr") ? texts[error] : nullptr;
}

}  // namespace profrt::libc
