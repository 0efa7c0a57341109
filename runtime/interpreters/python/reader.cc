#include "runtime/interpreters/python/reader.h"

#include <array>
#include <optional>

#include "runtime/interpreters/python/frames.h"
#include "runtime/interpreters/python/greenlets.h"
#include "runtime/interpreters/python/runtime.h"
#include "runtime/interpreters/python/thread_states.h"

namespace profrt::interpreters {
namespace {

constexpr size_t kMaxNestedInterpreters = 8;

constinit python::Runtime runtime;

Attachment Attach(const InterpreterModule& module, VersionText& version) {
  const std::optional<python::Runtime> recognized = python::Recognize(module, version);
  if (!recognized) return Attachment::kUnknownVersion;
  runtime = *recognized;
  return Attachment::kReadable;
}

[[gnu::hot]] void Read(const SampledThread& thread, SourceStack& stack) {
  std::array<uintptr_t, kMaxNestedInterpreters> states;
  for (const uintptr_t state : python::FindThreadStates(runtime, thread, states))
    python::AddFrames(runtime, state, stack);
  const uintptr_t call = stack.OutermostRecord();
  if (call == 0) return;
  if (const std::optional<size_t> start = python::FindGreenletStart(runtime, thread, call))
    stack.NoteNativeRoot(*start);
}

bool IsEvaluator(uintptr_t pc) { return runtime.evaluator.Contains(pc); }

}  // namespace

constinit const LanguageReader kPythonReader = {"Py_GetVersion", Attach, Read, IsEvaluator};

}  // namespace profrt::interpreters
