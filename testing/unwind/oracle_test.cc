// Our unwinder against libunwind, frame for frame. Stepping interrupts every
// instruction, so it reaches the prologues and stubs that a timer would hit once in a million.

#include <gtest/gtest.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <array>
#include <csignal>
#include <string>
#include <thread>

#include "runtime/format/layout.h"
#include "runtime/unwind/unwinder.h"
#include "testing/unwind/stepping.h"

namespace profrt {
namespace {

#if defined(__x86_64__)
#define TRAP "int3"
constexpr uintptr_t kSignalReturnSize = 9;
#else
#define TRAP "brk #0"
constexpr uintptr_t kSignalReturnSize = 8;
#endif

// What a handler returns to.
const uintptr_t signal_return = [] {
  static uintptr_t address;
  signal(SIGUSR1, [](int) { address = reinterpret_cast<uintptr_t>(__builtin_return_address(0)); });
  raise(SIGUSR1);
  return address;
}();

Stack Libunwinds(ucontext_t& context) {
  unw_cursor_t cursor;
  unw_init_local2(&cursor, reinterpret_cast<unw_context_t*>(&context), UNW_INIT_SIGNAL_FRAME);
  Stack stack;
  int more = 1;
  for (bool was_interrupted = true; more > 0 && stack.depth < stack.addresses.size();) {
    unw_word_t pc = 0;
    unw_get_reg(&cursor, UNW_REG_IP, &pc);
    stack.addresses[stack.depth++] = was_interrupted ? pc : pc - 1;
    was_interrupted = pc - signal_return < kSignalReturnSize;
    more = unw_step(&cursor);
  }
  stack.end = more == 0 ? WalkEnd::kWhole : more > 0 ? WalkEnd::kTruncated : WalkEnd::kFailed;
  return stack;
}

// Where there is none, libunwind guesses.
bool HasDescription(uintptr_t pc) {
  unw_proc_info_t info;
  return unw_get_proc_info_by_ip(unw_local_addr_space, pc, &info, nullptr) == 0;
}

void CompareStep(ucontext_t& context) {
  // libunwind can only guess in code with no description, such as some PLT stubs and the
  // __memmove_chk of glibc 2.41. That code makes no calls, so its callers follow from the last
  // step.
  static Stack expected;
  static bool was_in_stub = false;
  static uintptr_t last_sp = 0;
  const uintptr_t sp = StackPointer(context);
  const uintptr_t pushed = std::exchange(last_sp, sp) - sp;
  const bool is_in_stub = !HasDescription(ProgramCounter(context));
  // Where a call leaves its return address in a register, libunwind's first guess is right.
  if (is_in_stub && (was_in_stub || (!kHasLinkRegister && pushed <= sizeof sp))) {
    if (!was_in_stub && pushed != 0) {
      expected.addresses[0] = Memory::At(sp) - 1;
      std::shift_right(expected.addresses.begin(), expected.addresses.begin() + ++expected.depth,
                       1);
    }
    expected.addresses[0] = ProgramCounter(context);
  } else {
    expected = Libunwinds(context);
  }
  was_in_stub = is_in_stub;
  tally.Compare(Ours(context), expected);
}

// GoogleTest's frames would double what libunwind has to do.
template <typename Work>
void OnShallowStack(const Work& work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20);
  const auto run = [](void* arg) {
    NoteOwnStack();
    (*static_cast<const Work*>(arg))();
    return arg;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, run, const_cast<Work*>(&work)), 0);
  pthread_join(thread, nullptr);
}

class Unwinding : public SteppingTest {
 protected:
  // Its cache takes an interrupted instruction for a return address of the same value. On arm64
  // the two have the same rule, and with no cache it would open each frame's file at every step.
  Unwinding() {
    unw_set_caching_policy(unw_local_addr_space,
                           kHasLinkRegister ? UNW_CACHE_GLOBAL : UNW_CACHE_NONE);
  }
};

class EachBuild : public Unwinding, public ::testing::WithParamInterface<std::string> {};

