#include <gtest/gtest.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "runtime/threads/constructors.h"
#include "runtime/threads/labels.h"
#include "runtime/threads/registry.h"

namespace profrt {
namespace {

struct Record {
  std::atomic<pid_t> owner;
};
using TestRegistry = Registry<Record, 4096>;
using Slot = TestRegistry::Slot;

std::set<pid_t> Listed(const TestRegistry& registry) {
  std::set<pid_t> tids;
  registry.ForEach([&](Record&, pid_t tid) { EXPECT_TRUE(tids.insert(tid).second) << tid; });
  return tids;
}

TEST(Registry, MatchesAModelThroughEntriesExitsAndForks) {
  TestRegistry registry;
  std::map<Slot, pid_t> model;
  std::mt19937 random(1);
  const auto enter = [&](Slot slot, pid_t tid) {
    registry.Enter(slot, tid);
    registry.RecordAt(slot).owner = tid;
    std::ranges::fill(registry.PagesAt(slot), static_cast<std::byte>(tid));
    return model.emplace(slot, tid).second;
  };
  for (pid_t tid = 1; tid < 5000; ++tid) {
    const unsigned action = model.empty() ? 0 : random() % 200;
    const Slot some = model.empty() ? 0 : std::next(model.begin(), random() % model.size())->first;
    if (action < 120) {
      ASSERT_TRUE(enter(registry.Reserve().value(), tid)) << "a slot was given out twice";
    } else if (action < 198) {
      registry.Leave(some);
      registry.Release(some);
      model.erase(some);
    } else {
      const uint32_t generation = registry.fork_epoch();
      const std::optional<Slot> survivor = action == 198 ? std::optional(some) : std::nullopt;
      registry.RestartAround(survivor);
      ASSERT_NE(registry.fork_epoch(), generation);
      model.clear();
      if (survivor) enter(*survivor, tid);
    }
    std::set<pid_t> expected;
    for (const auto& [slot, owner] : model) {
      expected.insert(owner);
      ASSERT_EQ(registry.RecordAt(slot).owner, owner);
      ASSERT_EQ(registry.PagesAt(slot).front(), static_cast<std::byte>(owner));
      ASSERT_EQ(registry.PagesAt(slot).back(), static_cast<std::byte>(owner));
    }
    ASSERT_EQ(Listed(registry), expected);
    ASSERT_EQ(registry.size(), model.size());
  }
}

TEST(Registry, RacingThreadsNeverShareASlotOrGoUnlisted) {
  constexpr int kThreads = 4;
  constexpr int kHeld = 5;
  TestRegistry registry;
  std::vector<std::thread> threads;
  for (pid_t first = 1; first <= kThreads * kHeld; first += kHeld) {
    threads.emplace_back([&, first] {
      for (int round = 0; round < 10000; ++round) {
        std::array<Slot, kHeld> slots;
        for (int i = 0; i < kHeld; ++i) {
          slots[i] = registry.Reserve().value();
          ASSERT_LT(slots[i], 2 * kThreads * kHeld) << "slots are not reused";
          ASSERT_EQ(registry.RecordAt(slots[i]).owner.exchange(first + i), 0);
          registry.Enter(slots[i], first + i);
        }
        ASSERT_EQ(registry.Find(first), &registry.RecordAt(slots[0]));
        for (const Slot slot : slots) {
          registry.Leave(slot);
          registry.RecordAt(slot).owner = 0;
          registry.Release(slot);
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(registry.size(), 0);
  EXPECT_TRUE(Listed(registry).empty());
}

TEST(Registry, SignalsOnlyItsOwnThreads) {
  static std::atomic<int> received = 0;
  signal(SIGUSR1, [](int) { ++received; });
  TestRegistry registry;
  EXPECT_EQ(registry.Signal(getpid(), gettid(), SIGUSR1), ESRCH);
  registry.Enter(registry.Reserve().value(), gettid());
  EXPECT_EQ(registry.Signal(getpid(), gettid(), SIGUSR1), 0);
  EXPECT_EQ(registry.Signal(getpid(), gettid(), -1), EINVAL);
  EXPECT_EQ(received, 1);
}

using LabelMap = std::map<std::string, std::string>;

LabelMap Contents(const Labels& labels) {
  LabelMap contents;
  labels.ForEach([&](std::string_view key, std::string_view value) {
    EXPECT_TRUE(contents.emplace(key, value).second) << key;
  });
  return contents;
}

TEST(Labels, MatchAModelUpToTheirLimits) {
  Labels::Storage storage;
  Labels labels(&storage);
  LabelMap model;
  std::mt19937 random(2);
  for (int step = 0; step < 5000; ++step) {
    const std::string key(Labels::kMaxKeySize + 1 - random() % 24, 'k');
    const std::string value(random() % 2 == 0 ? random() % 3 : 254 + random() % 3,
                            static_cast<char>(random()));
    const int key_error = key.size() > Labels::kMaxKeySize ? ENAMETOOLONG : 0;
    if (random() % 5 == 0) {
      ASSERT_EQ(labels.Remove(key), key_error);
      model.erase(key);
    } else if (key_error != 0 || value.size() > Labels::kMaxValueSize) {
      ASSERT_EQ(labels.Set(key, value), ENAMETOOLONG);
    } else if (model.size() == Labels::kCapacity && !model.contains(key)) {
      ASSERT_EQ(labels.Set(key, value), ENOSPC);
    } else {
      ASSERT_EQ(labels.Set(key, value), 0);
      ASSERT_EQ(labels.Find(key), value);
      model[key] = value;
    }
    ASSERT_EQ(Contents(labels), model);
  }
  Labels::Storage other_storage;
  Labels other(&other_storage);
  other.AddAll(labels);
  EXPECT_EQ(Contents(other), model);
}

TEST(Labels, RefuseTheProfilersOwnKeys) {
  Labels::Storage storage;
  Labels labels(&storage);
  for (const char* key : {"", "process", "thread", "pid", "tid", "state"}) {
    EXPECT_EQ(labels.Set(key, "x"), EINVAL) << key;
  }
  EXPECT_TRUE(Contents(labels).empty());
}

TEST(Labels, AreWholeWheneverAHandlerLooks) {
  static Labels::Storage storage;
  static Labels labels(&storage);
  static std::atomic<int> seen = 0;
  static std::atomic<int> torn = 0;
  // Each text here is one byte, repeated as many times as its value.
  signal(SIGALRM, [](int) {
    labels.ForEach([](std::string_view key, std::string_view value) {
      ++seen;
      for (const std::string_view text : {key, value}) {
        const auto matches = std::ranges::count(text, static_cast<char>(text.size()));
        if (text.empty() || static_cast<size_t>(matches) != text.size()) ++torn;
      }
    });
  });
  std::vector<std::string> texts;
  for (int size = 1; size <= 255; ++size) texts.emplace_back(size, static_cast<char>(size));
  const itimerval often = {{0, 50}, {0, 50}};
  const itimerval never = {};
  setitimer(ITIMER_REAL, &often, nullptr);
  for (std::minstd_rand random(3); seen < 10000;) {
    labels.Set(texts[60 + random() % 3], texts[random() % texts.size()]);
    if (random() % 4 == 0) labels.Remove(texts[60 + random() % 3]);
  }
  setitimer(ITIMER_REAL, &never, nullptr);
  EXPECT_EQ(torn, 0);
}

TEST(Constructors, RunOnceEachInOrderUpToTheirLimit) {
  static std::vector<void*> ran;
  const auto note = [](void* arg) { ran.push_back(arg); };
  Constructors::Storage storage;
  Constructors constructors(&storage);
  std::array<char, Constructors::kCapacity> args;
  std::vector<void*> expected;
  for (char& arg : args) {
    ASSERT_EQ(constructors.Add({note, &arg}), 0);
    ASSERT_EQ(constructors.Add({note, args.data()}), 0);
    expected.push_back(&arg);
  }
  EXPECT_EQ(constructors.Add({note, nullptr}), ENOSPC);
  profrt::Run(constructors.all());
  EXPECT_EQ(ran, expected);
}

}  // namespace
}  // namespace profrt
