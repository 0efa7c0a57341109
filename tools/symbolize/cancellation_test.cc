#include <dlfcn.h>

#include <array>

#include "gtest/gtest.h"
#include "tools/symbolize/symbolizer.h"

namespace profrt::tools {
namespace {

using Names = std::vector<std::string>;

// Those of a stack that ends in the helpers, under `function` of the stripped library.
Names NamesUnder(const char* function) {
  void* const address = dlsym(dlopen("tools/symbolize/libc.so.99", RTLD_NOW), function);
  Dl_info library = {};
  if (dladdr(address, &library) == 0) return {};
  std::array<uintptr_t, 3> stack = {};
  reinterpret_cast<void (*)(uintptr_t*)>(address)(stack.data());

  Profile profile;
  profile.sample_types = {{"samples", "count"}};
  profile.label_sets.emplace_back();
  const auto base = reinterpret_cast<uintptr_t>(library.dli_fbase);
  profile.mappings.push_back(
      {base, base + (1 << 20), 0, profile.strings.Intern(library.dli_fname)});
  for (const uintptr_t return_address : stack)
    profile.locations.push_back({0, return_address - 1, {}});
  profile.AddSample(std::array<uint32_t, 3>{0, 1, 2}, std::array<int64_t, 1>{1}, 0);
  Symbolizer().Symbolize(profile, "");
  return profile.FunctionNames(profile.samples[0]);
}

TEST(CancellationHelpers, LeaveTheirTimeToTheFunctionThatCalledThem) {
  EXPECT_EQ(NamesUnder("CallsHelper"), Names{"CallsHelper"});
}

TEST(CancellationHelpers, TakeTheNameOfAFunctionThatJumpedToThem) {
  EXPECT_EQ(NamesUnder("CallsRead"), (Names{"__read", "CallsRead"}));
}

TEST(CancellationHelpers, StayAsOneFrameWhereThatFunctionIsNotKnown) {
  EXPECT_EQ(NamesUnder("CallsReadByPointer"), (Names{"__syscall_cancel", "CallsReadByPointer"}));
}

}  // namespace
}  // namespace profrt::tools
