// Opcodes are written as DWARF 5 numbers them, in sections 7.7.1 and 7.24.

#include "runtime/unwind/eh_frame.h"

#include <gtest/gtest.h>

#include <random>
#include <tuple>
#include <vector>

#include "runtime/unwind/expression.h"
#include "testing/fuzz/frame_tables.h"
#include "testing/fuzz/target.h"

namespace profrt {
namespace {

using testing::FrameTables;

struct Code : std::vector<uint8_t> {
  using vector::vector;

  Code& Fixed(uint64_t value, size_t size = 1) {
    for (; size > 0; --size, value >>= 8) push_back(value & 0xff);
    return *this;
  }
  Code& Uleb(uint64_t value) {
    for (; value >= 0x80; value >>= 7) Fixed(value | 0x80);
    return Fixed(value);
  }
  Code& Sleb(int64_t value) {
    for (; value < -64 || value >= 64; value >>= 7) Fixed(value | 0x80);
    return Fixed(value & 0x7f);
  }
};

TEST(DwarfReader, NumbersRoundTripAndFailWhenCut) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 10000; ++i) {
    const int64_t value = static_cast<int64_t>(random()) >> random() % 64;
    Code code;
    DwarfReader whole(code.Uleb(value).Sleb(value));
    ASSERT_EQ(whole.Uleb(), static_cast<uint64_t>(value));
    ASSERT_EQ(whole.Sleb(), value);
    ASSERT_TRUE(whole.ok() && whole.rest().empty());
    DwarfReader cut(Bytes(code).first(random() % code.size()));
    cut.Uleb();
    cut.Sleb();
    ASSERT_FALSE(cut.ok());
  }
}

std::optional<FrameRow> RowAt(const FrameTables& made, uintptr_t offset,
                              AddressRange* extent = nullptr) {
  const uintptr_t pc = made.function() + offset;
  const std::optional<FrameDescription> description = FindFrameDescription(made.tables(), pc);
  return description ? FindFrameRow(made.tables(), *description, pc, extent) : std::nullopt;
}

std::vector<int64_t> Flatten(const FrameRow& row) {
  std::vector<int64_t> numbers = {row.cfa.kind, row.cfa.value, row.cfa_offset};
  for (const RegisterRule rule : row.registers) {
    numbers.push_back(rule.kind);
    numbers.push_back(rule.value);
  }
  return numbers;
}

// Writes a random program, and keeps the row that it should give.
struct ProgramModel {
  explicit ProgramModel(unsigned seed) : random(seed) {
    initial.cfa = {RegisterRule::kInRegister, kStackPointer};
    initial.cfa_offset = 8;
    initial.registers[kProgramCounter] = {RegisterRule::kAtOffset, -8};
    row = initial;
  }

  void AddRegisterRule() {
    const size_t number = random() % 33;  // Vector registers too.
    const auto n = static_cast<int32_t>(random() % 300);
    const RegisterRule restored = initial.registers[number % kRegisterCount];
    const auto on_register = [&](uint8_t opcode) { return Code{opcode}.Uleb(number); };
    const std::pair<Code, RegisterRule> choices[] = {
        {Code().Fixed(0x80 | number).Uleb(n), {RegisterRule::kAtOffset, -8 * n}},
        {Code().Fixed(0xc0 | number), restored},
        {on_register(0x05).Uleb(n), {RegisterRule::kAtOffset, -8 * n}},
        {on_register(0x06), restored},
        {on_register(0x07), {RegisterRule::kUndefined, 0}},
        {on_register(0x08), {RegisterRule::kUnchanged, 0}},
        {on_register(0x09).Uleb(n), {RegisterRule::kInRegister, n}},
        {on_register(0x11).Sleb(-n), {RegisterRule::kAtOffset, 8 * n}},
        {on_register(0x14).Uleb(n), {RegisterRule::kIsOffset, -8 * n}},
        {on_register(0x15).Sleb(-n), {RegisterRule::kIsOffset, 8 * n}},
        {on_register(0x2f).Uleb(n), {RegisterRule::kAtOffset, 8 * n}}};
    const auto& [bytes, rule] = choices[random() % std::size(choices)];
    Append(bytes);
    if (number < kRegisterCount) row.registers[number] = rule;
  }

  void AddCfaRule() {
    const auto number = static_cast<int32_t>(random() % kRegisterCount);
    const auto n = static_cast<int64_t>(random() % 100000);
    const std::tuple<Code, int32_t, int64_t> choices[] = {
        {Code{0x0c}.Uleb(number).Uleb(n), number, n},
        {Code{0x0d}.Uleb(number), number, row.cfa_offset},
        {Code{0x0e}.Uleb(n), row.cfa.value, n},
        {Code{0x12}.Uleb(number).Sleb(-n), number, 8 * n},
        {Code{0x13}.Sleb(-n), row.cfa.value, 8 * n},
        {Code{0x00, 0x2e}.Uleb(n), row.cfa.value, row.cfa_offset}};
    const auto& [bytes, base, offset] = choices[random() % std::size(choices)];
    Append(bytes);
    row.cfa.value = base;
    row.cfa_offset = offset;
  }

