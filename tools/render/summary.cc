#include "tools/render/summary.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/types/span.h"
#include "tools/profile/roles.h"

namespace profrt::tools {
namespace {

using Pair = std::pair<int64_t, int64_t>;
using Sums = absl::flat_hash_map<Pair, int64_t>;

Pair SizeOf(int64_t value, const ByState& states) {
  return {std::abs(states.copied()), std::abs(value)};
}

// For each first half of a key, the second half with the greatest sum.
std::vector<int64_t> Greatest(const Sums& sums, size_t count) {
  std::vector<int64_t> best(count);
  std::vector<int64_t> best_sum(count, INT64_MIN);
  for (const auto& [key, sum] : sums) {
    const auto [group, choice] = key;
    if (std::pair(std::abs(sum), choice) > std::pair(best_sum[group], best[group])) {
      best_sum[group] = std::abs(sum);
      best[group] = choice;
    }
  }
  return best;
}

// What a label set says of who ran, and how much it holds.
struct Identity {
  int64_t pid = 0;
  int64_t tid = 0;
  uint32_t role = 0;
  StringId title = 0;
  StringId thread = 0;
  State state = State::kUser;
  int64_t value = 0;
};

class Splitter {
 public:
  explicit Splitter(const NamedStacks& stacks)
      : stacks_(stacks), profile_(stacks.profile()), roles_(profile_) {
    const std::vector<State> states = StatesOf(profile_);
    for (uint32_t set = 0; set < profile_.label_sets.size(); ++set) {
      const auto label = [&](const char* key) {
        const Label* found = profile_.FindLabel(set, key);
        return found == nullptr ? Label() : *found;
      };
      identities_.push_back({label("pid").number, label("tid").number, roles_.Of(set),
                             label("process").text, label("thread").text, states[set]});
    }
    for (const Sample& sample : profile_.samples) {
      identities_[sample.label_set].value += profile_.Value(sample);
    }
  }

  // Makes a group of the label sets with equal keys. Those with the key {0, 0} are left out.
  template <typename KeyOf>
  std::vector<Group> Split(const KeyOf& key_of) const {
    std::vector<Pair> keys;
    for (const Identity& who : identities_) keys.push_back(who.value == 0 ? Pair() : key_of(who));
    return SplitBy(keys);
  }

  std::vector<Group> SplitByLabels() const {
    absl::flat_hash_map<Label, int64_t> sums;
    absl::flat_hash_map<Label, ByState> states;
    for (uint32_t set = 0; set < identities_.size(); ++set) {
      for (const Label& label : profile_.label_sets[set]) {
        if (!IsIdentityLabel(profile_.strings[label.key]) && identities_[set].value != 0) {
          sums[label] += identities_[set].value;
          states[label].Add(identities_[set].state, identities_[set].value);
        }
      }
    }
    std::vector<std::pair<Label, int64_t>> sorted(sums.begin(), sums.end());
    std::ranges::sort(sorted, [](const auto& a, const auto& b) {
      return std::tuple(a.first.key, std::abs(b.second), a.first) <
             std::tuple(b.first.key, std::abs(a.second), b.first);
    });
    std::vector<Group> groups(sorted.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      const auto& [label, value] = sorted[i];
      groups[i].value = value;
      groups[i].states = states[label];
      groups[i].name = profile_.strings[label.key] + "=" + profile_.LabelText(label);
    }
    return groups;
  }

