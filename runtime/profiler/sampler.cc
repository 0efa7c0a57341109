#include "runtime/profiler/sampler.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/base/files.h"
#include "runtime/base/guard.h"
#include "runtime/signals/frame_x86_64.h"
#include "runtime/unwind/libunwind_engine.h"
#include "runtime/unwind/unwinder.h"

namespace profrt {
namespace {

constinit Path program_path{absl::kConstInit};
constinit Path first_directory{absl::kConstInit};
constinit AddressRange own_code;

// In place of the id of a frame of ours, which is left out.
constexpr uint32_t kOwnFrame = Site::kMaxId;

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

// Finds the most detailed record that exists or has room. `leaf_function()` gives the id of the
// start of the leaf's function.
template <typename LeafFunction>
Placement Place(const Generation& generation, std::span<uint32_t> stack, const SampleLabels& labels,
                const LeafFunction& leaf_function) {
  const bool has_callers = std::ranges::count(stack.subspan(1), 0) == 0;
  if (has_callers && stack[0] != 0) {
    for (const SampleLabels::Choice& choice : labels.choices()) {
      const uint32_t id = generation.InternSample(stack, choice.labels, choice.percent);
      if (id != 0) return {id, choice.step};
    }
  }
  const std::span<const Label> fewest = labels.choices().back().labels;
  stack[0] = leaf_function();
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

[[gnu::hot]] std::span<uint32_t> LastStack(const Thread& thread) {
  return reinterpret_cast<Annex*>(process.threads.AnnexAt(thread.slot).data())->last_stack;
}

// Fills `ids`, and returns the part that holds the stack, which is not empty.
std::span<uint32_t> Capture(const ucontext_t& context, AddressRange stack, Sites& sites,
                            std::span<uint32_t> ids) {
  const Unwinder unwinder = config.uses_libunwind ? WalkStackWithLibunwind : WalkStack;
  // Another thread may unmap what the walk is reading. The leaf is then all that is sure.
  Walk walk = {1, WalkEnd::kFailed};
  ids[0] = kOwnFrame;
  static_cast<void>(
      Guarded([&] { walk = unwinder(context, stack, sites, ids.first(format::kMaxFrames)); }));
  size_t depth = std::remove(ids.begin(), ids.begin() + walk.depth, kOwnFrame) - ids.begin();
  if (walk.end != WalkEnd::kWhole || depth == 0)
    ids[depth++] = walk.end == WalkEnd::kTruncated ? format::kTruncated : format::kUnwindFailed;
  return ids.first(depth);
}

[[gnu::hot]] SamplePlace Commit(const Session& session, const Generation& generation,
                                Placement placement, int64_t nanoseconds) {
  const uint64_t count = CountOf(session, nanoseconds);
  if (!generation.Count(placement.id, count, nanoseconds)) [[unlikely]] {
    session.store.Current().CountOverflow(count, nanoseconds);
    placement = {0, format::kOverflowed};
  }
  if (placement.step != format::kFullDetail)
    Shared(session.store.header().step_samples[placement.step]) += count;
  process.samples.fetch_add(count, std::memory_order_relaxed);
  return {generation.salt(), placement.id};
}

}  // namespace

std::string_view PrepareSampler() {
  const std::optional<Module> library = Module::Containing(reinterpret_cast<uintptr_t>(&own_code));
  if (library) own_code = library->range();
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

ucontext_t ContextOf(HookedCall call) {
  return ContextAtEntry(reinterpret_cast<uintptr_t>(call.function), call.frame);
}

[[gnu::hot]] SamplePlace RecordSample(const Session& session, Thread& thread,
                                      const ucontext_t& context, int64_t nanoseconds,
                                      format::FixedString state, Origin origin) {
  const Store& store = session.store;
  process.ledger.NoteSampled(store, nanoseconds, process.threads.size());
  const SampleFilter filter = session.filter;
  if (filter.accepts != nullptr && Unguarded([&] { return filter.accepts(filter.arg); }) == 0)
    return {};
  if (thread.counted_in != store.run_token() && nanoseconds != 0) [[unlikely]]
    CountFirstSample(store, thread);

  const Generation generation = store.Current();
  generation.PrefetchSampleRoom();
  const auto namer = [&](const Sites::Code& code) {
    // CPU time in a hook is a cost of ours, and stays in sight.
    const bool is_hidden = code.use == Sites::Use::kCaller || session.is_wall();
    if (is_hidden && own_code.Contains(code.address)) return kOwnFrame;
    return InternCode(generation, code) & Site::kMaxId;
  };
  Sites sites(*session.cache, generation.salt(), namer);
  thread.last_depth = 0;
  thread.samples.store(thread.samples.load(std::memory_order_relaxed) + 1,
                       std::memory_order_release);
  SamplePlace place;
  // A guard of its own, so that `sites` leaves its gate.
  static_cast<void>(Guarded([&]() __attribute__((hot)) {
    const std::span<uint32_t> stack = Capture(context, thread.stack, sites, LastStack(thread));
    const SampleLabels labels(generation, thread, state, origin);
    const Placement placement = Place(generation, stack, labels, [&] {
      const uint32_t id = sites.Find(signals::ProgramCounter(context), Sites::Use::kFunction).id();
      return id != kOwnFrame ? id : stack[0];
    });
    thread.last_salt = generation.salt();
    Shared(thread.last_depth).store(stack.size(), std::memory_order_release);
    place = Commit(session, generation, placement, nanoseconds);
  }));
  return place;
}

bool HasLastStack(const Session& session, const Thread& thread) {
  return thread.last_depth != 0 && thread.last_salt == session.store.Current().salt();
}

bool ImputeToLastStack(const Session& session, Thread& thread, int64_t nanoseconds, Origin origin) {
  const Generation generation = session.store.Current();
  // Another thread may be taking its next sample meanwhile.
  const uint32_t samples = thread.samples;
  std::array<uint32_t, format::kMaxFrames + 1> ids;
  const std::span<uint32_t> stack = std::span(ids).first(Shared(thread.last_depth));
  std::ranges::copy(LastStack(thread).first(stack.size()), stack.begin());
  std::atomic_thread_fence(std::memory_order_acquire);
  if (stack.empty() || thread.last_salt != generation.salt() || thread.samples != samples)
    return false;
  const SampleLabels labels(generation, thread, format::kEmptyText, origin);
  Commit(session, generation, Place(generation, stack, labels, [&] { return stack[0]; }),
         nanoseconds);
  return true;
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
