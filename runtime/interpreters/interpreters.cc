#include "runtime/interpreters/interpreters.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "runtime/base/hash.h"
#include "runtime/interpreters/loaded_interpreter.h"
#include "runtime/interpreters/php/reader.h"
#include "runtime/interpreters/python/reader.h"
#include "runtime/interpreters/ruby/reader.h"
#include "runtime/signals/host_signals.h"

namespace profrt::interpreters {
namespace {

using format::InterpreterStatus;

struct Entry {
  format::Language language;
  const LanguageReader& reader;

  size_t index() const { return static_cast<size_t>(language); }
  Languages bit() const { return 1 << index(); }
};
constexpr Entry kEntries[] = {
    {format::Language::kPython, kPythonReader},
    {format::Language::kPhp, kPhpReader},
    {format::Language::kRuby, kRubyReader},
};

constinit std::array<LoadedInterpreter, kLanguageCount> loaded = {};

// Whether there is an interpreter to read, or to note as refused.
[[gnu::hot]] bool Find(const Entry& entry, const NativeWalk& walk, Sites& sites) {
  LoadedInterpreter& interpreter = loaded[entry.index()];
  const auto frame = std::ranges::find_if(
      walk.languages, [&](Languages languages) { return (languages & entry.bit()) != 0; });
  // A walk that fails in a JIT's code may not have reached the interpreter's.
  if (frame == walk.languages.end())
    return !walk.thread.is_walk_whole && interpreter.IsPresent(sites);
  const uintptr_t pc = walk.thread.native_frames[frame - walk.languages.begin()].pc;
  if (interpreter.IsPresent(sites) &&
      (interpreter.is_readable() || interpreter.range().Contains(pc))) [[likely]] {
    return true;
  }
  return interpreter.Attach(entry.reader, pc, sites);
}

// Reading an interpreter does fault now and then, so it is not enough to have asked the kernel a
// few samples ago whether a fault would still reach us.
[[gnu::hot]] InterpreterStatus StatusOf(const LoadedInterpreter& interpreter) {
  if (!interpreter.is_readable()) return InterpreterStatus::kUnknownVersion;
  return signals::ReclaimFaults() ? InterpreterStatus::kRead : InterpreterStatus::kFaultsNotOurs;
}

[[gnu::hot]] void Note(const Entry& entry, InterpreterStatus status, Sites& sites,
                       const Output& output) {
  LoadedInterpreter& interpreter = loaded[entry.index()];
  const std::optional<Module> module =
      interpreter.IsNews(Mix(output.salt, static_cast<uint64_t>(status)))
          ? sites.ReadableModule(interpreter.range().begin)
          : std::nullopt;
  if (module) output.note(entry.language, interpreter.version(), *module, status);
}

AddressRange FunctionAt(uintptr_t pc) {
  const std::optional<Module> module = Module::Containing(pc);
  return module ? InterpreterModule(module->range()).FunctionAt(pc) : AddressRange{};
}

}  // namespace

Languages LanguagesIn(const Module& module) {
  Languages languages = 0;
  for (const Entry& entry : kEntries) {
    if (InterpreterModule(module.range()).Exports(entry.reader.signature)) languages |= entry.bit();
  }
  return languages;
}

[[gnu::hot]] std::optional<Walk> AddSourceFrames(NativeWalk walk, Sites& sites,
                                                 const Output& output,
                                                 std::span<uint32_t, format::kMaxFrames> ids) {
  SampledThread& thread = walk.thread;
  size_t depth = thread.native_frames.size();
  std::array<uint16_t, format::kMaxFrames> native_index;
  std::iota(native_index.begin(), native_index.begin() + depth, 0);
  for (const Entry& entry : kEntries) {
    if (depth > ids.size() || !Find(entry, walk, sites)) continue;
    const LoadedInterpreter& interpreter = loaded[entry.index()];
    const InterpreterStatus status = StatusOf(interpreter);
    Note(entry, status, sites, output);
    if (status != InterpreterStatus::kRead) continue;
    const auto name = [&](const SourceLine& line) { return output.name(entry.language, line); };
    SourceStack stack(output.cache, Mix(output.salt, entry.bit()), name);
    stack.Read([&] { entry.reader.read(thread, stack); });
    if (const std::optional<size_t> root = stack.native_root()) {
      while (native_index[depth - 1] > *root) --depth;
      thread.native_frames = thread.native_frames.first(*root + 1);
      walk.languages = walk.languages.first(*root + 1);
      thread.is_walk_whole = true;
      if (walk.end == WalkEnd::kFailed) walk.end = WalkEnd::kWhole;
    }
    depth = stack.Interleave({thread.native_frames, thread.is_walk_whole, interpreter.range(),
                              entry.reader.is_evaluator, FunctionAt},
                             ids, native_index, depth);
  }
  if (depth == thread.native_frames.size()) return std::nullopt;
  return depth > ids.size() ? Walk{ids.size(), WalkEnd::kTruncated} : Walk{depth, walk.end};
}

}  // namespace profrt::interpreters
