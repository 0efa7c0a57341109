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

#include "runtime/arch/context.h"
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

// The true stack at each step, from a list of the calls that were seen to be made.
class CallList {
 public:
  void Clear() { calls_.depth = outer_.depth = 0; }
  Stack Step(const ucontext_t& context);

 private:
  void FollowCalls(const ucontext_t& context);

  Stack outer_;
  Stack calls_;
  std::array<uintptr_t, format::kMaxFrames> slots_;
  uintptr_t last_pc_ = 0;  // 0 at the first step.
  uintptr_t last_sp_ = 0;
};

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

using Visitor = void (*)(ucontext_t&);
void VisitSignal(int signo, ucontext_t& context, Visitor visit);

template <Visitor kVisit>
void Handle(int signo) {
  struct sigaction action = {};
  action.sa_sigaction = [](int number, siginfo_t*, void* context) {
    const int saved_errno = errno;
    VisitSignal(number, *static_cast<ucontext_t*>(context), kVisit);
    errno = saved_errno;
  };
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signo, &action, nullptr);
}

// Calls a function, and has the visitor of SIGTRAP see it before each instruction.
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