 private:
  std::vector<Group> SplitBy(const std::vector<Pair>& keys) const {
    std::vector<Group> groups;
    std::vector<uint32_t> group_of(keys.size(), kNone);
    absl::flat_hash_map<Pair, uint32_t> indexes;
    Sums pids;
    Sums tids;
    Sums roles;
    Sums titles;
    Sums names;
    for (size_t set = 0; set < keys.size(); ++set) {
      if (keys[set] == Pair()) continue;
      const Identity& who = identities_[set];
      const uint32_t index = group_of[set] =
          indexes.try_emplace(keys[set], groups.size()).first->second;
      if (index == groups.size()) groups.emplace_back();
      Group& group = groups[index];
      group.value += who.value;
      group.states.Add(who.state, who.value);
      if (who.pid != 0 && pids.try_emplace({index, who.pid}).second) ++group.processes;
      if (who.tid != 0 && tids.try_emplace({index, who.tid}).second) ++group.threads;
      group.pid = group.processes == 1 ? std::max(group.pid, who.pid) : 0;
      group.tid = group.threads == 1 ? std::max(group.tid, who.tid) : 0;
      roles[{index, who.role}] += who.value;
      titles[{index, who.title}] += who.value;
      names[{index, who.thread}] += who.value;
    }
    Sums leaves;
    for (const Sample& sample : profile_.samples) {
      const uint32_t index = group_of[sample.label_set];
      if (index == kNone) continue;
      if (groups[index].states.copied() != 0 && identities_[sample.label_set].state != State::kCopy)
        continue;
      leaves[{index, stacks_.OwnerOf(sample)}] += profile_.Value(sample);
    }
    const std::vector<int64_t> role = Greatest(roles, groups.size());
    const std::vector<int64_t> title = Greatest(titles, groups.size());
    const std::vector<int64_t> name = Greatest(names, groups.size());
    const std::vector<int64_t> leaf = Greatest(leaves, groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      groups[i].role = roles_.Name(role[i]);
      if (groups[i].role.empty()) groups[i].role = kUnknown;
      groups[i].title = profile_.strings[title[i]];
      groups[i].name = profile_.strings[name[i]];
      groups[i].hottest = leaf[i];
    }
    std::ranges::stable_sort(groups, std::greater(),
                             [](const Group& group) { return SizeOf(group.value, group.states); });
    return groups;
  }

