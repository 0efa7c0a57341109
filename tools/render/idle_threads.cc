#include "tools/render/idle_threads.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "tools/render/named_stacks.h"

namespace profrt::tools {
namespace {

using Names = std::vector<uint32_t>;
using Samples = std::vector<const Sample*>;

struct Thread {
  Samples all;
  std::map<Names, Samples> waits;
};

int64_t Sum(const Profile& profile, const Samples& samples) {
  int64_t sum = 0;
  for (const Sample* sample : samples) sum += profile.Value(*sample);
  return sum;
}

double TimedSum(const Profile& profile, const Samples& samples, Span span) {
  double sum = 0;
  for (const Sample* sample : samples) {
    profile.ForEachTimed(*sample, [&](const TimedSample& timed) {
      sum += static_cast<double>(timed.estimate()) * timed.ShareIn(span);
    });
  }
  return sum;
}

// A worker whose every request waits long for a database is not idle, and only the little work
// between its waits shows that. What a thread does as it starts and ends does not count.
bool IsIdle(const Profile& profile, const Samples& all, const Samples& wait) {
  constexpr double kUnbroken = 0.998;
  const double share =
      static_cast<double>(Sum(profile, wait)) / static_cast<double>(Sum(profile, all));
  if (share >= kUnbroken) return true;
  Span waiting = {kMaxTime, 0};
  for (const Sample* sample : wait) {
    profile.ForEachTimed(*sample, [&](const TimedSample& timed) {
      waiting = {std::min(waiting.begin_ns, timed.when.begin_ns),
                 std::max(waiting.end_ns, timed.when.end_ns)};
    });
  }
  // At the edges, samples' times overlap those of what came before and after.
  const int64_t edge_ns = waiting.length_ns() / 10;
  waiting = {waiting.begin_ns + edge_ns, waiting.end_ns - edge_ns};
  return share > 0.75 && !waiting.empty() &&
         TimedSum(profile, wait, waiting) >= kUnbroken * TimedSum(profile, all, waiting);
}

// By pid, tid and, for samples that have lost those, role and name.
std::map<std::tuple<int64_t, int64_t, std::string>, Thread> FindThreads(NamedStacks& stacks) {
  const Profile& profile = stacks.profile();
  std::map<std::tuple<int64_t, int64_t, std::string>, Thread> threads;
  for (const Sample& sample : profile.samples) {
    if (profile.Value(sample) <= 0) continue;
    const int64_t tid = profile.LabelNumber(sample, "tid");
    const std::string name =
        tid != 0 ? "" : profile.LabelText(sample, "process") + profile.LabelText(sample, "thread");
    Thread& thread = threads[{profile.LabelNumber(sample, "pid"), tid, name}];
    thread.all.push_back(&sample);
    if (!IsBlocked(profile, sample.label_set)) continue;
    const std::span<const uint32_t> stack = stacks.Of(sample);
    thread.waits[{stack.begin(), stack.end()}].push_back(&sample);
  }
  return threads;
}

}  // namespace

std::vector<IdleThreads> TakeOutIdleThreads(Profile& profile) {
  if (profile.sample_types.back().type != "wall") return {};
  NamedStacks stacks(profile);
  const Roles roles(profile);
  std::map<std::pair<uint32_t, Names>, IdleThreads> groups;
  std::vector<bool> is_idle(profile.samples.size());
  int64_t longest_idle = 0;
  int64_t busy = 0;
  for (const auto& [id, thread] : FindThreads(stacks)) {
    const auto longest = std::ranges::max_element(
        thread.waits, {}, [&](const auto& wait) { return Sum(profile, wait.second); });
    if (longest == thread.waits.end() || !IsIdle(profile, thread.all, longest->second)) {
      busy += Sum(profile, thread.all);
      continue;
    }
    const auto& [names, samples] = *longest;
    const uint32_t role = roles.Of(samples.front()->label_set);
    IdleThreads& group = groups[{role, names}];
    if (group.count++ == 0) {
      group.name = profile.LabelText(*samples.front(), "thread");
      group.role = roles.Name(role);
      for (const uint32_t name : names) group.stack.push_back(stacks.Name(name));
    }
    group.value += Sum(profile, samples);
    longest_idle = std::max(longest_idle, Sum(profile, samples));
    for (const Sample* sample : samples) is_idle[sample - profile.samples.data()] = true;
  }
  // In a program that hangs or only sleeps, the waits are the answer.
  if (busy < longest_idle / 10) return {};

  std::vector<Sample> kept;
  for (size_t i = 0; i < is_idle.size(); ++i) {
    if (!is_idle[i]) kept.push_back(profile.samples[i]);
  }
  profile.samples = std::move(kept);
  std::vector<IdleThreads> idle;
  for (auto& [key, group] : groups) idle.push_back(std::move(group));
  std::ranges::stable_sort(idle, std::greater(), &IdleThreads::value);
  return idle;
}

}  // namespace profrt::tools
