// Adds the frames of Python, PHP and Ruby to a native stack. docs/interpreters.md has the design.
//
// An interpreter is found when its code first shows up in a stack. Whoever names a new code address
// asks LanguagesIn() about its module, and caches the answer with the address. A native host
// therefore pays nothing at start, at a fork or in a warm sample, and a forked child that loads an
// interpreter by itself still notices it in the cache that its siblings have filled.
//
// Signal safety: everything here may be called in a handler, under the guard.
// Fork: a child inherits what has been found, and need do nothing.
#ifndef PROFRT_RUNTIME_INTERPRETERS_INTERPRETERS_H_
#define PROFRT_RUNTIME_INTERPRETERS_INTERPRETERS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/format/layout.h"
#include "runtime/interpreters/language.h"
#include "runtime/unwind/module.h"
#include "runtime/unwind/sites.h"

namespace profrt::interpreters {

// A bit for each format::Language.
using Languages = uint8_t;
inline constexpr int kLanguageCount = 3;

// The interpreters that a readable module holds.
Languages LanguagesIn(const Module& module);

// Where the findings go. Neither is called under the guard of a reader.
struct Output {
  SiteCache& cache;
  uint64_t salt;  // Differs whenever earlier answers and notes have stopped being valid.
  absl::FunctionRef<uint32_t(format::Language, const SourceLine&)> name;
  absl::FunctionRef<void(format::Language, std::string_view version, const Module&,
                         format::InterpreterStatus)>
      note;
};

struct NativeWalk {
  SampledThread thread;
  std::span<const Languages> languages;  // Of each native frame's module.
  WalkEnd end;
};

// `ids` starts with one for each native frame. Puts the interpreters' frames among them. Empty if
// there were none.
std::optional<Walk> AddSourceFrames(NativeWalk walk, Sites& sites, const Output& output,
                                    std::span<uint32_t, format::kMaxFrames> ids);

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_INTERPRETERS_H_
