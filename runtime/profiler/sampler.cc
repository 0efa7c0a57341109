#include "runtime/profiler/sampler.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/base/files.h"
#include "runtime/profiler/sample_labels.h"
#include "runtime/signals/frame_x86_64.h"
#include "runtime/unwind/libunwind_engine.h"
#include "runtime/unwind/unwinder.h"

namespace profrt {
namespace {

constinit Path program_path{absl::kConstInit};
constinit Path first_directory{absl::kConstInit};

// The loader keeps a name as it was given, which may be relative to a directory since left.
std::string_view PathOf(const Module& module, Path& buffer) {
  if (module.role() == Module::Role::kProgram) return program_path.view();
  if (module.role() == Module::Role::kVdso) return "[vdso]";
  const std::string_view name = module.name();
  if (name.starts_with('/')) return name;
  const bool is_here = !module.IsPermanent() && MakeAbsolute(name, buffer) == 0 &&
                       Syscall(SYS_faccessat, AT_FDCWD, buffer.c_str(), F_OK) == 0;
  return is_here ? buffer.view() : buffer.Assign(first_directory.view()).Append(name).view();
}

Mapping MappingOf(const Module& module, const Module::Segment& segment, Path& buffer) {
  return {PathOf(module, buffer), module.BuildId(), segment.file_offset,
          segment.range.end - segment.range.begin};
}

// The thresholds here and in SampleLabels are those of "When the file fills" in docs/format.md.
uint32_t InternCode(const Generation& generation, const Sites::Code& code) {
  constexpr std::array<uint32_t, 3> kPercentByUse = {75, 95, 100};
  const uint32_t percent = kPercentByUse[static_cast<size_t>(code.use)];
  if (code.module == nullptr) return generation.InternLocation(nullptr, code.address, percent);
  Path buffer;
  const Mapping mapping = MappingOf(*code.module, code.segment, buffer);
  return generation.InternLocation(&mapping, code.address - code.segment.range.begin, percent);
}

struct Placement {
  uint32_t id;
  format::Step step;
};

// Finds the most detailed record that exists or has room.
Placement Place(const Generation& generation, std::span<uint32_t> stack, const SampleLabels& labels,
                Sites& sites, uintptr_t pc) {
  const bool has_callers = std::ranges::count(stack.subspan(1), 0) == 0;
  if (has_callers && stack[0] != 0) {
    for (const SampleLabels::Choice& choice : labels.choices()) {
      const uint32_t id = generation.InternSample(stack, choice.labels, choice.percent);
      if (id != 0) return {id, choice.step};
    }
  }
  const std::span<const Label> fewest = labels.choices().back().labels;
  stack[0] = sites.Find(pc, Sites::Use::kFunction).id();
  if (stack[0] == 0) return {0, format::kOverflowed};
  const uint32_t id = has_callers ? generation.InternSample(stack, fewest, 92) : 0;
  if (id != 0) return {id, format::kLeafRounded};
  const std::array<uint32_t, 2> alone = {stack[0], format::kOverflow};
  return {generation.InternSample(alone, fewest, 100), format::kLeafAlone};
}

uint64_t CountOf(const Session& session, int64_t nanoseconds) {
  return (nanoseconds + session.store.period_ns() / 2) / session.store.period_ns();
}

void CountFirstSample(const Store& store, Thread& thread) {
  thread.counted_in = store.run_token();
  ++Shared(store.header().threads);
  if (process.counted_in.exchange(store.run_token()) != store.run_token()) {
    ++Shared(store.header().processes);
  }
}

}  // namespace

std::string_view PrepareSampler() {
  static_cast<void>(MakeAbsolute("", first_directory));
  std::array<char, 4096> path;
  // Where the loader was run as a command, the kernel takes it for the program.
  const int64_t size = getauxval(AT_BASE) == 0 ? 0
                                               : Syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe",
                                                         path.data(), path.size());
  if (size > 0) {
    program_path.Assign({path.data(), static_cast<size_t>(size)});
  } else {
    static_cast<void>(
        MakeAbsolute(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), program_path));
  }
  return program_path.view();
}

void AddProgramMapping(const Store& store) {
  const uintptr_t entry = getauxval(AT_ENTRY);
  const std::optional<Module> program = Module::Containing(entry);
  const std::optional<Module::Segment> segment =
      program ? program->CodeSegment(entry) : std::nullopt;
  Path buffer;
  if (segment) store.Current().InternMapping(MappingOf(*program, *segment, buffer));
}

SamplePlace RecordSample(const Session& session, Thread& thread, const ucontext_t& context,
                         int64_t nanoseconds, format::FixedString state) {
  const Store& store = session.store;
  process.ledger.NoteSampled(store, nanoseconds, process.threads.size());
  if (session.filter.accepts != nullptr && session.filter.accepts(session.filter.arg) == 0)
    return {};
  if (thread.counted_in != store.run_token() && nanoseconds != 0) [[unlikely]]
    CountFirstSample(store, thread);

  const Generation generation = store.Current();
  generation.PrefetchSampleRoom();
  const auto namer = [&](const Sites::Code& code) {
    return InternCode(generation, code) & Site::kMaxId;
  };
  Sites sites(*session.cache, generation.salt(), namer);
  std::array<uint32_t, format::kMaxFrames + 1> ids;
  const Unwinder unwinder = config.uses_libunwind ? WalkStackWithLibunwind : WalkStack;
  Walk walk = unwinder(context, thread.stack, sites, std::span(ids).first(format::kMaxFrames));
  if (walk.end != WalkEnd::kWhole) {
    ids[walk.depth++] =
        walk.end == WalkEnd::kTruncated ? format::kTruncated : format::kUnwindFailed;
  }

  const SampleLabels labels(generation, thread, state);
  Placement placement = Place(generation, std::span(ids).first(walk.depth), labels, sites,
                              signals::ProgramCounter(context));
  const uint64_t count = CountOf(session, nanoseconds);
  if (!generation.Count(placement.id, count, nanoseconds)) [[unlikely]] {
    store.Current().CountOverflow(count, nanoseconds);
    placement = {0, format::kOverflowed};
  }
  if (placement.step != format::kFullDetail)
    Shared(store.header().step_samples[placement.step]) += count;
  process.samples.fetch_add(count, std::memory_order_relaxed);
  return {generation.salt(), placement.id};
}

bool RepeatSample(const Session& session, SamplePlace place, int64_t nanoseconds) {
  const Generation generation = session.store.Current();
  if (generation.salt() != place.salt) return false;
  const uint64_t count = CountOf(session, nanoseconds);
  if (!generation.Count(place.id, count, nanoseconds)) {
    session.store.Current().CountOverflow(count, nanoseconds);
  }
  return true;
}

}  // namespace profrt
