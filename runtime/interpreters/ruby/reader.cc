#include "runtime/interpreters/ruby/reader.h"

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>

#include "runtime/arch/processor.h"
#include "runtime/base/guard.h"
#include "runtime/base/text.h"
#include "runtime/interpreters/ruby/frames.h"
#include "runtime/interpreters/ruby/heap.h"
#include "runtime/interpreters/ruby/layout.h"
#include "runtime/interpreters/ruby/names.h"
#include "runtime/interpreters/ruby/prefetch.h"
#include "runtime/interpreters/search/thread_local_word.h"
#include "runtime/unwind/jit_frames.h"

namespace profrt::interpreters {
namespace ruby {
namespace {

struct Machine {
  const Layout* layout = nullptr;
  InterpreterModule module;
  LineFinder* find_line = nullptr;
};

constinit Machine machine;
constinit ThreadLocalWord current_context;
constinit Names names;
// The code of rb_vm_exec(). Its end is 0 until it is known.
constinit std::atomic<uintptr_t> evaluator_begin;
constinit std::atomic<uintptr_t> evaluator_end;

void SetEvaluator(AddressRange code) {
  evaluator_begin.store(code.begin, std::memory_order_relaxed);
  evaluator_end.store(code.end, std::memory_order_release);
}

const Layout* FindLayout(uintptr_t api_version) {
  VersionText abi;
  abi.AppendNumber(Load<uint32_t>(api_version))
      .Append(".")
      .AppendNumber(Load<uint32_t>(api_version, sizeof(uint32_t)));
  for (const Layout& layout : kLayouts) {
    if (layout.abi == abi.view()) return &layout;
  }
  return nullptr;
}

Attachment Attach(const InterpreterModule& module, VersionText& version) {
  constexpr size_t kLongestVersion = 16;
  const uintptr_t text = module.Variable("ruby_version");
  const uintptr_t api_version = module.Variable("ruby_api_version");
  const uintptr_t patch_level = module.Variable("ruby_patchlevel");
  if (text == 0 || api_version == 0 || patch_level == 0) return Attachment::kUnknownVersion;
  version.Assign(BoundedText(reinterpret_cast<const char*>(text), kLongestVersion));
  // Structures change until a minor version is released.
  if (Load<int32_t>(patch_level) < 0) {
    version.Append(" preview");
    return Attachment::kUnknownVersion;
  }
  const Machine found = {.layout = FindLayout(api_version),
                         .module = module,
                         .find_line = module.Function<LineFinder>("rb_iseq_line_no")};
  if (found.layout == nullptr || found.find_line == nullptr) return Attachment::kUnknownVersion;
  current_context.Forget();
  names.Attach(module);
  SetEvaluator(module.Symbol("rb_vm_exec"));
  DescribePushingJit(module.range(), kYjitFrameSize);
  machine = found;
  return Attachment::kReadable;
}

[[gnu::hot]] bool IsContextOf(const Layout& layout, uintptr_t context, pthread_t id) {
  if (FindFrames(layout, context).begin == 0) return false;
  uintptr_t thread = Load(context, layout.context_thread);
  if (layout.thread_native != 0 && IsPlausiblePointer(thread))
    thread = Load(thread, layout.thread_native);
  return IsPlausiblePointer(thread) && Load<pthread_t>(thread, layout.native_id) == id;
}

// From 3.3 the evaluator is not exported. It calls the loop that executes instructions, and each
// instruction is an address in that loop. The caller is taken for it only while it holds the jump
// target, as the evaluator does.
[[gnu::noinline]] void LearnEvaluator(const Heap& heap, uintptr_t context, uintptr_t leaf,
                                      std::span<const NativeFrame> native) {
  const Layout& layout = heap.layout();
  const uintptr_t body = FindBody(heap, leaf);
  if (body == 0) return;
  const uintptr_t instructions = Load(body, layout.body_instructions);
  if (!IsPlausiblePointer(instructions)) return;
  const AddressRange loop = machine.module.FunctionAt(Load(instructions));
  const uintptr_t target = Load(context, layout.context_jump_target);
  bool has_passed_loop = false;
  for (size_t index = 1; index + 1 < native.size(); ++index) {
    has_passed_loop = has_passed_loop || loop.Contains(native[index - 1].pc);
    if (!AddressRange{native[index].sp, native[index + 1].sp}.Contains(target)) continue;
    if (has_passed_loop) SetEvaluator(machine.module.FunctionAt(native[index].pc));
    return;
  }
}

[[gnu::hot]] void Read(const SampledThread& thread, SourceStack& stack) {
  const Layout& layout = *machine.layout;
  const uintptr_t context =
      current_context.Read(machine.module.ThreadLocals(thread.id),
                           [&](uintptr_t word) { return IsContextOf(layout, word, thread.id); });
  if (context == 0) return;
  const AddressRange frames = FindFrames(layout, context);
  // The first frame is a dummy, which is there before Ruby has its tables.
  if (frames.end - frames.begin <= layout.frame_size) return;
  const Heap heap(layout);
  std::ignore = Guarded([&]() __attribute__((hot)) { PrefetchFrames(heap, frames); });
  names.Prepare(heap);
  AddFrames(heap, names, machine.find_line, frames, stack);
  if (evaluator_end.load(std::memory_order_relaxed) == 0) [[unlikely]] {
    std::ignore =
        Guarded([&] { LearnEvaluator(heap, context, frames.begin, thread.native_frames); });
  }
}

[[gnu::hot]] bool IsEvaluator(uintptr_t pc) {
  return pc < evaluator_end.load(std::memory_order_acquire) &&
         pc >= evaluator_begin.load(std::memory_order_relaxed);
}

}  // namespace
}  // namespace ruby

constinit const LanguageReader kRubyReader = {.signature = "ruby_init",
                                              .attach = ruby::Attach,
                                              .read = ruby::Read,
                                              .is_evaluator = ruby::IsEvaluator};

}  // namespace profrt::interpreters
