// The sums that reports show. Every list has its largest entry first, whatever its sign.
// Where pages were copied, the entry with most of those comes first.
#ifndef PROFRT_TOOLS_RENDER_SUMMARY_H_
#define PROFRT_TOOLS_RENDER_SUMMARY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tools/profile/profile.h"
#include "tools/profile/states.h"
#include "tools/render/named_stacks.h"

namespace profrt::tools {

// A role, a process, a thread or a label's value.
struct Group {
  int64_t value = 0;
  ByState states;
  int64_t pid = 0;  // 0 where there is none, as for the next.
  int64_t tid = 0;
  std::string role;  // Where there were several, the one with most time; so too for the next two.
  std::string title;
  std::string name;  // A thread's name, or a label as key=value.
  size_t processes = 0;
  size_t threads = 0;
  // For a process or a thread: its value over the mean of the others with its role or name, if any.
  double times_mean = 0;
  uint32_t hottest = 0;  // The name that owns most of it, or of its copies if it has any.
  // For a role: its processes that copied pages in earnest, and the mean of what they copied. A
  // parent often has its workers' role, and would lower a plain mean.
  size_t workers = 0;
  int64_t copied_by_worker = 0;
};

struct Groups {
  std::vector<Group> roles;
  std::vector<Group> processes;
  std::vector<Group> thread_names;
  std::vector<Group> threads;
  std::vector<Group> labels;  // Other than the four above, by key and then by value.
};
Groups SumGroups(const NamedStacks& stacks);

struct FunctionSum {
  uint32_t name = 0;
  int64_t self = 0;
  int64_t own = 0;             // With all else that it answers for: see NamedStacks::OwnersOf().
  int64_t total = 0;           // A recursive function counts once in a sample.
  int64_t absolute_total = 0;  // The same with signs ignored.
  ByState states;              // Of `own`.
};
// By their own time.
std::vector<FunctionSum> SumFunctions(NamedStacks& stacks);

// Those that only lead to the work go last: what starts a program or a thread, and what is on
// nearly every stack.
void SortByTotal(NamedStacks& stacks, std::vector<FunctionSum>& sums);

struct StackSum {
  const Sample* sample;  // One of those with these names.
  int64_t value = 0;
  ByState states = {};
};
std::vector<StackSum> SumStacks(NamedStacks& stacks);

struct Call {
  uint32_t name;
  int64_t value;
};
struct Calls {
  std::vector<Call> callers;
  std::vector<Call> callees;
};
// By name, filled in for those that are `wanted`.
std::vector<Calls> SumCalls(NamedStacks& stacks, const std::vector<bool>& wanted);

struct LineSum {
  uint32_t name = 0;
  StringId file = 0;
  uint32_t line = 0;
  int64_t self = 0;
  ByState states = {};
};
// A script's line includes the libraries that it calls, whose own lines are listed as well.
std::vector<LineSum> SumLines(const NamedStacks& stacks);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_SUMMARY_H_
