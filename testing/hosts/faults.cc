// Hosts with faults of their own, and hosts that make the profiler's reads fault.

#include <alloca.h>
#include <spawn.h>

#include <csetjmp>

#include "testing/hosts/harness.h"

namespace profrt::hosts {
namespace {

volatile char* ForbiddenPage() {
  char* const page = MapBytes(kPage);
  CHECK(mprotect(page, kPage, PROT_NONE) == 0);
  return page;
}

volatile char* PagePastEndOfFile() {
  const int file = memfd_create("empty", 0);
  void* const page = mmap(nullptr, kPage, PROT_READ, MAP_SHARED, file, 0);
  CHECK(page != MAP_FAILED && close(file) == 0);
  return static_cast<char*>(page);
}

int Touch(volatile char* page) { return *page; }
void Fault(int signo) { Touch(signo == SIGSEGV ? ForbiddenPage() : PagePastEndOfFile()); }

sigjmp_buf escape;
[[gnu::noinline]] void FaultAndEscape(int signo) {
  if (sigsetjmp(escape, 1) == 0) Fault(signo), abort();
}

}  // namespace

// As a collector's write barrier does, a handler opens the page and returns. It sees no other
// fault.
CASE(own_faults_resumed) {
  static volatile char* const page = ForbiddenPage();
  static std::atomic<int> faults;
  OnSignalInfo(SIGSEGV, [](int, siginfo_t* info, void*) {
    CHECK(info->si_addr == page && info->si_code == SEGV_ACCERR);
    CHECK(mprotect(info->si_addr, kPage, PROT_READ) == 0);
    ++faults;
  });
  OnSignal(SIGBUS, [](int) { CHECK(!"not the host's"); });
  int touches = 0;
  Churn(0.15, [&] {
    Touch(page), ++touches;
    CHECK(mprotect(const_cast<char*>(page), kPage, PROT_NONE) == 0);
  });
  Burn(0.2);
  CHECK(faults == touches);
}

// A crash handler is good for one fault, which is the host's however many samples come first.
CASE(own_faults_one_shot) {
  for (const int signo : {SIGSEGV, SIGBUS}) {
    OnSignal(
        signo, [](int) { siglongjmp(escape, 1); }, SA_RESETHAND);
    Burn(0.1);
    CHECK(HandlerOf(signo) != SIG_DFL);
    FaultAndEscape(signo);
    CHECK(HandlerOf(signo) == SIG_DFL);
    Burn(0.05);
    CHECK(FateOf([=] { Fault(signo); }) == signo);
  }
}

// With no handler a fault kills, also if it is ignored or blocked. One that is sent can be ignored.
CASE(own_faults_kill) {
  for (const int signo : {SIGSEGV, SIGBUS}) {
    CHECK(HandlerOf(signo) == SIG_DFL);
    CHECK(FateOf([=] { Spin(0.01), Fault(signo); }) == signo);
    CHECK(FateOf([=] { Spin(0.01), raise(signo); }) == signo);
    CHECK(FateOf([=] { Spin(0.01), kill(getpid(), signo); }) == signo);
    CHECK(FateOf([=] { BlockAll(), Spin(0.01), Fault(signo); }) == signo);
    CHECK(FateOf([=] { signal(signo, SIG_IGN), Spin(0.01), Fault(signo); }) == signo);
    CHECK(FateOf([=] { signal(signo, SIG_IGN), Spin(0.01), raise(signo); }) == 0);
  }
  CHECK(FateOf([] { Touch(reinterpret_cast<char*>(uintptr_t{1} << 63)); }) == SIGSEGV);
  Burn(0.2);
}

// One that is sent while it is blocked stays pending, with its details.
CASE(own_faults_pending) {
  BlockAll();
  CHECK(sigqueue(getpid(), SIGSEGV, {7}) == 0 && raise(SIGBUS) == 0);
  Burn(0.2), InChild([] {});
  const sigset_t all = AllSignals();
  const timespec now = {};
  siginfo_t info;
  CHECK(sigtimedwait(&all, &info, &now) == SIGBUS && info.si_pid == getpid());
  CHECK(sigtimedwait(&all, &info, &now) == SIGSEGV && info.si_value.sival_int == 7);
  CHECK(sigtimedwait(&all, &info, &now) == SIGCHLD);
  CHECK(sigtimedwait(&all, &info, &now) == -1);
}

// Programs inherit that they are ignored.
CASE(own_faults_ignored_by_programs) {
  if (stage != 0) return CHECK(HandlerOf(SIGSEGV) == SIG_IGN && HandlerOf(SIGBUS) == SIG_IGN);
  const Again again(1);
  signal(SIGSEGV, SIG_IGN), signal(SIGBUS, SIG_IGN);
  InChild([&] { execv(self_path, again.argv), abort(); });
  Reap(VforkExec(self_path, again.argv, environ));
  pid_t pid = 0;
  CHECK(posix_spawn(&pid, self_path, nullptr, nullptr, again.argv, environ) == 0);
  Reap(pid);
  Burn(0.2);
}

// Handlers are installed by inline assembly, over one set through libc. Each chains to the last.
CASE(own_faults_chained_unseen) {
  using Handler = void (*)(int, siginfo_t*, void*);
  static KernelAction displaced[2];
  static std::string order;
  order.reserve(8);
  OnSignalInfo(SIGSEGV, [](int, siginfo_t*, void*) { order += 'a', siglongjmp(escape, 1); });
  constexpr auto chain = [](int level, int signo, siginfo_t* info, void* context) {
    order += static_cast<char>('b' + level);
    reinterpret_cast<Handler>(reinterpret_cast<void*>(displaced[level].handler))(signo, info,
                                                                                 context);
  };
  const Handler handlers[] = {[](int s, siginfo_t* i, void* c) { decltype(chain)()(0, s, i, c); },
                              [](int s, siginfo_t* i, void* c) { decltype(chain)()(1, s, i, c); }};
  for (int level = 0; level < 2; ++level) {
    displaced[level] = SetActionUnseen(
        SIGSEGV, reinterpret_cast<sighandler_t>(reinterpret_cast<void*>(handlers[level])),
        SA_SIGINFO);
    // The profiler looks now and then, and has no fault meanwhile unless one is forced.
    Burn(0.25);
    CHECK(reinterpret_cast<void*>(HandlerOf(SIGSEGV)) == handlers[level]);
  }
  FaultAndEscape(SIGSEGV);
  CHECK(order == "cba");
}

// The host protects the part of its own stack that holds its callers, so that every walk faults.
CASE(walk_faults_every_time) {
  static const auto body = [] {
    char* const above = static_cast<char*>(alloca(4 * kPage));
    char* const page = above + kPage + (-reinterpret_cast<uintptr_t>(above) & (kPage - 1));
    asm volatile("" : : "r"(above) : "memory");
    // The fiber's frames, return address included, lie in that page.
    static ucontext_t back, fiber;
    static char* guarded;
    guarded = page;
    CHECK(getcontext(&fiber) == 0);
    fiber.uc_stack = {above, 0, static_cast<size_t>(page + kPage - above)};
    fiber.uc_link = &back;
    makecontext(
        &fiber,
        [] {
          asm volatile("" : : "r"(alloca(kPage)) : "memory");
          CHECK(mprotect(guarded, kPage, PROT_NONE) == 0);
          Burn(0.15);
          CHECK(mprotect(guarded, kPage, PROT_READ | PROT_WRITE) == 0);
        },
        0);
    CHECK(swapcontext(&back, &fiber) == 0);
  };
  ExpectCutStacks();
  body(), InThread([] { BlockAll(), body(); });
}

extern "C" {
extern char profrt_never_returns[];
void EnterWithFramePointer(char* sp, char* fp, void (*body)());
}
#if defined(__x86_64__)
asm(R"(.pushsection .text
EnterWithFramePointer: mov %rdi, %rsp; mov %rsi, %rbp; call *%rdx
profrt_never_returns: ud2
.popsection)");
#else
asm(R"(.pushsection .text
EnterWithFramePointer: mov sp, x0; mov x29, x1; blr x2
profrt_never_returns: udf #0
.popsection)");
#endif

// A fiber's stale frame pointer leads into memory that another thread maps and unmaps.
CASE(walk_races_with_unmapping) {
  constexpr size_t kSize = 1 << 16;
  static char* const stack = MapBytes(2 * kSize);
  static char* const old = stack + kSize;
  Burn(0.2);
  ReportBurns();
  std::thread([] {
    for (;;) {
      CHECK(mprotect(old, kSize, PROT_READ | PROT_WRITE) == 0);
      auto** const slots = reinterpret_cast<void**>(old);
      for (int i = 0; i < 400; i += 2)
        slots[i] = slots + i + 2, slots[i + 1] = profrt_never_returns;
      CHECK(mprotect(old, kSize, PROT_NONE) == 0);
    }
  }).detach();
  EnterWithFramePointer(old, old, [] { Spin(0.5), _exit(0); });
}

}  // namespace profrt::hosts
