#include "runtime/interpreters/python/runtime.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace profrt::interpreters::python {
namespace {

// Before 3.11 only Py_GetVersion() tells, and it writes to a buffer of the interpreter's.
std::string_view OldVersion(const InterpreterModule& module) {
  struct Novelty {
    std::string_view function;
    std::string_view version;
  };
  constexpr std::array<Novelty, 4> kNovelties = {{{"PyGC_Enable", "3.10"},
                                                  {"PyFrame_GetCode", "3.9"},
                                                  {"PyConfig_Read", "3.8"},
                                                  {"PyContext_New", "3.7"}}};
  for (const Novelty& novelty : kNovelties) {
    if (module.Exports(novelty.function)) return novelty.version;
  }
  return "3.6 or older";
}

// Null for a build whose structures may differ from those of the release.
const Layout* FindLayout(const InterpreterModule& module, uint32_t hex, VersionText& version) {
  constexpr uint32_t kAlpha = 0xa, kCandidate = 0xc, kFinal = 0xf;
  const uint32_t level = hex >> 4 & 0xf;
  const bool is_free_threaded = module.Exports("_Py_MergeZeroLocalRefcount");
  const bool is_debug = module.Exports("_Py_NegativeRefcount");
  version.AppendNumber(hex >> 24).Append(".").AppendNumber(hex >> 16 & 0xff);
  const VersionText abi = {version.view(), is_free_threaded ? "t" : ""};
  version.Append(".").AppendNumber(hex >> 8 & 0xff);
  if (level != kFinal)
    version.Append(level == kAlpha       ? "a"
                   : level == kCandidate ? "rc"
                                         : "b")
        .AppendNumber(hex & 0xf);
  version.Append(is_free_threaded ? " free-threaded" : "").Append(is_debug ? " debug" : "");
  const Layout* const layout =
      std::ranges::find_if(kLayouts, [&](const Layout& row) { return abi.view() == row.abi; });
  return layout == std::end(kLayouts) || level < kCandidate || is_debug ? nullptr : layout;
}

// A fork of CPython, or an unusual option, can move fields under a version that we know.
bool AgreesWithItself(const InterpreterModule& module, const Runtime& runtime) {
  const Layout& layout = runtime.layout;
  if (Load(runtime.code_type, layout.type_basic_size) != layout.code_instructions) return false;
  if (layout.published_thread_id == 0) return true;
  const uintptr_t published = module.Variable("_PyRuntime");
  return published != 0 && Load(published, layout.published_thread_id) == layout.thread_id &&
         Load(published, layout.published_thread_frame) == layout.thread_frame &&
         Load(published, layout.published_frame_owner) == layout.frame_owner;
}

}  // namespace

std::optional<Runtime> Recognize(const InterpreterModule& module, VersionText& version) {
  const uintptr_t hex = module.Symbol("Py_Version").begin;
  if (hex == 0) {
    version.Append(OldVersion(module));
    return std::nullopt;
  }
  const Layout* const layout = FindLayout(module, Load<uint32_t>(hex), version);
  if (layout == nullptr) return std::nullopt;
  const Runtime runtime = {
      .layout = *layout,
      .code_type = module.Variable("PyCode_Type"),
      .string_type = module.Variable("PyUnicode_Type"),
      .evaluator = module.Symbol("_PyEval_EvalFrameDefault"),
      .first_interpreter = module.Function<uintptr_t()>("PyInterpreterState_Head"),
      .next_interpreter = module.Function<uintptr_t(uintptr_t)>("PyInterpreterState_Next"),
      .first_thread = module.Function<uintptr_t(uintptr_t)>("PyInterpreterState_ThreadHead")};
  if (runtime.code_type == 0 || runtime.first_interpreter == nullptr ||
      runtime.next_interpreter == nullptr || runtime.first_thread == nullptr ||
      !AgreesWithItself(module, runtime)) {
    version.Append(" modified");
    return std::nullopt;
  }
  return runtime;
}

}  // namespace profrt::interpreters::python
