#include "runtime/signals/action_mapping.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace profrt::signals {

// No signal is ever delivered here.
Route ProfrtRouteSignal(int, siginfo_t*, ucontext_t*, uintptr_t, size_t) { return {}; }

namespace {

constexpr uintptr_t kHandler = 0x1234;

Action RandomAction(std::mt19937_64& random) {
  constexpr uint64_t kFlags =
      SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND | kHasRestorer;
  constexpr std::array<uintptr_t, 3> kHandlers = {kDefault, kIgnore, kHandler};
  return {kHandlers[random() % kHandlers.size()], random() & kFlags, random(), random()};
}

TEST(ActionMapping, TheHostReadsBackWhatItSet) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const SignalUse use = {static_cast<int>(1 + random() % kLastSignal), random() % 2 == 0};
    const Action host = RandomAction(random);
    const Action real = ForKernel(use, host, random() % kEntryCount);
    ASSERT_EQ(EntryAt(real.handler) ? ForHost(use, real, host) : real, host) << "case " << i;
  }
}

TEST(ActionMapping, FaultsAndTheReservedSignalAlwaysReachUsWithTheirDetails) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 1000; ++i) {
    for (const int signo : {SIGSEGV, SIGBUS, kReserved}) {
      const Action real = ForKernel({signo, true}, RandomAction(random), 3);
      ASSERT_EQ(EntryAt(real.handler), 3);
      ASSERT_EQ(real.flags & (SA_SIGINFO | SA_RESETHAND), SA_SIGINFO);
    }
  }
}

TEST(ActionMapping, NoHandlerOfTheHostsBlocksSamples) {
  const Action real = ForKernel({SIGUSR1, false}, {kHandler, 0, 0, ~uint64_t{0}}, 0);
  EXPECT_EQ(real.mask, ~Bit(kReserved));
}

TEST(ActionMapping, ASampleBlocksAllButFaults) {
  EXPECT_EQ(ForKernel({kReserved, true}, {}, 0).mask, ~kFaults);
}

TEST(ActionMapping, TheKernelItselfIgnoresOrEndsOnASignalThatWeDoNotOwn) {
  for (const uintptr_t handler : {kDefault, kIgnore}) {
    const Action host = {handler, SA_NOCLDWAIT, 0, Bit(SIGHUP)};
    EXPECT_EQ(ForKernel({SIGCHLD, false}, host, 0), host);
  }
}

TEST(ActionMapping, AChangeThatOnlyTheKernelSawIsReadBack) {
  const SignalUse use = {SIGALRM, false};
  const Action host = {kHandler, SA_RESTART, 0, 0};
  Action real = ForKernel(use, host, 0);
  real.flags &= ~uint64_t{SA_RESTART};
  EXPECT_EQ(ForHost(use, real, host), (Action{kHandler, 0, 0, 0}));
}

}  // namespace
}  // namespace profrt::signals
