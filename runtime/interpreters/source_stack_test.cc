#include "runtime/interpreters/source_stack.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "runtime/base/guard.h"

namespace profrt::interpreters {
namespace {

// A stack is spelt leaf first, a letter a frame. Native ones are E for the evaluator, I for the
// interpreter's other code, J for a JIT's and N for the rest. Source frames are in lower case, and
// ? is unreadable.
constexpr AddressRange kInterpreter = {'E', 'I' + 1};

uintptr_t InFrame(size_t index) { return 0x1008 + 0x100 * index; }

class SourceStackTest : public ::testing::Test {
 protected:
  static bool Add(SourceStack& stack, std::string_view letters) {
    for (const char& letter : letters) {
      const bool has_room = stack.Add(letter, [&](SourceLine& line) {
        line.function.Append({&letter, 1});
        return letter != '?';
      });
      if (!has_room) return false;
    }
    return true;
  }

  // Runs are separated by spaces.
  static auto ByCount(std::string_view runs) {
    return [runs](SourceStack& stack) mutable {
      while (!runs.empty() && Add(stack, ConsumeUntil(runs, ' '))) stack.EndRun();
    };
  }

  // One run: C methods, each of which is followed by its function, and then "z".
  static auto Methods(std::string_view pairs) {
    return [pairs](SourceStack& stack) {
      for (size_t at = 0; at < pairs.size(); at += 2) {
        Add(stack, pairs.substr(at, 1));
        stack.NoteNativeFunction(pairs[at + 1]);
      }
      Add(stack, "z");
    };
  }

  template <typename Reader>
  std::string Merge(std::string_view native, bool is_whole, Reader reader, uint64_t salt = 1) {
    const auto namer = [&](const SourceLine& line) -> uint32_t {
      EXPECT_EQ(guard_state.recovery_point, 0) << "named within the reader's guard";
      ++namings_;
      return line.function.view().front();
    };
    SourceStack stack(*cache_, salt, namer);
    stack.Read([&] { reader(stack); });
    std::vector<NativeFrame> frames;
    for (const char letter : native)
      frames.push_back({uintptr_t(letter), InFrame(frames.size()) - 8});
    std::vector<uint32_t> ids(native.begin(), native.end());
    ids.resize(format::kMaxFrames);
    std::vector<uint16_t> native_index(ids.size());
    std::iota(native_index.begin(), native_index.end(), 0);
    depth_ = stack.Interleave(
        {frames, is_whole, kInterpreter, [](uintptr_t pc) { return pc == 'E' || pc == 'J'; },
         [](uintptr_t pc) {
           return AddressRange{pc, pc + 1};
         }},
        ids, native_index, native.size());
    ids.resize(std::min(depth_, ids.size()));
    std::ranges::replace(ids, uint32_t{format::kUnreadable}, uint32_t{'?'});
    return {ids.begin(), ids.end()};
  }

