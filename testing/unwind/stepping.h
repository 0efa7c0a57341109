// Runs the unwinder at every instruction of some work, and tallies its answers against others.
#ifndef PROFRT_TESTING_UNWIND_STEPPING_H_
#define PROFRT_TESTING_UNWIND_STEPPING_H_

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <string>

#include "runtime/format/layout.h"
#include "runtime/unwind/unwinder.h"

namespace profrt {

// A frame's address is inside its instruction, so a caller's is its return address minus one.
struct Stack {
  std::span<const uintptr_t> frames() const { return std::span(addresses).first(depth); }
  bool operator==(const Stack& other) const {
    return end == other.end && std::ranges::equal(frames(), other.frames());
  }

  std::array<uintptr_t, format::kMaxFrames> addresses;
  size_t depth = 0;
  WalkEnd end = WalkEnd::kWhole;
};

std::string FileOf(uintptr_t address);
std::string Describe(const Stack& stack);

// Otherwise the unwinder asks the kernel about each page of this thread's stack.
void NoteOwnStack();
Stack Ours(const ucontext_t& context);

inline uintptr_t PcOf(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }

// What the handlers have seen.
struct Tally {
  void Compare(const Stack& ours, const Stack& expected) {
    const size_t index = count++;
    if (index < leaves.size()) leaves[index] = ours.addresses[0];
    if (ours == expected && ours.end == WalkEnd::kWhole) return;
    if (const size_t place = mismatch_count++; place < mismatches.size()) {
      mismatches[place] = {ours, expected};
    }
  }

  std::atomic<size_t> count = 0;
  std::atomic<size_t> mismatch_count = 0;
  std::array<uintptr_t, 1 << 18> leaves;
  std::array<std::pair<Stack, Stack>, 8> mismatches;
};
extern Tally tally;
extern SiteCache* cache;
extern uintptr_t signal_return;  // What a handler returns to.

template <void (*kVisit)(ucontext_t&)>
void Handle(int signo) {
  struct sigaction action = {};
  action.sa_sigaction = [](int, siginfo_t*, void* context) {
    const int saved_errno = errno;
    kVisit(*static_cast<ucontext_t*>(context));
    errno = saved_errno;
  };
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signo, &action, nullptr);
  sigaction(signo, nullptr, &action);
  signal_return = reinterpret_cast<uintptr_t>(action.sa_restorer);
}

// Calls a function with the trap flag set.
extern "C" void StepThrough(void (*function)());

class SteppingTest : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    ASSERT_TRUE(PrepareUnwinder());
    NoteOwnStack();
  }

  SteppingTest() {
    cache = SiteCache::Create();
    tally.count = 0;
    tally.mismatch_count = 0;
  }

  static void ExpectAgreement(size_t at_least) {
    std::cout << tally.count << " stacks\n";
    EXPECT_GE(tally.count, at_least);
    EXPECT_EQ(tally.mismatch_count, 0);
    for (size_t i = 0; i < std::min(tally.mismatch_count.load(), tally.mismatches.size()); ++i) {
      ADD_FAILURE() << "ours:   " << Describe(tally.mismatches[i].first)
                    << "theirs: " << Describe(tally.mismatches[i].second);
    }
  }

  static void ExpectLeavesIn(std::initializer_list<std::string> files) {
    std::map<uintptr_t, uintptr_t> by_page;
    for (size_t i = 0; i < std::min(tally.count.load(), tally.leaves.size()); ++i) {
      by_page[tally.leaves[i] / PageSize()] = tally.leaves[i];
    }
    for (const std::string& file : files) {
      EXPECT_TRUE(std::ranges::any_of(by_page, [&](const auto& page) {
        return FileOf(page.second).starts_with(file);
      })) << file;
    }
  }

  using Function = void (*)();
  static Function LoadWork(const std::string& library) {
    void* const handle = dlopen(("testing/unwind/" + library).c_str(), RTLD_LAZY);
    EXPECT_NE(handle, nullptr) << dlerror();
    return reinterpret_cast<Function>(dlsym(handle, "Work"));
  }
};

}  // namespace profrt

#endif  // PROFRT_TESTING_UNWIND_STEPPING_H_
