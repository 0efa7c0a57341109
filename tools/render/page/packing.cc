#include "tools/render/page/packing.h"

#include <numeric>

#include "tools/profile/profile.h"

namespace profrt::tools::page {

std::string Pack(std::span<const uint64_t> numbers) {
  std::string text;
  for (uint64_t rest : numbers) {
    do {
      const char digit = static_cast<char>('?' + rest % 32 + (rest < 32 ? 0 : 32));
      text += digit == '\\' ? '>' : digit;
      rest /= 32;
    } while (rest != 0);
  }
  return text;
}

std::string PackRising(std::span<const uint64_t> numbers) {
  Numbers steps(numbers.size());
  std::adjacent_difference(numbers.begin(), numbers.end(), steps.begin());
  return Pack(steps);
}

std::array<std::string, 2> PackRepeated(std::span<const uint64_t> numbers) {
  Interner<uint64_t> interner;
  Numbers distinct;
  Numbers indexes;
  for (const uint64_t number : numbers) indexes.push_back(interner.Intern(number, distinct));
  return {Pack(distinct), Pack(indexes)};
}

}  // namespace profrt::tools::page
