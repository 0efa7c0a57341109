// Whole programs with hand-written assembly or no index, under the library, with either engine.

#include <gtest/gtest.h>

#include <fstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

// Both count their argument down to 0. Only its table leads out of the second.
#if defined(__x86_64__)
constexpr char kFrameless[] = "1: dec %rdi; jnz 1b; ret";
constexpr char kNeedsItsTable[] =
    ".cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; lea 2f-1(%rip), %rax;"
    "1: dec %rdi; jnz 1b; add $1, %rax; jmp *%rax; 2: pop %rbx; .cfi_adjust_cfa_offset -8; ret; "
    ".cfi_endproc";
#else
constexpr char kFrameless[] = "1: subs x0, x0, #1; b.ne 1b; ret";
constexpr char kNeedsItsTable[] =
    ".cfi_startproc; str x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16;"
    "adr x30, 2f-1; 1: subs x0, x0, #1; b.ne 1b; add x1, x30, #1; br x1;"
    "2: ldr x30, [sp], #16; .cfi_def_cfa_offset 0; .cfi_restore x30; ret; .cfi_endproc";
#endif

class Programs : public ::testing::TestWithParam<std::string> {
 protected:
  static Recording Record(const std::vector<std::string>& argv) {
    return Profile(argv, {{"PROFRT_UNWINDER", GetParam()}}).recording;
  }

  // `Leaf` is in `assembly`.
  static void ExpectCallersOfLeaf(const std::string& assembly, const std::string& options) {
    const std::string path = FreshPath("program");
    std::ofstream(path + ".c") << "asm(\".text; .type Leaf, @function; Leaf: " << assembly
                               << R"(; .size Leaf, . - Leaf");
      #include <time.h>
      void Leaf(long);
      void (*volatile leaf)(long) = Leaf;
      __attribute__((noinline)) void Caller(void) { leaf(10000000); asm(""); }
      int main(void) { while (clock() < CLOCKS_PER_SEC / 5) Caller(); })";
    const Outcome built = Execute({"sh", "-c", "gcc -O2 $0.c -o $0 " + options, path});
    ASSERT_EQ(built.status, 0) << built.err;
    const Recording recording = Record({path});
    EXPECT_GT(recording.SecondsIn("Leaf"), 0);
    for (const Sample& sample : recording.samples) {
      if (!sample.Has("Leaf")) continue;
      ASSERT_TRUE(sample.IsWhole());
      ASSERT_GE(sample.stack.size(), 3);
      EXPECT_EQ(sample.stack[1], "Caller");
      EXPECT_EQ(sample.stack[2], "main");
    }
  }
};

TEST_P(Programs, ALeafWithNoTableKeepsItsCaller) {
  ExpectCallersOfLeaf(kFrameless, "-fno-omit-frame-pointer");
}

TEST_P(Programs, AProgramWithNoIndexIsUnwoundByItsTables) {
  ExpectCallersOfLeaf(kNeedsItsTable, "-Wl,--no-eh-frame-hdr");
}

TEST_P(Programs, OpenSslsAesGcmIsWhole) {
  if (Execute({"sh", "-c", "command -v openssl"}).status != 0) GTEST_SKIP() << "no openssl";
  const Recording recording =
      Record({"openssl", "speed", "-seconds", "1", "-bytes", "16384", "-evp", "aes-128-gcm"});
  EXPECT_GT(recording.Seconds(), 0);
  EXPECT_EQ(recording.Seconds([](const Sample& sample) { return !sample.IsWhole(); }), 0);
}

INSTANTIATE_TEST_SUITE_P(, Programs, ::testing::Values("builtin", "libunwind"),
                         [](const auto& engine) { return engine.param; });

}  // namespace
}  // namespace profrt::testing