TEST_P(EachBuild, AgreesAtEveryInstruction) {
  const Function work = LoadWork(GetParam());
  Handle<CompareStep>(SIGTRAP);
  constexpr size_t kStacks = 25000;
  if constexpr (kHasLinkRegister) {
    // libunwind crashes on glibc's description of lazy binding. no_tables_test.cc steps through
    // that.
    work();
    while (tally.count < kStacks) OnShallowStack([&] { StepThrough(work); });
  } else {
    // The first call binds each function, through the loader.
    OnShallowStack([&] { StepThrough(work); });
    ExpectLeavesIn({"ld-linux"});
  }
  ExpectAgreement(kStacks);
  ExpectLeavesIn({GetParam(), "libc.so", "libstdc++", "linux-vdso"});
}

INSTANTIATE_TEST_SUITE_P(Builds, EachBuild,
                         ::testing::Values("O0_no-omit_lld.so", "O0_omit_bfd.so",
                                           "O2_no-omit_bfd.so", "O2_omit_lld.so"));

TEST_F(Unwinding, AgreesThroughNestedSignalFramesOnEitherStack) {
  static std::array<char, 256 << 10> other_stack;
  stack_t alternate = {other_stack.data(), 0, other_stack.size()};
  ASSERT_EQ(sigaltstack(&alternate, nullptr), 0);
  Handle<CompareStep>(SIGTRAP);
  // A handler starts with no stepping.
  struct sigaction action = {};
  action.sa_handler = [](int signo) {
    StepThrough([] {
      char text[32];
      snprintf(text, sizeof text, "%d", rand());
    });
    if (signo == SIGUSR1) StepThrough([] { tgkill(getpid(), gettid(), SIGUSR2); });
  };
  for (const int flags : {0, SA_ONSTACK}) {
    action.sa_flags = flags;
    sigaction(SIGUSR1, &action, nullptr);
    sigaction(SIGUSR2, &action, nullptr);
    StepThrough([] { tgkill(getpid(), gettid(), SIGUSR1); });
  }
  alternate.ss_flags = SS_DISABLE;
  sigaltstack(&alternate, nullptr);
  ExpectAgreement(1000);
}

void CompareSample(ucontext_t& context) {
  const Stack ours = Ours(context);
  // glibc leaves the end of clone undescribed. Only a whole stack can be asked for there.
  tally.Compare(ours, HasDescription(ProgramCounter(context)) ? Libunwinds(context) : ours);
}

// Each signal comes a short, varying time after the last was handled, so that the work goes on.
thread_local timer_t sample_timer;
void ArmSampleTimer() {
  const itimerspec soon = {{}, {0, static_cast<int64_t>(15'000 + tally.count * 7919 % 20'000)}};
  timer_settime(sample_timer, 0, &soon, nullptr);
}

void CompareAndArm(ucontext_t& context) {
  CompareSample(context);
  ArmSampleTimer();
}

template <typename Work>
void SampleUntil(size_t count, const Work& work) {
  Handle<CompareAndArm>(SIGPROF);
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGPROF;
  event._sigev_un._tid = gettid();
  ASSERT_EQ(timer_create(CLOCK_MONOTONIC, &event, &sample_timer), 0);
  ArmSampleTimer();
  while (tally.count < count) work();
  timer_delete(sample_timer);
}

TEST_F(Unwinding, AgreesInContendedLocksAndTheVdso) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const auto contend = [&] {
    NoteOwnStack();
    SampleUntil(6000, [&] {
      pthread_mutex_lock(&mutex);
      timespec now;
      clock_gettime(CLOCK_MONOTONIC, &now);
      pthread_mutex_unlock(&mutex);
    });
  };
  std::thread other(contend);
  contend();
  other.join();
  ExpectAgreement(6000);
  ExpectLeavesIn({"libc.so", "linux-vdso"});
}

TEST_F(Unwinding, AgreesWhileThreadsStartAndEnd) {
  Handle<CompareSample>(SIGUSR1);
  SampleUntil(5000, [] {
    pthread_t thread;
    ASSERT_EQ(pthread_create(
                  &thread, nullptr, [](void* arg) { return arg; }, nullptr),
              0);
    // It arrives as glibc unblocks signals in the new thread, or as that thread ends.
    pthread_kill(thread, SIGUSR1);
    pthread_join(thread, nullptr);
  });
  ExpectAgreement(5000);
}

Stack caught;
void Catch(ucontext_t& context) { caught = Ours(context); }