  void RememberOrRestore() {
    if (remembered.empty() || (remembered.size() < 4 && random() % 2 == 0)) {
      code.Fixed(0x0a);
      remembered.push_back(row);
      return;
    }
    code.Fixed(0x0b);
    row = remembered.back();
    remembered.pop_back();
  }

  void Advance() {
    const size_t form = random() % 4;
    const uint32_t distance = 1 + random() % (63 << 2 * form);
    if (form == 0) code.Fixed(0x40 | distance);
    if (form != 0) code.Fixed(0x01 + form).Fixed(distance, size_t{1} << (form - 1));
    rows.emplace_back(location, row);
    location += distance;
    rows.emplace_back(location - 1, row);
  }

  void Append(const Code& bytes) { code.insert(code.end(), bytes.begin(), bytes.end()); }

  std::mt19937 random;
  Code code;
  FrameRow initial = {};
  FrameRow row;
  std::vector<FrameRow> remembered;
  uintptr_t location = 0;
  std::vector<std::pair<uintptr_t, FrameRow>> rows;  // At the first and last address of each.
};

TEST(EhFrame, RowsMatchAModelAtEveryBoundary) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    ProgramModel model(seed);
    for (int i = 0; i < 20; ++i) {
      model.AddRegisterRule();
      if (model.random() % 2 == 0) model.AddCfaRule();
      if (model.random() % 2 == 0) model.RememberOrRestore();
      if (model.random() % 2 == 0) model.Advance();
    }
    model.rows.emplace_back(model.location, model.row);
    model.rows.emplace_back(FrameTables::kFunctionSize - 1, model.row);
    const FrameTables made(model.code);
    for (size_t i = 0; i < model.rows.size(); ++i) {
      const auto& [offset, row] = model.rows[i];
      AddressRange extent;
      ASSERT_EQ(Flatten(RowAt(made, offset, &extent).value()), Flatten(row)) << "seed " << seed;
      ASSERT_EQ(extent.begin - made.function(), model.rows[i & ~1].first) << "seed " << seed;
      ASSERT_EQ(extent.end - made.function(), model.rows[i | 1].first + 1) << "seed " << seed;
    }
    ASSERT_FALSE(RowAt(made, -1) || RowAt(made, FrameTables::kFunctionSize));
  }
}

TEST(EhFrame, AMalformedProgramGivesNoRow) {
  for (const Code& code : {Code{0x0b}, Code(100, 0x0a), Code{0x0c, 7}, Code{0x3f, 0},
                           Code{0x0f, 9, 0x30}, Code{0x0e, 0x80}}) {
    EXPECT_FALSE(RowAt(FrameTables(code), 0)) << ::testing::PrintToString(code);
  }
}

TEST(EhFrame, EveryKindOfRuleRecoversItsRegister) {
  const std::array<uintptr_t, 4> stack = {100, 101, 102, 103};
  const auto sp = reinterpret_cast<uintptr_t>(stack.data());
  const FrameTables made(Code{
      0x0f, 2,  0x77, 32,              // The CFA is rsp + 32.
      0x83, 2,                         // rbx is at CFA - 16.
      0x14, 6,  3,                     // rbp is CFA - 24.
      0x09, 12, 0,                     // r12 is in rax.
      0x10, 13, 3,    0x08, 32, 0x1c,  // r13 is at CFA - 32.
      0x16, 14, 2,    0x23, 5,         // r14 is CFA + 5.
      0x07, 15,                        // r15 is lost.
  });
  Registers callee;
  for (size_t number = 0; number < kRegisterCount; ++number) callee.Set(number, 50 + number);
  callee.Set(kStackPointer, sp);
  Memory memory({});
  const FrameRow row = RowAt(made, 0).value();
  const Registers caller = ApplyFrameRow(made.tables(), row, callee, memory).value();
  std::array<std::optional<uintptr_t>, kRegisterCount> expected = {};
  expected[3] = 102;
  expected[kFramePointer] = sp + 8;
  expected[kStackPointer] = sp + 32;
  expected[12] = 50;
  expected[13] = 100;
  expected[14] = sp + 37;
  expected[kProgramCounter] = 103;
  for (size_t i = 0; i < kRegisterCount; ++i) EXPECT_EQ(caller.Get(i), expected[i]) << i;

  callee.Set(kStackPointer, 64);
  EXPECT_FALSE(ApplyFrameRow(made.tables(), row, callee, memory));
}

