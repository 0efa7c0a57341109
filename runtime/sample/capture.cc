#include "runtime/sample/capture.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <optional>

#include "runtime/arch/context.h"
#include "runtime/base/guard.h"
#include "runtime/base/hash.h"
#include "runtime/base/placement.h"
#include "runtime/format/thresholds.h"
#include "runtime/interpreters/interpreters.h"
#include "runtime/sample/code_locations.h"
#include "runtime/settings/own_config.h"
#include "runtime/unwind/libunwind_engine.h"

namespace profrt {
namespace {

// What is cached for an address is its location, tagged above that with the languages whose
// interpreter its module holds.
constexpr uint32_t kTagUnit = (Site::kMaxId >> interpreters::kLanguageCount) + 1;

// In place of the location of a frame of ours, which is left out.
constexpr uint32_t kOwnFrame = kTagUnit - 1;

PROFRT_CHILD_PAGE constinit std::atomic<bool> has_met_interpreter = false;

bool IsInterpreterCode(uint32_t id) { return id >= kTagUnit; }

// Only the largest file can hold more locations than that, and is then taken to have no room.
uint32_t Untagged(uint32_t location) { return location < kOwnFrame ? location : 0; }

// What all the addresses in one segment of a file share.
struct SegmentFacts {
  uint32_t mapping_id = 0;
  interpreters::Languages languages = 0;
};

SegmentFacts FactsOf(const Sites::Code& code, const Generation& generation, SiteCache& cache) {
  const SiteCache::View view(cache);
  uint64_t bits = view.Find(code.segment_key);
  if (static_cast<uint32_t>(bits) == 0) [[unlikely]] {
    const uint64_t languages =
        config.reads_interpreters ? interpreters::LanguagesIn(*code.module) : 0;
    bits = languages << 32 | InternSegment(generation, *code.module, code.segment);
    // A disk that had no room may have some later.
    if (static_cast<uint32_t>(bits) != 0) view.Add(code.segment_key, bits);
  }
  return {static_cast<uint32_t>(bits),
          static_cast<interpreters::Languages>((bits >> 32) % (1 << interpreters::kLanguageCount))};
}

// Tells an interpreter's function from native frames, in a stack that goes without lines.
constexpr uint32_t kFunctionTag = uint32_t{1} << 31;

uint32_t InternLine(const Generation& generation, bool wants_line, format::Language language,
                    const interpreters::SourceLine& line) {
  const SourceFunction function = {language, line.function.view(), line.file.view(),
                                   line.first_line};
  // Also where it is not needed yet: a low id takes less room in each stack that will have it.
  uint32_t id = Untagged(generation.InternSourceLine(function, 0, format::room_for::kAnything));
  // Names run out of room long before stacks do, and the other frames are still worth having.
  if (id == 0) id = format::kOverflow;
  if (!wants_line) return id | kFunctionTag;
  const uint32_t exact =
      Untagged(generation.InternSourceLine(function, line.line, format::room_for::kSourceLine));
  return exact != 0 ? exact : id;
}

// Returns the part of `stack` that is left without the native frames below its last function.
std::span<uint32_t> EndAtLastFunction(std::span<uint32_t> stack) {
  const auto last = std::ranges::find_if(stack, [](uint32_t id) { return id >= kFunctionTag; });
  if (last == stack.end()) return stack;
  return {stack.begin(), std::transform(last, stack.end(), stack.begin(),
                                        [](uint32_t id) { return id & ~kFunctionTag; })};
}

}  // namespace

[[gnu::hot]] uint32_t Capture::Namer::operator()(const Sites::Code& code) const {
  // CPU time in a hook is a cost of ours, and stays in sight.
  const bool is_hidden = code.use == Sites::Use::kCaller || !session.counts_cpu_time;
  if (is_hidden && IsOwnCode(code.address)) return kOwnFrame;
  const auto [mapping_id, languages] =
      code.module != nullptr ? FactsOf(code, generation, *session.cache) : SegmentFacts{};
  // Its many instructions would take the room that the language's functions need.
  const uint32_t percent = languages != 0 && code.use == Sites::Use::kExecuting
                               ? format::room_for::kInterpreterLeafAddress
                               : format::room_for::kAnything;
  return Untagged(InternCode(generation, code, mapping_id, percent)) + languages * kTagUnit;
}

[[gnu::hot]] Walk Capture::WalkNative(const Thread& thread, std::span<uint32_t> ids,
                                      NativeFrame* frames) {
  const Unwinder unwinder = config.uses_libunwind ? WalkStackWithLibunwind : WalkStack;
  // Another thread may unmap what the walk is reading. The leaf is then all that is sure.
  Walk walk = {1, WalkEnd::kFailed};
  ids[0] = kOwnFrame;
  static_cast<void>(Guarded([&] {
    walk = unwinder(context_, thread.stack, sites_, ids.first(format::kMaxFrames), frames);
  }));
  return walk;
}

// Apart from its caller, so that a native host needs none of this stack.
[[gnu::noinline]] Walk Capture::WalkMixed(const Thread& thread, std::span<uint32_t> ids) {
  std::array<NativeFrame, format::kMaxFrames> frames;
  frames[0] = {};
  const Walk native = WalkNative(thread, ids, frames.data());
  if (native.depth == 0) return native;
  std::array<interpreters::Languages, format::kMaxFrames> languages;
  for (size_t i = 0; i < native.depth; ++i) languages[i] = ids[i] / kTagUnit;

  const Generation& generation = namer_.generation;
  const auto name = std::bind_front(InternLine, std::cref(generation), wants_lines_);
  const auto note = [&](format::Language language, std::string_view version, const Module& module,
                        format::InterpreterStatus status) __attribute__((noinline)) {
    Path buffer;
    namer_.session.store.NoteInterpreter(language, version, PathOf(module, buffer), status);
  };
  const interpreters::SampledThread sampled = {thread.handle, thread.stack, context_,
                                               std::span(frames).first(native.depth),
                                               native.end == WalkEnd::kWhole};
  const std::optional<Walk> mixed = interpreters::AddSourceFrames(
      {sampled, std::span(languages).first(native.depth), native.end}, sites_,
      {*namer_.session.cache, wants_lines_ ? generation.salt() : Mix(generation.salt(), 1), name,
       note},
      ids.first<format::kMaxFrames>());
  if (!mixed) return native;

  is_mixed_ = true;
  std::span<uint32_t> stack = ids.first(mixed->depth);
  if (!wants_lines_) stack = EndAtLastFunction(stack);
  // With the interpreter's own code in it, a stack hardly ever comes twice.
  const auto has_no_room = [](uint32_t id) { return IsInterpreterCode(id) && id % kTagUnit == 0; };
  if (generation.AreSamplesFullerThan(format::room_for::kInterpreterCode) ||
      std::ranges::any_of(stack, has_no_room)) [[unlikely]] {
    stack = {stack.begin(), std::remove_if(stack.begin(), stack.end(), IsInterpreterCode)};
    lost_ = format::kInterpreterCodeDropped;
  }
  return {stack.size(), mixed->end};
}

[[gnu::hot]] std::span<uint32_t> Capture::Stack(const Thread& thread, std::span<uint32_t> ids) {
  const bool expects_interpreter = has_met_interpreter.load(std::memory_order_relaxed);
  const Walk walk = expects_interpreter ? WalkMixed(thread, ids) : WalkNative(thread, ids, nullptr);
  // Most stacks have no frame of ours or of an interpreter, and nothing in them need change.
  size_t depth =
      std::ranges::find_if(ids.first(walk.depth), [](uint32_t id) { return id >= kOwnFrame; }) -
      ids.begin();
  uint32_t tags = 0;
  for (const uint32_t id : ids.first(walk.depth).subspan(depth)) {
    tags |= id;
    if (id != kOwnFrame) ids[depth++] = id % kTagUnit;
  }
  if (IsInterpreterCode(tags) && !expects_interpreter) [[unlikely]] {
    has_met_interpreter = true;
    return Stack(thread, ids);
  }
  if (walk.end != WalkEnd::kWhole || depth == 0)
    ids[depth++] = walk.end == WalkEnd::kTruncated ? format::kTruncated : format::kUnwindFailed;
  return ids.first(depth);
}

std::span<uint32_t> Capture::CoarserStack(const Thread& thread, std::span<uint32_t> ids,
                                          std::span<uint32_t> stack) {
  if (is_mixed_) {
    wants_lines_ = false;
    return Stack(thread, ids);
  }
  const uint32_t id = sites_.Find(ProgramCounter(context_), Sites::Use::kFunction).id();
  if (id != kOwnFrame) stack[0] = id % kTagUnit;
  return stack;
}

}  // namespace profrt
