// Hosts whose handlers depend on their stack and their context.

#include <sys/auxv.h>
#include <sys/resource.h>

#include <algorithm>
#include <csetjmp>

#include "testing/hosts/harness.h"

namespace profrt::hosts {

namespace {

constexpr size_t kStackSize = 1 << 16;

char* InstallStack(size_t size = kStackSize, int flags = 0) {
  char* const guard = MapBytes(kPage + size);
  const stack_t stack = {guard + kPage, flags, size};
  CHECK(mprotect(guard, kPage, PROT_NONE) == 0 && sigaltstack(&stack, nullptr) == 0);
  return guard + kPage;
}

[[gnu::noinline]] bool IsOn(const void* stack, size_t size = kStackSize) {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
             reinterpret_cast<uintptr_t>(stack) <
         size;
}

}  // namespace

NAMED_FUNCTION int Descend(int depth, void (*leaf)(double));

// With no alternate stack, SA_ONSTACK means the ordinary one, and all its room.
CASE(onstack_without_stack) {
  OnSignal(
      SIGUSR1, [](int) { CHECK(Descend(20'000, Burn) == 20'000); }, SA_ONSTACK);
  raise(SIGUSR1);
}

// An alternate stack with room for one signal frame, and one that is freed but still installed.
CASE(small_and_freed_altstacks) {
  const size_t size = getauxval(AT_MINSIGSTKSZ) + 2048;
  InstallStack(size);
  OnSignal(
      SIGUSR1, [](int) { Burn(0.1); }, SA_ONSTACK);
  raise(SIGUSR1);
  CHECK(munmap(InstallStack(), kStackSize) == 0);
  Burn(0.1);
}

// The stack reads back, from sigaltstack and in a context, and cannot be changed while in use.
CASE(altstack_read_back) {
  static char* const base = InstallStack();
  OnSignalInfo(
      SIGUSR1,
      [](int, siginfo_t*, void* context) {
        const stack_t& saved = static_cast<ucontext_t*>(context)->uc_stack;
        CHECK(saved.ss_sp == base && saved.ss_size == kStackSize);
        stack_t now;
        CHECK(syscall(SYS_sigaltstack, nullptr, &now) == 0 && now.ss_flags == SS_ONSTACK);
        now.ss_flags = SS_DISABLE;
        CHECK(sigaltstack(&now, nullptr) == -1 && errno == EPERM);
      },
      SA_ONSTACK);
  raise(SIGUSR1), InChild([] { raise(SIGUSR1); });
  InThread([] {
    stack_t now;
    CHECK(sigaltstack(nullptr, &now) == 0 && now.ss_flags == SS_DISABLE);
  });
  CHECK(munmap(base, kStackSize) == 0);
  Burn(0.2);
}

// Three signals arrive at once, so each handler starts before the last has run an instruction.
CASE(simultaneous_handlers) {
  static char* const base = InstallStack();
  static std::atomic<int> calls;
  BlockAll();
  for (const int signo : {SIGHUP, SIGUSR1, SIGUSR2}) {
    OnSignalInfo(
        signo,
        [](int got, siginfo_t* info, void*) {
          Burn(0.07);
          CHECK(IsOn(base) && info->si_signo == got);
          ++calls;
        },
        signo == SIGUSR1 ? 0 : SA_ONSTACK);
    raise(signo);
  }
  BlockAll(false);
  CHECK(calls == 3);
}

// A stack overflow is caught on the alternate stack, again and again, and kills without one.
CASE(stack_overflow) {
  static thread_local sigjmp_buf escape;
  OnSignal(
      SIGSEGV, [](int) { Burn(0.05), siglongjmp(escape, 1); }, SA_ONSTACK);
  static const auto body = [] {
    InstallStack();
    if (sigsetjmp(escape, 1) == 0) Descend(INT_MAX, Burn);
    if (sigsetjmp(escape, 1) == 0) Descend(INT_MAX, Burn);
    Burn(0.05);
  };
  SetLimit(RLIMIT_STACK, 1 << 20);
  CHECK(FateOf([] { Descend(INT_MAX, Burn); }) == SIGSEGV);
  CHECK(FateOf([] { InThread([] { Descend(INT_MAX, Burn); }); }) == SIGSEGV);
  body(), InThread(body);
}

// A handler steps over the faulting instruction and changes ordinary and vector registers.
CASE(context_edited) {
  for (const bool has_stack : {false, true}) {
    if (has_stack) InstallStack();
    OnSignalInfo(
        SIGILL,
        [](int, siginfo_t*, void* context) {
          mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
          machine.gregs[REG_RIP] += 2;
          machine.gregs[REG_RAX] += 1;
          machine.fpregs->_xmm[0].element[0] += 1;
#else
          machine.pc += 4;
          machine.regs[9] += 1;
          // The first record holds the vector registers, after two words.
          reinterpret_cast<uint64_t*>(&machine.__reserved)[2] += 1;
#endif
        },
        SA_ONSTACK);
    Churn(0.05, [] {
      int plain = 1, vector = 5;
#if defined(__x86_64__)
      asm volatile("movd %1, %%xmm0; ud2; movd %%xmm0, %1" : "+a"(plain), "+d"(vector) : : "xmm0");
#else
      asm volatile("mov w9, %w0; fmov s0, %w1; udf #0; fmov %w1, s0; mov %w0, w9"
                   : "+r"(plain), "+r"(vector) : : "x9", "v0");
#endif
      CHECK(plain == 2 && vector == 6);
    });
  }
  Burn(0.2);
}

// An exception leaves a handler, through the signal frame.
CASE(throw_from_handler) {
  InstallStack();
  for (const int flags : {0, SA_ONSTACK}) {
    OnSignalInfo(
        SIGUSR1, [](int, siginfo_t*, void*) { throw 7; }, flags | SA_NODEFER);
    Churn(0.05, [] {
      // Through a pointer, as the compiler takes it that raise never throws.
      int (*volatile send)(int) = raise;
      try {
        send(SIGUSR1), abort();
      } catch (int thrown) {
        CHECK(thrown == 7);
      }
    });
  }
  Burn(0.2);
}

// Fibers are preempted by a handler that switches away, and later returns.
CASE(swapcontext_from_handler) {
  static ucontext_t back, fibers[2];
  static int current;
  for (const int flags : {0, SA_ONSTACK}) {
    OnSignal(
        SIGUSR1, [](int) { swapcontext(&fibers[current], &back); }, flags);
    for (ucontext_t& fiber : fibers) {
      MakeFiber(&fiber, &back, kStackSize, [] {
        for (volatile const int me = current;; CHECK(me == current)) Burn(0.02), raise(SIGUSR1);
      });
    }
    for (int round = 0; round < 3; ++round) {
      for (current = 0; current < 2; ++current) swapcontext(&back, &fibers[current]);
    }
  }
}

// A stack that disarms itself lets its handler switch away.
CASE(autodisarm) {
  constexpr int kAutoDisarm = INT_MIN;
  static char* const base = InstallStack(kStackSize, kAutoDisarm);
  static ucontext_t back, fiber;
  MakeFiber(&fiber, &back, kStackSize, [] { Burn(0.1); });
  OnSignal(
      SIGUSR1, [](int) { CHECK(IsOn(base)), swapcontext(&back, &fiber); }, SA_ONSTACK);
  raise(SIGUSR1);
  Burn(0.1);
}

// A handler's backtrace reaches the code that it interrupted, and so does the profile.
NAMED_FUNCTION void* RaiseFromHere() {
  CHECK(raise(SIGUSR1) == 0);
  return __builtin_return_address(0);
}
CASE(backtrace_in_handler) {
  static void* frames[32];
  backtrace(frames, 1);
  InstallStack();
  OnSignal(
      SIGUSR1, [](int) { backtrace(frames, std::size(frames)), Burn(0.2); }, SA_ONSTACK);
  void* const caller = RaiseFromHere();
  CHECK(std::count(frames, std::end(frames), caller) == 1);
  ExpectCaller("RaiseFromHere");
}

}  // namespace profrt::hosts
