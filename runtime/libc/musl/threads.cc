#include "runtime/libc/threads.h"

#include <array>

#include "runtime/arch/context.h"
#include "runtime/base/syscall.h"

namespace profrt::libc {
namespace {

// Where the pointer leads to the control block, that holds the process's stack guard, at a place
// that compilers know.
constexpr int kGuardOffset = 5 * sizeof(uintptr_t);
constinit uintptr_t stack_guard = 0;

}  // namespace

void PrepareThreads() {
  if constexpr (!kAreThreadLocalsAbovePointer) stack_guard = WordAtThreadPointer<kGuardOffset>();
}

[[gnu::hot]] bool HasThreadPointer() {
  if constexpr (kAreThreadLocalsAbovePointer) return HasOwnThreadLocals();
  return WordAtThreadPointer<0>() != 0 && WordAtThreadPointer<kGuardOffset>() == stack_guard;
}

bool DoesSpawnIgnoreReserved() { return true; }

// For any thread but the first, this only reads the control block.
AddressRange OwnStackOfSize(size_t) {
  pthread_attr_t attributes;
  void* begin = nullptr;
  size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &begin, &size);
  return {reinterpret_cast<uintptr_t>(begin), reinterpret_cast<uintptr_t>(begin) + size};
}

bool IsKeyPreallocated(pthread_key_t) { return true; }

// musl shows neither its threads nor their number, and the kernel cannot tell them from others.
bool IsSingleThreaded() { return false; }
int ThreadCount() { return 0; }
void CountOneThread() {}
std::optional<bool> IsStartedThread(pid_t) { return std::nullopt; }
bool IsUnstartedThread(pid_t) { return false; }

bool IsWait4Cancellable() { return false; }

// A control block of zeros is that of a thread that has ended, and is sent no signal.
void CancelNobody(decltype(&pthread_cancel) cancel) {
  alignas(64) static constinit std::array<uint64_t, 128> descriptor = {};
  cancel(reinterpret_cast<pthread_t>(descriptor.data()));
}

}  // namespace profrt::libc
