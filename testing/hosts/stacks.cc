// Hosts whose stacks and code are hard to walk.

#include <dlfcn.h>
#include <link.h>

#include <csetjmp>
#include <stdexcept>

#include "testing/hosts/harness.h"

namespace profrt::hosts {

// makecontext fibers on small stacks of their own, switching all the time.
CASE(fibers) {
  static ucontext_t back, fiber[4];
  static int current, turns;
  static bool busy;
  for (auto& f : fiber)
    MakeFiber(&f, &back, 1 << 15, [] {
      for (;; turns++) {
        if (busy) Burn(0.075);
        swapcontext(&fiber[current], &back);
      }
    });
  int rounds = 0;
  auto round = [&] {
    for (current = 0; current < 4; current++) swapcontext(&back, &fiber[current]);
    rounds++;
  };
  Churn(0.2, round);
  busy = true, round();
  CHECK(turns == 4 * (rounds - 1));
}

// longjmp in a loop, then siglongjmp out of a timer signal that may land anywhere.
CASE(long_jumps) {
  static jmp_buf plain;
  static sigjmp_buf from_signal;
  static std::atomic<int> jumps;
  Churn(0.1, [] {
    if (!setjmp(plain)) longjmp(plain, 1);
  });
  OnSignal(SIGALRM, [](int) { jumps++, siglongjmp(from_signal, 1); });
  sigsetjmp(from_signal, 1);
  if (jumps < 1000)
    for (ualarm(200, 0);;) asm volatile("");
  Burn(0.3);
}

// C++ exceptions in a loop, then work in a destructor that unwinding runs.
CASE(exceptions) {
  struct Guard {
    double seconds;
    ~Guard() {
      if (seconds) Burn(seconds);
    }
  };
  auto attempt = [](double seconds) {
    try {
      Guard guard{seconds};
      throw std::runtime_error("thrown");
    } catch (const std::exception& e) {
      CHECK(!strcmp(e.what(), "thrown"));
    }
  };
  std::thread other([&] { Churn(0.3, [&] { attempt(0); }); });
  Churn(0.2, [&] { attempt(0); });
  attempt(0.3);
  other.join();
}

// A library is loaded, run and really unloaded, over and over.
CASE(dlopen_loop) {
  static const char* const name = "libresolv.so.2";
  if (dlopen(name, RTLD_NOW | RTLD_NOLOAD)) Skip("libresolv is already loaded");
  std::thread other(Burn, 0.3);
  Churn(0.4, [] {
    void* lib = dlopen(name, RTLD_NOW);
    if (!lib) Skip("no libresolv");
    auto get16 = reinterpret_cast<unsigned (*)(const char*)>(dlsym(lib, "ns_get16"));
    for (int i = 0; i < 20000; i++) CHECK(get16 && get16("\1\2") == 0x102);
    CHECK(dlclose(lib) == 0 && !dlopen(name, RTLD_NOW | RTLD_NOLOAD));
  });
  other.join();
}

// Two threads fight over the loader lock in dl_iterate_phdr, then one works while holding it.
CASE(phdr_loop) {
  auto loop = [] {
    Churn(0.2, [] { dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return 0; }, nullptr); });
  };
  std::thread other(loop);
  loop();
  CHECK(dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return Burn(0.3), 7; }, nullptr) == 7);
  other.join();
}

// A leaf that counts and a caller of its first argument, both with rubbish in the frame pointer,
// and a caller that keeps a frame record.
#if defined(__x86_64__)
constexpr uint8_t kLeaf[] = {0x55, 0xbd, 8,    0,    0, 0,         // push rbp; mov ebp, 8
                             0xb9, 0,    0,    1,    0,            // mov ecx, 65536
                             0xff, 0xc9, 0x75, 0xfc,               // 1: dec ecx; jnz 1b
                             0x5d, 0xc3};                          // pop rbp; ret