  const NamedStacks& stacks_;
  const Profile& profile_;
  Roles roles_;
  std::vector<Identity> identities_;
};

// The mean is weighted by time, so that idle and short-lived peers do not make the rest stand out.
void CompareWithPeers(std::vector<Group>& groups, bool by_name) {
  const bool by_copies = !groups.empty() && groups.front().states.copied() != 0;
  struct Peers {
    long double sum = 0;
    long double squares = 0;
  };
  absl::flat_hash_map<std::pair<std::string, std::string>, Peers> peers;
  const auto peers_of = [&](const Group& g) -> Peers& {
    return peers[{g.role, by_name ? g.name : ""}];
  };
  for (const Group& group : groups) {
    const long double value = by_copies ? group.states.copied() : group.value;
    Peers& all = peers_of(group);
    all = {all.sum + value, all.squares + value * value};
  }
  for (Group& group : groups) {
    const long double value = by_copies ? group.states.copied() : group.value;
    const Peers& all = peers_of(group);
    const long double squares = all.squares - value * value;
    if (squares > 0) group.times_mean = static_cast<double>(value * (all.sum - value) / squares);
  }
}

// `processes` has those that copied most first.
void CountWorkers(const std::vector<Group>& processes, std::vector<Group>& roles) {
  constexpr int64_t kLeastPart = 20;  // Of what the role's first process copied.
  for (Group& role : roles) {
    if (role.states.copied() <= 0) continue;
    int64_t most = 0;
    int64_t sum = 0;
    for (const Group& process : processes) {
      if (process.role != role.role) continue;
      most = std::max(most, process.states.copied());
      if (process.states.copied() <= most / kLeastPart) break;
      sum += process.states.copied();
      role.copied_by_worker = sum / static_cast<int64_t>(++role.workers);
    }
  }
}

}  // namespace

Groups SumGroups(const NamedStacks& stacks) {
  const Splitter splitter(stacks);
  Groups groups;
  groups.roles = splitter.Split([](const Identity& who) { return Pair(1, who.role); });
  if (groups.roles.size() == 1 && groups.roles[0].role == kUnknown) groups.roles.clear();
  groups.processes = splitter.Split([](const Identity& who) { return Pair(who.pid, 0); });
  groups.thread_names = splitter.Split(
      [](const Identity& who) { return who.thread == 0 ? Pair() : Pair(who.role, who.thread); });
  groups.threads = splitter.Split(
      [](const Identity& who) { return who.tid == 0 ? Pair() : Pair(who.pid, who.tid); });
  CountWorkers(groups.processes, groups.roles);
  groups.labels = splitter.SplitByLabels();
  if (stacks.profile().Total() == stacks.profile().AbsoluteTotal()) {
    CompareWithPeers(groups.processes, false);
    CompareWithPeers(groups.threads, true);
  }
  return groups;
}

std::vector<FunctionSum> SumFunctions(NamedStacks& stacks) {
  const Profile& profile = stacks.profile();
  std::vector<FunctionSum> sums(stacks.size());
  std::vector<const Sample*> last_seen(stacks.size());
  const std::vector<State> states = StatesOf(profile);
  for (const Sample& sample : profile.samples) {
    const int64_t value = profile.Value(sample);
    sums[stacks.LeafOf(sample)].self += value;
    for (const NamedStacks::Owner owner : stacks.OwnersOf(sample)) {
      sums[owner.name].own += value;
      sums[owner.name].states.Add(states[sample.label_set], value);
    }
    for (const uint32_t name : stacks.Of(sample)) {
      if (std::exchange(last_seen[name], &sample) == &sample) continue;
      sums[name].total += value;
      sums[name].absolute_total += std::abs(value);
    }
  }
  for (uint32_t name = 0; name < sums.size(); ++name) sums[name].name = name;
  std::erase_if(sums, [](const FunctionSum& sum) { return sum.total == 0 && sum.self == 0; });
  std::ranges::sort(sums, [&](const FunctionSum& a, const FunctionSum& b) {
    const auto size = [&](const FunctionSum& sum) {
      return std::tuple(SizeOf(sum.own, sum.states), stacks.OriginOf(sum.name),
                        std::abs(sum.total));
    };
    return size(a) != size(b) ? size(a) > size(b) : stacks.Name(a.name) < stacks.Name(b.name);
  });
  return sums;
}

void SortByTotal(NamedStacks& stacks, std::vector<FunctionSum>& sums) {
  const Profile& profile = stacks.profile();
  std::vector<bool> may_start(stacks.size());
  for (const FunctionSum& sum : sums) {
    const std::string& name = stacks.Name(sum.name);
    const std::string module = stacks.Module(sum.name);
    may_start[sum.name] = name == "_start" || name == "main" ||
                          name == "execute_native_thread_routine" || module.starts_with("libc.") ||
                          module.starts_with("ld-") || MarkerNamed(name);
  }
  std::vector<bool> is_called(stacks.size());  // By something other than those.
  for (const Sample& sample : profile.samples) {
    std::span<const uint32_t> stack = stacks.Of(sample);
    // A stripped program's _start has no name, but the C library's functions follow it.
    if (stack.size() > 1 && may_start[stack[stack.size() - 2]])
      stack = stack.first(stack.size() - 1);
    while (!stack.empty() && may_start[stack.back()]) stack = stack.first(stack.size() - 1);
    for (const uint32_t name : stack) is_called[name] = true;
  }
  const int64_t nearly_all = profile.AbsoluteTotal() - profile.AbsoluteTotal() / 20;
  std::ranges::stable_sort(sums, std::greater(), [&](const FunctionSum& sum) {
    const bool only_leads = std::abs(sum.own) <= sum.absolute_total / 50 &&
                            (!is_called[sum.name] || sum.absolute_total >= nearly_all);
    return std::pair(!only_leads, std::abs(sum.total));
  });
}

std::vector<StackSum> SumStacks(NamedStacks& stacks) {
  const Profile& profile = stacks.profile();
  const std::vector<State> states = StatesOf(profile);
  std::vector<StackSum> sums;
  absl::flat_hash_map<uint64_t, size_t> indexes;  // By a hash of the names, whose 64 bits will do.
  for (const Sample& sample : profile.samples) {
    const std::span<const uint32_t> names = stacks.Of(sample);
    const auto [entry, is_new] = indexes.try_emplace(
        absl::HashOf(absl::MakeConstSpan(names.data(), names.size())), sums.size());
    if (is_new) sums.push_back({&sample});
    sums[entry->second].value += profile.Value(sample);
    sums[entry->second].states.Add(states[sample.label_set], profile.Value(sample));
  }
  std::erase_if(sums, [](const StackSum& sum) { return sum.value == 0; });
  std::ranges::stable_sort(sums, std::greater(),
                           [](const StackSum& sum) { return SizeOf(sum.value, sum.states); });
  return sums;
}

std::vector<Calls> SumCalls(NamedStacks& stacks, const std::vector<bool>& wanted) {
  struct Edge {
    int64_t value = 0;
    const Sample* last_seen = nullptr;
  };
  const Profile& profile = stacks.profile();
  absl::flat_hash_map<Pair, Edge> edges;  // From caller to callee.
  for (const Sample& sample : profile.samples) {
    const std::span<const uint32_t> stack = stacks.Of(sample);
    for (size_t i = 1; i < stack.size(); ++i) {
      if (!wanted[stack[i]] && !wanted[stack[i - 1]]) continue;
      Edge& edge = edges[{stack[i], stack[i - 1]}];
      if (std::exchange(edge.last_seen, &sample) != &sample) edge.value += profile.Value(sample);
    }
  }
  std::vector<Calls> calls(stacks.size());
  for (const auto& [key, edge] : edges) {
    const auto caller = static_cast<uint32_t>(key.first);
    const auto callee = static_cast<uint32_t>(key.second);
    if (wanted[caller]) calls[caller].callees.push_back({callee, edge.value});
    if (wanted[callee]) calls[callee].callers.push_back({caller, edge.value});
  }
  const auto larger = [](const Call& a, const Call& b) {
    return Pair(std::abs(b.value), a.name) < Pair(std::abs(a.value), b.name);
  };
  for (Calls& of_name : calls) {
    std::ranges::sort(of_name.callers, larger);
    std::ranges::sort(of_name.callees, larger);
  }
  return calls;
}

std::vector<LineSum> SumLines(const NamedStacks& stacks) {
  const Profile& profile = stacks.profile();
  const std::vector<State> states = StatesOf(profile);
  std::vector<LineSum> sums;
  absl::flat_hash_map<std::tuple<uint32_t, StringId, uint32_t>, size_t> indexes;
  const auto add = [&](const Sample& sample, uint32_t location, uint32_t name) {
    const std::vector<Line>& lines = profile.locations[location].lines;
    if (lines.empty() || lines.front().number == 0) return;
    const LineSum line = {name, profile.functions[lines.front().function].file,
                          lines.front().number};
    const auto [entry, is_new] =
        indexes.try_emplace({line.name, line.file, line.line}, sums.size());
    if (is_new) sums.push_back(line);
    sums[entry->second].self += profile.Value(sample);
    sums[entry->second].states.Add(states[sample.label_set], profile.Value(sample));
  };
  for (const Sample& sample : profile.samples) {
    if (sample.depth == 0) continue;
    for (const auto [name, location] : stacks.OwnersOf(sample)) add(sample, location, name);
  }
  std::erase_if(sums, [](const LineSum& sum) { return sum.self == 0; });
  std::ranges::stable_sort(sums, std::greater(),
                           [](const LineSum& sum) { return SizeOf(sum.self, sum.states); });
  return sums;
}

}  // namespace profrt::tools