TEST(EhFrame, SurvivesDamagedTables) { testing::FeedSeededInputs(100000, 40); }

constexpr uintptr_t kRbx = 1000;

std::optional<uintptr_t> Evaluate(const Code& code) {
  Registers registers;
  registers.Set(3, kRbx);
  Memory memory({});
  return EvaluateExpression(code, std::nullopt, registers, memory);
}

// Appends an expression of at most `depth` levels, and returns its value.
uint64_t AddExpression(std::mt19937_64& random, int depth, Code& code) {
  const auto emit_one = [&](std::initializer_list<std::pair<Code, uint64_t>> choices) {
    const auto& [bytes, value] = choices.begin()[random() % choices.size()];
    code.insert(code.end(), bytes.begin(), bytes.end());
    return value;
  };
  if (depth == 0) {
    static constexpr uint64_t kWord = 0x8877665544332211;
    const auto address = reinterpret_cast<uintptr_t>(&kWord);
    const uint64_t n = random() % 2 == 0 ? random() : random() % 3;
    const auto signed_n = static_cast<int64_t>(n);
    return emit_one({{Code().Fixed(0x30 + n % 32), n % 32},
                     {Code{0x08}.Fixed(n), static_cast<uint8_t>(n)},
                     {Code{0x09}.Fixed(n), static_cast<int8_t>(n)},
                     {Code{0x0a}.Fixed(n, 2), static_cast<uint16_t>(n)},
                     {Code{0x0b}.Fixed(n, 2), static_cast<int16_t>(n)},
                     {Code{0x0c}.Fixed(n, 4), static_cast<uint32_t>(n)},
                     {Code{0x0d}.Fixed(n, 4), static_cast<int32_t>(n)},
                     {Code{0x0e}.Fixed(n, 8), n},
                     {Code{0x10}.Uleb(n), n},
                     {Code{0x11}.Sleb(signed_n), n},
                     {Code{0x73}.Sleb(signed_n), kRbx + n},
                     {Code{0x92, 3}.Sleb(signed_n), kRbx + n},
                     {Code{0x03}.Fixed(address, 8).Fixed(0x06), kWord},
                     {Code{0x03}.Fixed(address, 8).Fixed(0x94).Fixed(2), 0x2211}});
  }
  const uint64_t a = AddExpression(random, static_cast<int>(random() % depth), code);
  const uint64_t b = AddExpression(random, static_cast<int>(random() % depth), code);
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  return emit_one({{{0x1a}, a & b},
                   {{0x1c}, a - b},
                   {{0x1e}, a * b},
                   {{0x21}, a | b},
                   {{0x22}, a + b},
                   {{0x27}, a ^ b},
                   {{0x4f, 0x1a, 0x24}, a << (b & 31)},
                   {{0x4f, 0x1a, 0x25}, a >> (b & 31)},
                   {{0x4f, 0x1a, 0x26}, static_cast<uint64_t>(signed_a >> (b & 31))},
                   {{0x29}, a == b},
                   {{0x2a}, signed_a >= signed_b},
                   {{0x2b}, signed_a > signed_b},
                   {{0x2c}, signed_a <= signed_b},
                   {{0x2d}, signed_a < signed_b},
                   {{0x2e}, a != b},
                   {{0x13, 0x1f}, -a},
                   {{0x13, 0x20}, ~a},
                   {{0x13, 0x96, 0x23, 9}, a + 9},
                   {{0x16, 0x1c}, b - a},
                   {{0x12, 0x1e, 0x22}, a + b * b},
                   {{0x14, 0x1e, 0x22}, a + b * a},
                   {{0x15, 1, 0x1e, 0x22}, a + b * a},
                   {{0x28, 1, 0, 0x20}, b != 0 ? a : ~a},
                   {{0x2f, 1, 0, 0x20, 0x22}, a + b}});
}

TEST(Expression, RandomTreesGiveTheirValue) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 5000; ++i) {
    Code code;
    const uint64_t value = AddExpression(random, i % 4, code);
    ASSERT_EQ(Evaluate(code), value) << ::testing::PrintToString(code);
  }
}

TEST(Expression, WhatCannotBeKnownGivesNothing) {
  for (const Code& code : {Code{}, Code{0x30, 0x22}, Code(90, 0x30), Code{0x30, 0x2f, 0xfd, 0xff},
                           Code{0x30, 0x2f, 9, 0}, Code{0x30, 0x2f, 0xf0, 0xff}, Code{0x70, 0},
                           Code{0x38, 0x06}, Code{0x0c, 1}, Code{0x30, 0x30, 0xe0}}) {
    EXPECT_EQ(Evaluate(code), std::nullopt) << ::testing::PrintToString(code);
  }
}

}  // namespace
}  // namespace profrt
