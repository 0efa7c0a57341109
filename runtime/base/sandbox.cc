#include "runtime/base/sandbox.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "runtime/base/bpf.h"
#include "runtime/base/syscall.h"

namespace profrt::sandbox {

struct Filter {
  const Filter* older;         // Of the thread that installed this one.
  const Filter* older_shared;  // The previous one of process scope.
  std::span<const sock_filter> program;
  std::atomic<int64_t> owners;  // The threads that added it and have not withdrawn it.
};

namespace {

struct Room {
  std::array<sock_filter, 32768> steps;  // The kernel allows a thread this many.
  std::array<Filter, 16384> filters;
};
// Mapped for the first filter, which may forbid mmap. A host with none need not lock it.
constinit std::atomic<Room*> room = nullptr;
constinit std::atomic<size_t> steps_used = 0;
constinit std::atomic<size_t> filters_used = 0;
constinit std::atomic<bool> out_of_room = false;

constinit std::atomic<const Filter*> process_filters = nullptr;
constinit thread_local const Filter* thread_filters = nullptr;

int ProgramDenial(std::span<const sock_filter> program, int64_t number, const SyscallArgs& args) {
  seccomp_data call = {};
  call.nr = static_cast<int>(number);
  call.arch = kAuditArch;
  call.instruction_pointer = reinterpret_cast<uintptr_t>(&Denial);
  std::ranges::copy(args, call.args);
  const uint32_t report = RunSeccompProgram(program, call);
  const uint32_t action = report & SECCOMP_RET_ACTION_FULL;
  if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG) return 0;
  const int error = static_cast<int>(report & SECCOMP_RET_DATA);
  return action == SECCOMP_RET_ERRNO && error > 0 && error < 4096 ? error : EPERM;
}

int ChainDenial(const Filter* filter, int64_t number, const SyscallArgs& args) {
  int error = 0;
  for (; filter != nullptr && error == 0; filter = filter->older) {
    if (filter->owners != 0) error = ProgramDenial(filter->program, number, args);
  }
  return error;
}

bool HasRoom() {
  if (room != nullptr) return true;
  auto* const mapped = static_cast<Room*>(MapPages(sizeof(Room), MAP_PRIVATE));
  Room* none = nullptr;
  if (mapped != nullptr && !room.compare_exchange_strong(none, mapped))
    Syscall(SYS_munmap, mapped, sizeof(Room));
  return room != nullptr;
}

// Servers that confine each new thread install the same program many times, so copies are shared.
std::optional<std::span<const sock_filter>> CopyProgram(std::span<const sock_filter> program) {
  if (!HasRoom()) return std::nullopt;
  auto& steps = room.load()->steps;
  const auto same = [&](const sock_filter& a, const sock_filter& b) {
    return a.code == b.code && a.jt == b.jt && a.jf == b.jf && a.k == b.k;
  };
  const std::span<const sock_filter> used(steps.data(), std::min(steps_used.load(), steps.size()));
  const auto copy = std::search(used.begin(), used.end(), program.begin(), program.end(), same);
  if (copy != used.end() || program.empty()) return std::span(copy, program.size());
  const size_t first = steps_used.fetch_add(program.size());
  if (first + program.size() > steps.size()) return std::nullopt;
  std::ranges::copy(program, steps.begin() + first);
  return std::span(&steps[first], program.size());
}

// A filter that another thread put on top of the same ones as this thread has, or null.
Filter* ShareFilter(std::span<const sock_filter> copy) {
  auto& filters = room.load()->filters;
  for (Filter& filter : std::span(filters).first(std::min(filters_used.load(), filters.size()))) {
    int64_t owners = filter.owners;
    if (owners == 0 || filter.older != thread_filters || filter.program.data() != copy.data() ||
        filter.program.size() != copy.size()) {
      continue;
    }
    while (owners != 0) {
      if (filter.owners.compare_exchange_weak(owners, owners + 1)) return &filter;
    }
  }
  return nullptr;
}

Filter* NewFilter(std::span<const sock_filter> copy) {
  auto& filters = room.load()->filters;
  const size_t slot = filters_used++;
  if (slot >= filters.size()) return nullptr;
  filters[slot].older = thread_filters;
  filters[slot].program = copy;
  filters[slot].owners = 1;
  return &filters[slot];
}

}  // namespace

Filter* Add(std::span<const sock_filter> program, Scope scope) {
  any_filter = true;
  const std::optional<std::span<const sock_filter>> copy = CopyProgram(program);
  Filter* filter = copy && scope == Scope::kThread ? ShareFilter(*copy) : nullptr;
  if (copy && filter == nullptr) filter = NewFilter(*copy);
  if (filter == nullptr) {
    out_of_room = true;
    return nullptr;
  }
  thread_filters = filter;
  if (scope == Scope::kProcess) {
    // The kernel gives every thread all of this thread's filters.
    filter->older_shared = process_filters.load();
    while (!process_filters.compare_exchange_weak(filter->older_shared, filter)) {
    }
  }
  return filter;
}

void Withdraw(Filter* filter) {
  if (filter == nullptr) return;
  if (thread_filters == filter) thread_filters = filter->older;
  --filter->owners;
}

const Filter* ThreadFilters() { return thread_filters; }

void AdoptThreadFilters(const Filter* inherited) { thread_filters = inherited; }

bool Allows(std::span<const sock_filter> program, int64_t number, const SyscallArgs& args) {
  return ProgramDenial(program, number, args) == 0;
}

int Denial(int64_t number, const SyscallArgs& args) {
  if (out_of_room) return EPERM;
  int error = ChainDenial(thread_filters, number, args);
  for (const Filter* shared = process_filters; shared != nullptr && error == 0;
       shared = shared->older_shared) {
    if (shared->owners != 0) error = ChainDenial(shared, number, args);
  }
  return error;
}

}  // namespace profrt::sandbox
