#include "runtime/base/guard.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <cstdlib>

namespace profrt {
namespace {

class Guard : public ::testing::Test {
 protected:
  Guard() {
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t* info, void* context) {
      if (!RecoverFromFault(info->si_addr, *static_cast<ucontext_t*>(context))) _exit(kUnrecovered);
    };
    sigaction(SIGSEGV, &action, &before_);
  }
  ~Guard() override { sigaction(SIGSEGV, &before_, nullptr); }

  int Fault() const { return forbidden_[1]; }

  static constexpr int kUnrecovered = 7;
  volatile char* const forbidden_ =
      static_cast<char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  struct sigaction before_ = {};
};

TEST_F(Guard, StopsAtTheFaultAndSaysWhere) {
  volatile int steps = 0;
  EXPECT_TRUE(Guarded([&] { steps = 1; }));
  EXPECT_FALSE(Guarded([&] {
    steps = 2;
    Fault();
    steps = 3;
  }));
  EXPECT_EQ(steps, 2);
  EXPECT_EQ(guard_state.fault_address, reinterpret_cast<uintptr_t>(forbidden_ + 1));
}

TEST_F(Guard, OnlyTheInnermostIsLeft) {
  volatile int steps = 0;
  EXPECT_FALSE(Guarded([&] {
    if (!Guarded([&] { Fault(); })) steps = 1;
    if (!Guarded([&] { AbandonGuarded(nullptr); })) steps = steps + 1;
    Fault();
  }));
  EXPECT_EQ(steps, 2);
}

TEST_F(Guard, OtherFaultsAreNotRecovered) {
  const auto exited = ::testing::ExitedWithCode(kUnrecovered);
  EXPECT_EXIT((static_cast<void>(Guarded([&] { Fault(); })), Fault()), exited, "");
  EXPECT_EXIT(static_cast<void>(Guarded([&] { Unguarded([&] { return Fault(); }); })), exited, "");
}

}  // namespace
}  // namespace profrt