[[gnu::noinline]] void TrapBelow(size_t frames) {
  if (frames == 0) {
    asm volatile(TRAP);
  } else {
    TrapBelow(frames - 1);
  }
  asm volatile("");
}

TEST_F(Unwinding, TheDeepestStackThatFitsIsWholeAndTheNextIsMarked) {
  Handle<Catch>(SIGTRAP);
  TrapBelow(0);
  const size_t room = format::kMaxFrames - caught.depth;
  for (const size_t extra : {0, 1, 1000}) {
    TrapBelow(room + extra);
    EXPECT_EQ(caught.depth, 1024);
    EXPECT_EQ(caught.end, extra == 0 ? WalkEnd::kWhole : WalkEnd::kTruncated) << extra;
  }
}

// Traps with another return address in its frame, and then puts the real one back.
extern "C" void TrapReturningTo(uintptr_t address);
// Traps in code with no description, with this frame pointer. Nothing else leads to its caller: the
// stack pointer is elsewhere, and the way on is a computed jump.
extern "C" void TrapWithFramePointer(uintptr_t address);
#if defined(__x86_64__)
asm(R"(
  .pushsection .text
TrapReturningTo:
  .cfi_startproc
  xchg %rdi, (%rsp)
  int3
  xchg %rdi, (%rsp)
  ret
  .cfi_endproc
TrapWithFramePointer:
  xchg %rdi, %rbp
  lea 1f-1(%rip), %rax
  sub $4096, %rsp
  movq $0, (%rsp)
  int3
  add $1, %rax
  jmp *%rax
1:
  add $4096, %rsp
  xchg %rdi, %rbp
  ret
  .popsection
)");
#else
asm(R"(
  .pushsection .text
TrapReturningTo:
  .cfi_startproc
  mov x1, x30
  mov x30, x0
  brk #0
  ret x1
  .cfi_endproc
TrapWithFramePointer:
  mov x1, x29
  mov x29, x0
  sub x2, x30, #1
  mov x30, #0
  adr x3, 1f - 1
  sub sp, sp, #4096
  brk #0
  add x3, x3, #1
  br x3
1:
  add sp, sp, #4096
  mov x29, x1
  add x30, x2, #1
  ret
  .popsection
)");
#endif

TEST_F(Unwinding, AWalkThatMeetsJunkIsMarkedAndNeverFaults) {
  Handle<Catch>(SIGTRAP);
  void* const hole = MapPages(PageSize(), MAP_PRIVATE);
  munmap(hole, PageSize());
  for (const uintptr_t junk :
       {uintptr_t{8}, reinterpret_cast<uintptr_t>(hole) + 8, uintptr_t{1} << 62, UINTPTR_MAX - 7,
        reinterpret_cast<uintptr_t>(&caught.addresses[100])}) {
    for (const auto trap : {TrapReturningTo, TrapWithFramePointer}) {
      trap(junk);
      EXPECT_EQ(caught.end, WalkEnd::kFailed) << std::hex << junk << ": " << Describe(caught);
      EXPECT_EQ(caught.depth, 1) << std::hex << junk << ": " << Describe(caught);
    }
  }
}

void KillOnAnyCallButReturnAndExit() {
  sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_rt_sigreturn, 2, 0),
                         BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 1, 0),
                         BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
                         BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  const sock_fprog filter = {std::size(steps), steps};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) _exit(2);
}

void CheckWhole(ucontext_t& context) {
  // Code with no description has to be read, and the kernel is asked about its pages.
  const std::optional<Module> module = Module::Containing(ProgramCounter(context));
  if (module && !FindFrameDescription(module->Tables(), ProgramCounter(context))) return;
  const Stack ours = Ours(context);
  tally.Compare(ours, ours);
}

TEST_F(Unwinding, MakesNoSystemCallOnTheThreadsOwnStack) {
  if (prctl(PR_GET_SECCOMP) < 0) GTEST_SKIP() << "no seccomp";
  Handle<CheckWhole>(SIGTRAP);
  EXPECT_EXIT(
      {
        const Function work = LoadWork("O2_no-omit_bfd.so");
        work();  // So that the work itself needs no more memory. The unwinder's cache stays cold.
        KillOnAnyCallButReturnAndExit();
        StepThrough(work);
        _exit(tally.count > 1000 && tally.mismatch_count == 0 ? 0 : 1);
      },
      ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace profrt
