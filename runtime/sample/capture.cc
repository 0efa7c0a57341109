#include "runtime/sample/capture.h"

#include <algorithm>

#include "runtime/arch/context.h"
#include "runtime/base/guard.h"
#include "runtime/sample/code_locations.h"
#include "runtime/settings/own_config.h"
#include "runtime/unwind/libunwind_engine.h"
#include "runtime/unwind/unwinder.h"

namespace profrt {
namespace {

// In place of the id of a frame of ours, which is left out.
constexpr uint32_t kOwnFrame = Site::kMaxId;

}  // namespace

uint32_t Capture::Namer::operator()(const Sites::Code& code) const {
  // CPU time in a hook is a cost of ours, and stays in sight.
  const bool is_hidden = code.use == Sites::Use::kCaller || !session.counts_cpu_time;
  if (is_hidden && IsOwnCode(code.address)) return kOwnFrame;
  return InternCode(generation, code) & Site::kMaxId;
}

[[gnu::hot]] std::span<uint32_t> Capture::Stack(const Thread& thread, std::span<uint32_t> ids) {
  const Unwinder unwinder = config.uses_libunwind ? WalkStackWithLibunwind : WalkStack;
  // Another thread may unmap what the walk is reading. The leaf is then all that is sure.
  Walk walk = {1, WalkEnd::kFailed};
  ids[0] = kOwnFrame;
  static_cast<void>(Guarded(
      [&] { walk = unwinder(context_, thread.stack, sites_, ids.first(format::kMaxFrames)); }));
  size_t depth = std::remove(ids.begin(), ids.begin() + walk.depth, kOwnFrame) - ids.begin();
  if (walk.end != WalkEnd::kWhole || depth == 0)
    ids[depth++] = walk.end == WalkEnd::kTruncated ? format::kTruncated : format::kUnwindFailed;
  return ids.first(depth);
}

uint32_t Capture::LeafFunction(uint32_t leaf) {
  const uint32_t id = sites_.Find(ProgramCounter(context_), Sites::Use::kFunction).id();
  return id != kOwnFrame ? id : leaf;
}

}  // namespace profrt
