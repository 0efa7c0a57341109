#include "tools/symbolize/generated_code.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "tools/symbolize/perf_maps.h"

namespace profrt::tools {
namespace {

using Names = std::map<uint64_t, std::string>;  // By address; empty if it has none.

// Calls `visit(pid, frame)` on each frame of generated code.
template <typename Visit>
void ForEachGenerated(Profile& profile, const std::vector<bool>& generated, const Visit& visit) {
  for (const Sample& sample : profile.samples) {
    for (uint32_t& frame : std::span(profile.frames).subspan(sample.first_frame, sample.depth)) {
      if (generated[frame]) visit(profile.LabelNumber(sample, "pid"), frame);
    }
  }
}

// Calls `visit(value, name)` for each line of a map and each of `by_address` that the line covers.
template <typename ByAddress, typename Visit>
void ForEachCovered(PerfMaps& maps, int64_t pid, ByAddress& by_address, const Visit& visit) {
  maps.Read(pid, [&](uint64_t start, uint64_t size, std::string_view name) {
    for (auto it = by_address.lower_bound(start);
         it != by_address.end() && it->first - start < size; ++it) {
      visit(*it, start, name);
    }
  });
}

// Whether the kernel chose `address` at random, so that two processes share it only through a fork.
// It places programs, libraries and mappings in this range, and at its very ends if told not to.
bool IsRandomAddress(uint64_t address) {
  return address >= 0x5555'8000'0000 && address < 0x7fff'0000'0000;
}

// The processes that `process` has its code from: its parent, and so on back to an exec.
std::set<int64_t> Ancestors(const ProfiledRun& run, const LiveProcess* process) {
  std::set<int64_t> ancestors;
  while (process != nullptr && process->is_forked) {
    const auto parent = std::ranges::find(run.processes(), process->parent, &LiveProcess::pid);
    if (parent == run.processes().end() || !ancestors.insert(parent->label).second) break;
    process = &*parent;
  }
  return ancestors;
}

// A forked child runs code that only an ancestor's map lists. A profile does not say who forked
// whom, so once they have ended only a random address in common shows it.
void NameInherited(const ProfiledRun& run, PerfMaps& maps, std::map<int64_t, Names>& names,
                   std::set<int64_t>& maps_used) {
  struct Line {
    int64_t pid;
    bool is_random;
    std::string name;
  };
  const std::set<int64_t> writers = maps.Pids();
  const auto may_inherit = [&](int64_t pid) {
    if (pid == 0 || writers.size() == writers.count(pid)) return false;
    const LiveProcess* const live = run.FindProcess(pid);
    return live == nullptr || live->is_forked;
  };
  std::map<uint64_t, std::vector<Line>> lines;  // By the addresses that still need a name.
  for (const auto& [pid, of_process] : names) {
    for (const auto& [address, name] : of_process) {
      if (name.empty() && may_inherit(pid)) lines.try_emplace(address);
    }
  }
  if (lines.empty()) return;
  for (const int64_t pid : writers) {
    ForEachCovered(maps, pid, lines, [&](auto& entry, uint64_t start, std::string_view name) {
      entry.second.push_back({pid, IsRandomAddress(start), std::string(name)});
    });
  }
  for (auto& [pid, of_process] : names) {
    if (!may_inherit(pid)) continue;
    const std::set<int64_t> ancestors = Ancestors(run, run.FindProcess(pid));
    for (auto& [address, name] : of_process) {
      if (!name.empty()) continue;
      std::set<std::string> offered;
      for (const Line& line : lines[address]) {
        if (!ancestors.contains(line.pid) && !line.is_random) continue;
        offered.insert(line.name);
        maps_used.insert(line.pid);
      }
      // If the address was used again, nothing tells which code the fork copied.
      if (offered.size() == 1) name = *offered.begin();
    }
  }
}

}  // namespace

GeneratedNaming NameGeneratedCode(Profile& profile, const Search& search) {
  std::vector<bool> generated;
  for (const Location& location : profile.locations) {
    generated.push_back(location.mapping == kNone && location.lines.empty());
  }
  if (std::find(generated.begin(), generated.end(), true) == generated.end()) return {};

  std::map<int64_t, Names> names;  // By pid.
  ForEachGenerated(profile, generated, [&](int64_t pid, uint32_t frame) {
    names[pid].try_emplace(profile.locations[frame].address);
  });
  GeneratedNaming naming;
  PerfMaps maps(search);
  for (auto& [pid, of_process] : names) {
    if (pid == 0) continue;
    // Addresses get used again, so later lines win.
    ForEachCovered(maps, pid, of_process,
                   [&, own = pid](auto& entry, uint64_t, std::string_view name) {
                     entry.second = name;
                     naming.maps_used.insert(own);
                   });
  }
  NameInherited(search.run(), maps, names, naming.maps_used);
  std::set<int64_t> pids = naming.maps_used;
  for (const auto& [pid, of_process] : names) pids.insert(pid);
  for (const int64_t pid : pids) {
    if (std::optional<std::string> notice = maps.Notice(pid)) naming.notices.push_back(*notice);
  }

  Interner<Function> functions;
  Interner<Location> locations;
  ForEachGenerated(profile, generated, [&](int64_t pid, uint32_t& frame) {
    const uint64_t address = profile.locations[frame].address;
    const std::string& text = names[pid][address];
    const StringId name = profile.strings.Intern(text.empty() ? kGeneratedCode : text);
    // With no system name, pprof does not try to demangle it.
    const Line line = {functions.Intern({.name = name}, profile.functions), 0};
    frame = locations.Intern({kNone, address, {line}}, profile.locations);
  });
  return naming;
}

}  // namespace profrt::tools