  SiteCache* cache_ = SiteCache::Create();
  size_t namings_ = 0;
  size_t depth_ = 0;
};

TEST_F(SourceStackTest, AnAddressDecidesWhateverTheEvaluatorsAre) {
  EXPECT_EQ(Merge("NEINEIN", true,
                  [](SourceStack& stack) {
                    Add(stack, "ab");
                    stack.EndRun(InFrame(2));
                    Add(stack, "c");
                    stack.EndRun(InFrame(4));
                  }),
            "NEabINcEIN");
}

TEST_F(SourceStackTest, AnAddressBeyondAFailedWalkGoesAtItsEnd) {
  EXPECT_EQ(Merge("NEN", false,
                  [](SourceStack& stack) {
                    Add(stack, "a");
                    stack.EndRun(InFrame(1));
                    Add(stack, "b");
                    stack.EndRun(InFrame(9));
                  }),
            "NaENb");
}

TEST_F(SourceStackTest, AnEmptyRunWithAnAddressMovesNothing) {
  EXPECT_EQ(Merge("NEN", false,
                  [](SourceStack& stack) {
                    stack.EndRun(InFrame(9));
                    Add(stack, "a");
                    stack.EndRun(InFrame(1));
                  }),
            "NaEN");
}

TEST_F(SourceStackTest, WholeStacksPairFromTheRoot) {
  EXPECT_EQ(Merge("NEIEN", true, ByCount("ab c")), "NabEIcEN");
  EXPECT_EQ(Merge("EIEN", true, ByCount("c")), "EIcEN");
  EXPECT_EQ(Merge("IEN", true, ByCount("a b")), "IabEN");
  EXPECT_EQ(Merge("NIN", true, ByCount("a")), "NaIN");
}

TEST_F(SourceStackTest, AJitCountsOnlyWhereItHasTakenTheEvaluatorsPlace) {
  EXPECT_EQ(Merge("JJIJIN", true, ByCount("a b")), "JaJIbJIN");
  EXPECT_EQ(Merge("JEIJEN", true, ByCount("a b")), "JaEIJbEN");
}

TEST_F(SourceStackTest, RunsBeyondACoroutineGoAtItsRoot) {
  EXPECT_EQ(Merge("NEII", true,
                  [](SourceStack& stack) {
                    stack.NoteMissingRoot();
                    ByCount("a bc")(stack);
                  }),
            "NaEIIbc");
}

TEST_F(SourceStackTest, AFailedWalkPairsFromTheLeafAndLosesNoFrame) {
  EXPECT_EQ(Merge("NEI", false, ByCount("a bc d")), "NaEIbcd");
  EXPECT_EQ(Merge("N", false, ByCount("a b")), "Nab");
}

TEST_F(SourceStackTest, ANestedMethodGoesAtItsFunction) {
  EXPECT_EQ(Merge("NPINQIEN", true, Methods("aPbQ")), "NPaINQIbzEN");
  EXPECT_EQ(Merge("PIPIPIEN", true, Methods("aPbPcP")), "PaIPbIPIczEN");
}

TEST_F(SourceStackTest, ANestedMethodThatLeftNoFrameGoesInsideItsCaller) {
  EXPECT_EQ(Merge("NIINIQIEN", true, Methods("aFbQ")), "NIIaNIQIbzEN");
  EXPECT_EQ(Merge("NINIQIEN", true, Methods("aPbQ")), "NINIaQIbzEN");
}

TEST_F(SourceStackTest, AFaultKeepsWhatWasRead) {
  EXPECT_EQ(Merge("NEIEN", true,
                  [](SourceStack& stack) {
                    Add(stack, "ab");
                    AbandonGuarded(nullptr);
                  }),
            "Nab?EIEN");
}

TEST_F(SourceStackTest, JunkInARowIsOneMarker) {
  EXPECT_EQ(Merge("EN", true, ByCount("a??b?")), "a?b?EN");
}

TEST_F(SourceStackTest, ALineIsNamedOnceForEachSalt) {
  Merge("EN", true, ByCount("aab"));
  Merge("EN", true, ByCount("ba"));
  EXPECT_EQ(namings_, 2);
  Merge("EN", true, ByCount("a"), 2);
  EXPECT_EQ(namings_, 3);
}

TEST_F(SourceStackTest, TooManyFramesLoseTheRoot) {
  const std::string deep = "b" + std::string(5000, 'a');
  EXPECT_EQ(Merge("NIEIEN", true, ByCount(deep)), ("NI" + deep).substr(0, format::kMaxFrames));
  EXPECT_GT(depth_, format::kMaxFrames);
}

TEST_F(SourceStackTest, AnyRunsKeepTheOrderOfBothStacks) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const size_t limit = trial % 100 == 0 ? 900 : 8;
    std::string native, source;
    for (size_t i = 1 + random() % limit; i > 0; --i) native += "EIN"[random() % 3];
    const std::string merged = Merge(native, random() % 2, [&](SourceStack& stack) {
      for (size_t run = random() % limit; run > 0; --run) {
        const std::string letters(random() % 3, 'a' + run % 26);
        source += letters;
        for (const char& letter : letters) {
          if (Add(stack, {&letter, 1}) && trial % 2 == 0 && random() % 4 != 0)
            stack.NoteNativeFunction("FINP"[random() % 4]);
        }
        stack.EndRun(trial % 3 == 0 ? 0 : random() % 2 * InFrame(random() % limit));
      }
    });
    std::string parts[2];
    for (const char letter : merged) parts[letter >= 'a'] += letter;
    ASSERT_EQ(merged.size(), std::min(native.size() + source.size(), format::kMaxFrames));
    ASSERT_THAT(native, ::testing::StartsWith(parts[0]));
    ASSERT_THAT(source, ::testing::StartsWith(parts[1]));
  }
}

}  // namespace
}  // namespace profrt::interpreters