constexpr uint8_t kCaller[] = {0x55, 0xbd, 8,    0,   0, 0,        // push rbp; mov ebp, 8
                               0xff, 0xd7, 0x5d, 0xc3};            // call rdi; pop rbp; ret
constexpr uint8_t kCallerWithRecord[] = {0x55, 0x48, 0x89, 0xe5,   // push rbp; mov rbp, rsp
                                         0xff, 0xd7, 0x5d, 0xc3};  // call rdi; pop rbp; ret
#else
constexpr uint32_t kSave = 0xa9bf7bfd;     // stp x29, x30, [sp, #-16]!
constexpr uint32_t kSpoil = 0xd280011d;    // mov x29, #8
constexpr uint32_t kLink = 0x910003fd;     // mov x29, sp
constexpr uint32_t kCall = 0xd63f0000;     // blr x0
constexpr uint32_t kRestore = 0xa8c17bfd;  // ldp x29, x30, [sp], #16
constexpr uint32_t kReturn = 0xd65f03c0;
// mov w0, #65536; 1: subs w0, w0, #1; b.ne 1b
constexpr uint32_t kLeaf[] = {kSave, kSpoil, 0x52a00020, 0x71000400, 0x54ffffe1, kRestore, kReturn};
constexpr uint32_t kCaller[] = {kSave, kSpoil, kCall, kRestore, kReturn};
constexpr uint32_t kCallerWithRecord[] = {kSave, kLink, kCall, kRestore, kReturn};
#endif

void MakeExecutable(char* code) {
  __builtin___clear_cache(code, code + 4096);
  if (mprotect(code, 4096, PROT_READ | PROT_EXEC) != 0) Skip("no executable memory");
}

// Generated code with no unwind information, as a leaf and as a caller.
CASE(jit) {
  char* code = MapBytes(4096);
  memcpy(code, kLeaf, sizeof kLeaf), memcpy(code + 64, kCaller, sizeof kCaller);
  MakeExecutable(code);
  Churn(0.15, reinterpret_cast<void (*)()>(code));
  reinterpret_cast<void (*)(void (*)(double), double)>(code + 64)(Burn, 0.3);
  CHECK(munmap(code, 4096) == 0);
}

NAMED_FUNCTION int Descend(int depth, void (*leaf)(double)) {
  volatile int here = 1;
  if (depth == 0) return leaf(0.3), 0;
  const int below = Descend(depth - 1, leaf);
  return below + here;
}

// The work happens 5000 frames deep.
CASE(deep_recursion) { CHECK(Descend(5000, Burn) == 5000); }

// Generated code that keeps a frame pointer is walked through.
NAMED_FUNCTION void CallGeneratedCode(void (*leaf)(double)) {
  char* const code = MapBytes(4096);
  memcpy(code, kCallerWithRecord, sizeof kCallerWithRecord);
  MakeExecutable(code);
  reinterpret_cast<void (*)(void (*)(double), double)>(code)(leaf, 0.2);
  CHECK(munmap(code, 4096) == 0);
}
CASE(jit_frame_pointers) { CallGeneratedCode(Burn), ExpectCaller("CallGeneratedCode"); }

