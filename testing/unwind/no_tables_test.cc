// The unwinder on code whose tables are missing or wrong, at every instruction. The truth is a list
// of the calls that were seen to be made.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <fstream>
#include <iterator>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "runtime/arch/context.h"
#include "runtime/arch/machine_code.h"
#include "testing/support/run.h"
#include "testing/unwind/stepping.h"

namespace profrt {
namespace {

CallList call_list;
bool may_fail;
size_t failures;

void CompareStep(ucontext_t& context) {
  const Stack truth = call_list.Step(context);
  const Stack ours = Ours(context);
  const bool is_excused = may_fail && ours.end == WalkEnd::kFailed && ours.depth <= truth.depth &&
                          std::ranges::equal(ours.frames(), truth.frames().first(ours.depth));
  failures += is_excused ? 1 : 0;
  tally.Compare(is_excused ? truth : ours, truth);
}

void (*work)();

// An unwinder that follows the frame pointer from the work finds a whole stack without this frame.
[[gnu::noinline]] void CallWithFramePointer() {
  void (*pointer)() = work;
  asm("" : "+r"(pointer));  // Nothing then tells whom it called.
  pointer();
  asm volatile("" : : "r"(__builtin_frame_address(0)));
}
[[gnu::noinline]] void CallWithTwoFramePointers() {
  CallWithFramePointer();
  asm volatile("" : : "r"(__builtin_frame_address(0)));
}

void* MapCodePage() {
  return mmap(nullptr, PageSize(), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
              -1, 0);
}

class NoTables : public SteppingTest {
 protected:
  NoTables() {
    may_fail = false;
    failures = 0;
    Handle<CompareStep>(SIGTRAP);
  }

  static void Step(Function function) {
    ASSERT_NE(function, nullptr);
    work = function;
    call_list.Clear();
    StepThrough(CallWithTwoFramePointers);
  }

  template <typename Type = void()>
  static Type* Load(const std::string& library, const std::string& function) {
    void* const handle = dlopen(library.c_str(), RTLD_LAZY);
    return handle != nullptr ? reinterpret_cast<Type*>(dlsym(handle, function.c_str())) : nullptr;
  }

