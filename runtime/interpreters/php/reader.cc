#include "runtime/interpreters/php/reader.h"

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/arch/processor.h"
#include "runtime/base/text.h"
#include "runtime/interpreters/php/frames.h"
#include "runtime/interpreters/php/layout.h"
#include "runtime/interpreters/search/thread_local_word.h"
#include "runtime/unwind/jit_frames.h"
#include "runtime/unwind/module.h"

namespace profrt::interpreters {
namespace php {
namespace {

struct Engine {
  const Layout* layout = nullptr;
  InterpreterModule module;
  AddressRange evaluator;
  // One of these two variables exists. A thread-safe build has the second, which says where the
  // globals are in each thread's storage.
  uintptr_t globals = 0;
  uintptr_t globals_offset = 0;
};

constinit Engine engine;
constinit ThreadLocalWord thread_storage;
constinit std::atomic<pthread_t> php_thread;

// What follows "Zend Engine v" in its banner, such as "4.2.37". Empty while there is no banner.
std::string_view EngineVersion(const InterpreterModule& module) {
  constexpr std::string_view kLead = "Zend Engine v";
  constexpr size_t kLongest = 48;
  const char* banner = module.Function<const char*()>(kPhpReader.signature)();
  if (banner == nullptr) return {};
  std::string_view text = BoundedText(banner, kLongest);
  if (!text.starts_with(kLead)) return {};
  text.remove_prefix(kLead.size());
  return ConsumeUntil(text, ',');
}

// The row for a version such as "8.2.37". Structures change until a minor version is released.
const Layout* FindLayout(std::string_view version) {
  for (const Layout& layout : kLayouts) {
    std::string_view rest = version;
    const std::string_view abi = layout.abi;
    if (!rest.starts_with(abi)) continue;
    rest.remove_prefix(abi.size());
    if (!rest.starts_with('.')) continue;
    rest.remove_prefix(1);
    return ConsumeNumber(rest) != 0 || rest.empty() ? &layout : nullptr;
  }
  return nullptr;
}

Attachment Attach(const InterpreterModule& module, VersionText& version) {
  constexpr uint64_t kMajorsAhead = 4;  // Engine 3 is PHP 7, and engine 4 is PHP 8.
  std::string_view engine_version = EngineVersion(module);
  const std::optional<uint64_t> major = ConsumeNumber(engine_version);
  if (!major) return Attachment::kTooEarly;
  version.AppendNumber(*major > 2 ? *major + kMajorsAhead : 5).Append(engine_version);
  const Engine found = {.layout = FindLayout(version.view()),
                        .module = module,
                        .evaluator = module.Symbol("execute_ex"),
                        .globals = module.Variable("executor_globals"),
                        .globals_offset = module.Variable("executor_globals_offset")};
  if (found.globals_offset != 0) version.Append(" thread-safe");
  if (found.layout == nullptr || (found.globals == 0 && found.globals_offset == 0))
    return Attachment::kUnknownVersion;
  thread_storage.Forget();
  DescribeJitInFrameOf(module.range(), found.evaluator);
  engine = found;
  return Attachment::kReadable;
}

// They are told by the instructions that handle exceptions, which they hold from the start.
bool AreGlobals(uintptr_t globals) {
  const Layout& layout = *engine.layout;
  for (size_t at = 0; at < layout.exception_ops_size; at += layout.op_size) {
    const uintptr_t op = globals + layout.globals_exception_ops + at;
    if (Load<uint8_t>(op, layout.op_code) != layout.exception_code) return false;
  }
  return true;
}

// The one set of globals says nothing of the threads that a library starts, such as curl's
// resolver. The thread that they describe has their jump target on its stack: among its native
// frames, or a little beyond them where the walk ends in compiled code.
bool RunsPhp(const SampledThread& thread) {
  constexpr uintptr_t kBeyondWalk = 256 << 10;
  const AddressRange stack = {thread.native_frames.front().sp,
                              thread.native_frames.back().sp + kBeyondWalk};
  const bool was_last = php_thread.load(std::memory_order_relaxed) == thread.id;
  if (was_last || stack.begin > stack.end ||
      !stack.Contains(Load(engine.globals, engine.layout->globals_jump_target))) {
    return was_last;
  }
  php_thread.store(thread.id, std::memory_order_relaxed);
  return true;
}

// 0 for a thread that runs no PHP.
uintptr_t FindGlobals(const SampledThread& thread) {
  if (engine.globals != 0) return RunsPhp(thread) ? engine.globals : 0;
  const auto offset = Load<size_t>(engine.globals_offset);
  const uintptr_t storage =
      thread_storage.Read(engine.module.ThreadLocals(thread.id),
                          [&](uintptr_t word) { return AreGlobals(word + offset); });
  return storage != 0 ? storage + offset : 0;
}

[[gnu::hot]] void Read(const SampledThread& thread, SourceStack& stack) {
  if (const uintptr_t globals = FindGlobals(thread); globals != 0)
    AddFrames(*engine.layout, globals, RegisterOf(thread.context, kPhpOpRegister), stack);
}

// The evaluator jumps to the JIT's code, which goes on in its frame.
[[gnu::hot]] bool IsEvaluator(uintptr_t pc) {
  return engine.module.range().Contains(pc) ? engine.evaluator.Contains(pc)
                                            : !Module::Containing(pc).has_value();
}

}  // namespace
}  // namespace php

constinit const LanguageReader kPhpReader = {.signature = "get_zend_version",
                                             .attach = php::Attach,
                                             .read = php::Read,
                                             .is_evaluator = php::IsEvaluator};

}  // namespace profrt::interpreters
