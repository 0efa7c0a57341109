// What each fuzz target defines.
#ifndef PROFRT_TESTING_FUZZ_TARGET_H_
#define PROFRT_TESTING_FUZZ_TARGET_H_

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

// Aborts on a fault.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace profrt::testing {

inline void Require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", property);
  std::abort();
}

// Stands in for the fuzzer in a unit test. Small bytes are favoured, as opcodes and lengths are.
inline void FeedSeededInputs(int count, size_t max_size) {
  std::mt19937 random(1);
  for (int i = 0; i < count; ++i) {
    std::vector<uint8_t> input(random() % max_size);
    for (uint8_t& byte : input) byte = random() % (random() % 2 == 0 ? 256 : 24);
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
}

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_FUZZ_TARGET_H_
