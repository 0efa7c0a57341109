#include "runtime/interpreters/python/greenlets.h"

#include <algorithm>
#include <atomic>

#include "runtime/base/guard.h"
#include "runtime/libc/modules.h"

namespace profrt::interpreters::python {
namespace {

// Where the greenlet module lies, once it has been met. Python never unloads an extension.
constinit std::atomic<uintptr_t> module_begin = 0;
constinit std::atomic<uintptr_t> module_end = 0;

void LookForModule(std::span<const NativeFrame> frames) {
  for (const NativeFrame& frame : frames) {
    const std::optional<libc::LoadedFile> file = libc::FileContaining(frame.pc);
    if (file && InterpreterModule(file->range).Exports("PyInit__greenlet")) {
      module_begin = file->range.begin;
      module_end = file->range.end;
      return;
    }
  }
}

}  // namespace

[[gnu::hot]] std::optional<size_t> FindGreenletStart(const Runtime& runtime,
                                                     const SampledThread& thread,
                                                     uintptr_t outermost_call) {
  const std::span<const NativeFrame> frames = thread.native_frames;
  const std::span<const NativeFrame> callers = {
      std::ranges::find_if(frames, [&](NativeFrame frame) { return frame.sp > outermost_call; }),
      frames.end()};
  // Looking is too slow for every sample of a program with no greenlets. Where there are some, most
  // walks go on to a call of the evaluator that this thread's frames do not account for.
  const auto is_evaluator = [&](NativeFrame frame) { return runtime.evaluator.Contains(frame.pc); };
  if (module_end == 0 && (!thread.is_walk_whole || std::ranges::any_of(callers, is_evaluator)))
    static_cast<void>(Guarded([&] { LookForModule(callers); }));
  const uintptr_t end = module_end;
  const auto start = std::ranges::find_if(
      callers, [&](NativeFrame frame) { return frame.pc < end && frame.pc >= module_begin; });
  if (start == callers.end()) return std::nullopt;
  return &*start - frames.data();
}

}  // namespace profrt::interpreters::python
