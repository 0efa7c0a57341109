#include "runtime/interpreters/python/line_table.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace profrt::interpreters::python {
namespace {

constexpr uint8_t Entry(int form, int instructions) {
  return 0x80 | form << 3 | (instructions - 1);
}

TEST(LineTable, FollowsEachForm) {
  const std::vector<uint8_t> table = {
      Entry(3, 2),  0x12,                 // The same line, with columns in one byte.
      Entry(12, 1), 4,    9,              // Two lines on.
      Entry(15, 1),                       // No line.
      Entry(14, 1), 0x48, 0x03, 0, 1, 1,  // 100 lines on.
      Entry(13, 8), 0x07,                 // Three lines back.
  };
  const std::vector<uint32_t> lines = {10, 10, 12, 12, 112, 109};
  for (uint32_t index = 0; index < lines.size(); ++index)
    EXPECT_EQ(FindLine(table, 10, index), lines[index]) << index;
  EXPECT_EQ(FindLine(table, 10, 12), 109);
  EXPECT_EQ(FindLine(table, 10, 13), 0);
}

TEST(LineTable, JunkGivesNoNegativeLine) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    std::vector<uint8_t> table(random() % 24);
    for (uint8_t& byte : table) byte = random();
    ASSERT_GE(static_cast<int32_t>(FindLine(table, 1, random() % 40)), 0);
  }
}

}  // namespace
}  // namespace profrt::interpreters::python