  // Builds a library from C. Returns its path.
  static std::string Build(const std::string& source, const std::string& options) {
    const std::string path = testing::FreshPath("library");
    std::ofstream(path + ".c") << source;
    const testing::Outcome outcome = testing::Execute(
        {"sh", "-c", "gcc -O1 -shared -fPIC -fno-builtin $0.c -o $0 " + options, path});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return path;
  }
};

class Each : public NoTables, public ::testing::WithParamInterface<std::string> {};

constexpr char kAssembly[] = "testing/unwind/assembly.so";

// The names that it lists under `symbol`.
std::vector<std::string> Shapes(const char* symbol) {
  std::istringstream list(static_cast<char*>(dlsym(dlopen(kAssembly, RTLD_LAZY), symbol)));
  return {std::istream_iterator<std::string>(list), {}};
}

using Assembly = Each;
TEST_P(Assembly, HasItsTrueCallersAtEveryInstruction) {
  // The second time, the answers come from the cache.
  for (int i = 0; i < 2; ++i) Step(Load(kAssembly, GetParam()));
  ExpectAgreement(40);
}
INSTANTIATE_TEST_SUITE_P(, Assembly, ::testing::ValuesIn(Shapes("kKnowable")),
                         [](const auto& shape) { return shape.param; });

TEST_F(NoTables, WhatCannotBeKnownIsMarked) {
  may_fail = true;
  for (const std::string& shape : Shapes("kUnknowable")) {
    failures = 0;
    Step(Load(kAssembly, shape));
    EXPECT_GT(failures, 0) << shape;
  }
  ExpectAgreement(40);
}

#if defined(__aarch64__)
TEST_F(NoTables, GeneratedCodeKeepsItsCallers) {
  void* const code = MapCodePage();
  if (code == MAP_FAILED) GTEST_SKIP() << "no executable memory";
  char* next = static_cast<char*>(code);
  for (const std::string& shape : Shapes("kGenerated")) {
    const char* const begin = Load<char>(kAssembly, shape);
    char* const copy = next;
    next = std::copy<const char*>(begin, Load<char>(kAssembly, shape + "End"), copy);
    __builtin___clear_cache(copy, next);
    Step(reinterpret_cast<Function>(copy));
  }
  ExpectAgreement(100);
}
#else
TEST_F(NoTables, GeneratedCodeWithNoFramePointerKeepsItsCaller) {
  const std::vector<std::vector<uint8_t> > programs = {
      // push %rbx; call 1f; pop %rbx; ret; 1: nop; ret
      {0x53, 0xe8, 2, 0, 0, 0, 0x5b, 0xc3, 0x90, 0xc3},
      // New code in the same place: push %rbx, three times; pop %rbx, three times; ret
      {0x53, 0x53, 0x53, 0x5b, 0x5b, 0x5b, 0xc3}};
  void* const code = MapCodePage();
  if (code == MAP_FAILED) GTEST_SKIP() << "no executable memory";
  for (const std::vector<uint8_t>& program : programs) {
    std::ranges::copy(program, static_cast<uint8_t*>(code));
    Step(reinterpret_cast<Function>(code));
  }
  ExpectAgreement(20);
}

TEST_F(NoTables, GeneratedCodeThatOnlySavesTheFramePointerIsNeverSkipped) {
  // Three functions, of which each calls the next. The second has no record, and the third pops an
  // argument, so that its record says nothing of its caller's stack pointer.
  const std::vector<uint8_t> program = {
      0x55, 0x48, 0x89, 0xe5, 0xe8, 2,    0,    0, 0,    0x5d,
      0xc3,                                                     // push %rbp; mov %rsp, %rbp; call
      0x55, 0x6a, 0,    0xe8, 2,    0,    0,    0, 0x5d, 0xc3,  // push %rbp; push $0; call
      0x55, 0x48, 0x89, 0xe5, 0x90, 0x5d, 0xc2, 8, 0};          // ...; nop; pop %rbp; ret $8
  void* const code = MapCodePage();
  if (code == MAP_FAILED) GTEST_SKIP() << "no executable memory";
  std::ranges::copy(program, static_cast<uint8_t*>(code));
  may_fail = true;
  Step(reinterpret_cast<Function>(code));
  ExpectAgreement(20);
}
#endif

TEST_F(NoTables, RandomCodeAndStacksEndEveryWalk) {
  std::mt19937_64 random(1);
  // Each ends at a page that cannot be read.
  const auto map = [] {
    auto* const words = static_cast<uintptr_t*>(MapPages(3 * PageSize(), MAP_PRIVATE));
    const std::span<uintptr_t> usable(words, 2 * PageSize() / sizeof(uintptr_t));
    EXPECT_EQ(mprotect(words + usable.size(), PageSize(), PROT_NONE), 0);
    return usable;
  };
  const std::span<uintptr_t> code = map();
  const std::span<uintptr_t> stack = map();
  const auto within = [&](std::span<uintptr_t> words) {
    return reinterpret_cast<uintptr_t>(words.data()) + random() % words.size_bytes();
  };
  for (int i = 0; i < 2000; ++i) {
    std::ranges::generate(code, std::ref(random));
    for (uintptr_t& word : stack) word = random() % 2 != 0 ? within(code) : within(stack) & -8;
    const Stack ours = Ours(ContextAt(within(code), within(stack) & -8, within(stack) & -8));
    ASSERT_NE(ours.end, WalkEnd::kWhole) << Describe(ours);
  }
}

#if defined(__x86_64__)
TEST_F(NoTables, InstructionsHaveTheLengthsThatTheAssemblerGaveThem) {
  const uint8_t* next = Load<uint8_t>(kAssembly, "kLengthsAndInstructions");
  ASSERT_TRUE(next != nullptr && *next != 0);
  for (int index = 0; *next != 0; ++index) {
    const size_t length = *next++;
    const std::optional<Instruction> instruction = Decode({next, Instruction::kMaxLength}, 0);
    EXPECT_EQ(instruction ? instruction->length : 0, length) << index;
    EXPECT_FALSE(Decode({next, length - 1}, 0)) << index;
    next += length;
  }
}
#endif

using Compiled = Each;
TEST_P(Compiled, HasItsTrueCallersAtEveryInstruction) {
  const Function function = LoadWork(GetParam());
  function();  // Binding would take most of the steps.
  Step(function);
  ExpectAgreement(3000);
  ExpectLeavesIn({GetParam()});
}
INSTANTIATE_TEST_SUITE_P(, Compiled,
                         ::testing::Values("bare_O0_no-omit.so", "bare_O2_no-omit.so",
                                           "bare_O2_omit.so", "bare_Os_omit.so"));

constexpr char kCallsLibc[] = "int abs(int); int Work(void) { return abs(1) + abs(2) + 1; }";

using Plt = Each;
TEST_P(Plt, HasItsTrueCallersBoundOrNot) {
  Step(Load(Build(kCallsLibc, "-fuse-ld=" + GetParam()), "Work"));
  ExpectAgreement(30);
}
#if defined(__aarch64__)
INSTANTIATE_TEST_SUITE_P(, Plt,
                         ::testing::Values("bfd -Wl,-z,lazy", "bfd -Wl,-z,now",
                                           "bfd -Wl,-z,lazy,-z,pac-plt", "gold -Wl,-z,lazy",
                                           "bfd -nostartfiles -mbranch-protection=bti -Wl,-z,lazy",
                                           "lld -Wl,-z,lazy", "lld -Wl,-z,now",
                                           "mold -Wl,-z,lazy"));

// libunwind 1.6 cannot read the tables of code that signs its return addresses.
INSTANTIATE_TEST_SUITE_P(Signed, Compiled,
                         ::testing::Values("key_a.so", "key_b.so", "bare_key_a.so",
                                           "bare_key_b.so"));

#define PUSH "str x19, [sp, #-16]!; .cfi_adjust_cfa_offset 16;"
#define HIDDEN_JUMP "adr x0, 1f-1; add x0, x0, #1; br x0; 1:"
#define POP "ldr x19, [sp], #16; .cfi_adjust_cfa_offset -16;"
#else
#define PUSH "push %rbx; .cfi_adjust_cfa_offset 8;"
#define HIDDEN_JUMP "lea 1f-1(%rip), %rax; add $1, %rax; jmp *%rax; 1:"
#define POP "pop %rbx; .cfi_adjust_cfa_offset -8;"

INSTANTIATE_TEST_SUITE_P(
    , Plt,
    ::testing::Values("bfd -Wl,-z,lazy,--no-ld-generated-unwind-info",
                      "bfd -Wl,-z,lazy,-z,ibtplt,--no-ld-generated-unwind-info",
                      "bfd -Wl,-z,lazy,-z,ibtplt", "bfd -Wl,-z,now", "gold -Wl,-z,lazy",
                      "gold -Wl,-z,now", "lld -Wl,-z,lazy", "lld -Wl,-z,now",
                      "lld -Wl,-z,lazy,-z,force-ibt", "lld -Wl,-z,now,-z,retpolineplt",
                      "mold -Wl,-z,lazy", "mold -Wl,-z,now"));

// Its stubs share their last two instructions, with two more words on the stack on a first call.
TEST_F(NoTables, ALazyRetpolinePltIsNeverWrong) {
  const Function function =
      Load(Build(kCallsLibc, "-fuse-ld=lld -Wl,-z,lazy,-z,retpolineplt"), "Work");
  may_fail = true;
  Step(function);
  may_fail = false;
  Step(function);
  ExpectAgreement(30);
}
#endif

// Only its description leads out of this function.
constexpr char kNeedsItsTable[] =
    "asm(\".globl Work; Work: .cfi_startproc;" PUSH HIDDEN_JUMP POP R"(ret; .cfi_endproc");
  const char kLikeAnEntry[16] __attribute__((aligned(4))) = {12, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R'};
)";

using NoIndex = Each;
TEST_P(NoIndex, DescriptionsAreFoundAllTheSame) {
  Step(Load(Build(kNeedsItsTable, "-Wl,--no-eh-frame-hdr -fuse-ld=" + GetParam()), "Work"));
  ExpectAgreement(10);
}
INSTANTIATE_TEST_SUITE_P(, NoIndex,
                         ::testing::Values("bfd", "bfd -Wl,-z,noseparate-code,--build-id=none",
                                           "gold", "lld", "mold"));

TEST_F(NoTables, EveryFunctionOfALargeFileWithNoIndexIsFoundWhereverItIsLoaded) {
  // Every other one is in another section, so that they are described out of order.
  const std::string path = Build(R"(
    asm(".globl Work; Work: .rept 50000;"
        ".text; .cfi_startproc; ret; .cfi_endproc;"
        ".section .text.unlikely; .cfi_startproc; ret; .cfi_endproc; .endr");
  )",
                                 "-Wl,--no-eh-frame-hdr");
  for (int i = 0; i < 2; ++i) {
    void* const handle = dlopen(path.c_str(), RTLD_NOW);
    const auto first = reinterpret_cast<uintptr_t>(dlsym(handle, "Work"));
    const std::optional<Module> module = Module::Containing(first);
    ASSERT_TRUE(module && module->Tables().index.empty());
    constexpr uintptr_t kReturnSize = kHasLinkRegister ? 4 : 1;
    for (uintptr_t pc = first; pc < first + 50000 * kReturnSize; pc += kReturnSize) {
      const std::optional<FrameDescription> found = FindFrameDescription(module->Tables(), pc);
      ASSERT_TRUE(found && found->function.begin == pc);
    }
    dlclose(handle);
    ASSERT_NE(mmap(reinterpret_cast<void*>(module->range().begin), PageSize(), PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
              MAP_FAILED);
  }
}

TEST_F(NoTables, GmpHasItsTrueCallersAtEveryInstruction) {
  using Limbs = std::array<uint64_t, 64>;
  using Multiply = void(uint64_t*, const uint64_t*, int64_t, const uint64_t*, int64_t);
  using Divide =
      void(uint64_t*, uint64_t*, int64_t, const uint64_t*, int64_t, const uint64_t*, int64_t);
  static Multiply* const multiply = Load<Multiply>("libgmp.so.10", "__gmpn_mul");
  static Divide* const divide = Load<Divide>("libgmp.so.10", "__gmpn_tdiv_qr");
  if (multiply == nullptr) GTEST_SKIP() << "no GMP";
  const Function arithmetic = [] {
    Limbs factor, product, quotient, remainder;
    factor.fill(0x123456789abcdef1);
    multiply(product.data(), factor.data(), 30, factor.data(), 29);
    multiply(product.data(), factor.data(), 13, factor.data(), 13);
    divide(quotient.data(), remainder.data(), 0, product.data(), 26, factor.data(), 7);
  };
  arithmetic();
  Step(arithmetic);
  ExpectAgreement(5000);
  ExpectLeavesIn({"libgmp"});
}

}  // namespace
}  // namespace profrt