// The stack and frame pointers hold junk: unmapped, protected, unaligned and kernel addresses.
CASE(junk_registers) {
  char* const pages = MapBytes(3 * kPage);
  CHECK(mprotect(pages + kPage, kPage, PROT_NONE) == 0 && munmap(pages + 2 * kPage, kPage) == 0);
  const auto base = reinterpret_cast<uintptr_t>(pages);
  // A chain of frames that leads into the hole, and pages that lie beyond the end of a file.
  *reinterpret_cast<uintptr_t*>(pages) = base + kPage;
  const auto beyond = reinterpret_cast<uintptr_t>(
      mmap(nullptr, kPage, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0));
  const auto below_stack = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - (100 << 20);
  for (const uintptr_t junk : {uintptr_t{0}, base, base + kPage - 3, base + 2 * kPage, beyond + 256,
                               below_stack, ~uintptr_t{0}, uintptr_t{1} << 63}) {
#if defined(__x86_64__)
    asm volatile(
        "mov %%rsp, %%r8; mov %%rbp, %%r9; mov %0, %%rsp; mov %0, %%rbp;"
        "mov $40000000, %%ecx; 1: dec %%ecx; jnz 1b;"
        "mov %%r8, %%rsp; mov %%r9, %%rbp"
        :
        : "d"(junk)
        : "rcx", "r8", "r9");
#else
    asm volatile(
        "mov x9, sp; mov x10, x29; mov sp, %0; mov x29, %0; mov x30, %0;"
        "mov w11, #0x2600000; 1: subs w11, w11, #1; b.ne 1b;"
        "mov sp, x9; mov x29, x10"
        :
        : "r"(junk)
        : "x9", "x10", "x11", "x30", "cc");
#endif
  }
  Burn(0.2);
}

// A fiber's stack lies within the thread's own, above a guard page that the host has made there.
CASE(hole_in_own_stack) {
  static ucontext_t back, fiber;
  alignas(kPage) char room[10 * kPage];
  CHECK(getcontext(&fiber) == 0 && mprotect(room + 8 * kPage, kPage, PROT_NONE) == 0);
  fiber.uc_stack = {room, 0, 8 * kPage};
  fiber.uc_link = &back;
  makecontext(
      &fiber, [] { Burn(0.2); }, 0);
  CHECK(swapcontext(&back, &fiber) == 0);
  CHECK(mprotect(room + 8 * kPage, kPage, PROT_READ | PROT_WRITE) == 0);
}

// A fiber moves from thread to thread, and each thread ends.
CASE(migrating_fiber) {
  static ucontext_t back, fiber;
  MakeFiber(&fiber, &back, 1 << 15, [] {
    for (;;) Burn(0.07), swapcontext(&fiber, &back);
  });
  for (int i = 0; i < 3; ++i) InThread([] { swapcontext(&back, &fiber); });
}

namespace {

// Loads, runs and unloads a plugin. Returns where its function was.
void* RunPlugin(const std::string& path, const char* function, double seconds, bool is_claimed) {
  void* const plugin = dlopen(path.c_str(), RTLD_NOW);
  CHECK(plugin != nullptr);
  void* const address = dlsym(plugin, function);
  const int64_t start = Nanos();
  const double used = reinterpret_cast<double (*)(double)>(address)(seconds);
  if (is_claimed) ExpectFunction(function, used, (Nanos() - start) / 1e9);
  CHECK(dlclose(plugin) == 0);
  return address;
}

}  // namespace

// A second library takes the addresses of the first.
CASE(addresses_reused) {
  if (!kIsGlibc) Skip("musl unloads no library");
  void* const first = RunPlugin(Sibling("libfirst_plugin.so"), "FirstPlugin", 0.2, true);
  void* const second = RunPlugin(Sibling("libsecond_plugin.so"), "SecondPlugin", 0.2, true);
  // The profiler's own page for a perf event may take the place.
  CHECK(first == second || getenv("PROFRT_HZ") != nullptr);
}

// It takes its path too, so only the second can still be named.
CASE(path_reused) {
  if (!kIsGlibc) Skip("musl unloads no library");
  const char* const directory = getenv("TMPDIR");
  const std::string path = std::string(directory != nullptr ? directory : P_tmpdir) + "/plugin" +
                           std::to_string(getpid());
  CHECK(symlink(Sibling("libfirst_plugin.so").c_str(), path.c_str()) == 0);
  RunPlugin(path, "FirstPlugin", 0.1, false);
  CHECK(unlink(path.c_str()) == 0 &&
        symlink(Sibling("libsecond_plugin.so").c_str(), path.c_str()) == 0);
  RunPlugin(path, "SecondPlugin", 0.2, true);
}

}  // namespace profrt::hosts
