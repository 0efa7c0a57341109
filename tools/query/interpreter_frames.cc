#include "tools/query/interpreter_frames.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tools/base/text.h"
#include "tools/profile/frames.h"
#include "tools/query/stack_edits.h"

namespace profrt::tools {
namespace {

enum class Kind : uint8_t {
  kOther,
  kScript,
  kBuiltin,
  kInterpreter,
  // The interpreter's if that called it: generated code, which is then its JIT's, and code that
  // could be either's in a program that has the interpreter linked in.
  kCallers,
  kBasicRoutine,  // Of the C library, such as memcpy, malloc or pow.
  kCLibrary,      // Any other function of it.
};

struct Frame {
  Kind kind = Kind::kOther;
  uint32_t stand_in = kNone;  // In an interpreter's binary, if it was always read.
};

struct InterpreterBinary {
  uint32_t stand_in;
  bool is_host;  // Its name says that it is another program, such as uwsgi or blender.
};

// By path.
std::map<std::string, InterpreterBinary> FindBinaries(Profile& profile) {
  std::map<std::string, InterpreterBinary> binaries;
  for (const Interpreter& interpreter : profile.interpreters) {
    if (interpreter.status != format::InterpreterStatus::kRead) continue;
    const char* const language = kLanguageNames[static_cast<size_t>(interpreter.language)];
    const std::string file = absl::AsciiStrToLower(FileName(interpreter.module_path));
    binaries[interpreter.module_path] = {
        AddStandIn(profile, absl::StrCat("[", language, " interpreter]")),
        !absl::StrContains(file, absl::AsciiStrToLower(language))};
  }
  // If some process could not read it, the native frames are all that its stacks have.
  for (const Interpreter& interpreter : profile.interpreters) {
    const auto binary = binaries.find(interpreter.module_path);
    if (interpreter.status != format::InterpreterStatus::kRead && binary != binaries.end()) {
      binary->second.stand_in = kNone;
    }
  }
  return binaries;
}

// By location.
std::vector<Frame> Classify(Profile& profile) {
  const RE2 interpreters_name("_?Py[A-Z_]|py(main|run)_|_?zend_|ZEND_|php_|execute_ex$|rb_|ruby_");
  // With no name, or with one from the perf maps of the three languages.
  const RE2 of_jit(R"(\[generated code\]|py::|\[JIT\]|JIT\$|TRACE-)");
  const RE2 c_library(R"((libc|ld)[-.])");
  const RE2 maths_library(R"(libm[-.])");
  // With no debug symbols, the variants of memcpy for each processor have no names.
  const RE2 basic_routine(
      R"(_*(GI_+)?(libc_)?(w?mem|st[rp]|wcs|(m|c|re)alloc|c?free|tls_get_addr)|.*(\+0x|@plt))");
  const auto starts_with = [](const std::string& text, const RE2& expression) {
    re2::StringPiece rest = text;
    return RE2::Consume(&rest, expression);
  };
  const std::map<std::string, InterpreterBinary> binaries = FindBinaries(profile);
  std::vector<Frame> frames;
  for (const Location& location : profile.locations) {
    Frame& frame = frames.emplace_back();
    if (location.lines.empty()) continue;
    const std::string& path =
        profile.strings[location.mapping == kNone ? 0 : profile.mappings[location.mapping].path];
    const std::string& name =
        profile.strings[profile.functions[location.lines.back().function].name];
    if (IsInterpreted(profile, location)) {
      frame.kind = IsScript(profile, location) ? Kind::kScript : Kind::kBuiltin;
    } else if (path.empty()) {
      if (starts_with(name, of_jit)) frame.kind = Kind::kCallers;
    } else if (const auto binary = binaries.find(path); binary != binaries.end()) {
      const bool is_unsure = binary->second.is_host && !starts_with(name, interpreters_name);
      frame = {is_unsure ? Kind::kCallers : Kind::kInterpreter, binary->second.stand_in};
    } else if (absl::StrContains(path, "/lib-dynload/") || path.ends_with("/opcache.so")) {
      // What one build of an interpreter has built in, such as Python's zlib, another loads.
      frame.kind = Kind::kInterpreter;
    } else if (starts_with(FileName(path), maths_library)) {
      frame.kind = Kind::kBasicRoutine;
    } else if (starts_with(FileName(path), c_library)) {
      frame.kind = starts_with(name, basic_routine) ? Kind::kBasicRoutine : Kind::kCLibrary;
    }
  }
  return frames;
}

// Puts root-first into `kept` what is to be shown of the leaf-first `stack`.
void Shorten(const std::vector<uint32_t>& stack, const std::vector<Frame>& frames,
             std::vector<uint32_t>& kept) {
  const auto is = [&](Kind kind) {
    return [&frames, kind](uint32_t location) { return frames[location].kind == kind; };
  };
  const bool has_script = std::ranges::any_of(stack, is(Kind::kScript));
  // The frames from here to the leaf are all the C library's.
  const auto in_c_library = std::ranges::find_if_not(stack, [&](uint32_t location) {
    return is(Kind::kBasicRoutine)(location) || is(Kind::kCLibrary)(location);
  });
  kept.clear();
  bool in_interpreter = false;
  for (auto next = stack.end(); next != stack.begin();) {
    const bool is_last_call = next == in_c_library;
    const Frame& frame = frames[*--next];
    if (in_interpreter && is_last_call && frame.kind == Kind::kBasicRoutine) break;
    const bool is_own =
        frame.kind == Kind::kInterpreter || (frame.kind == Kind::kCallers && in_interpreter);
    if (!is_own || (!has_script && frame.stand_in == kNone)) {
      kept.push_back(*next);
      in_interpreter = frame.kind == Kind::kScript || frame.kind == Kind::kBuiltin;
      continue;
    }
    const bool is_start =
        next + 1 == stack.end() && next != stack.begin() && is(Kind::kCLibrary)(next[-1]);
    if (is_start) continue;
    if (!has_script && !in_interpreter) kept.push_back(frame.stand_in);
    in_interpreter = true;
  }
  while (has_script && is(Kind::kBuiltin)(kept.back())) kept.pop_back();
}

}  // namespace

void LeaveOutInterpreters(Profile& profile) {
  if (profile.interpreters.empty()) return;
  const std::vector<Frame> frames = Classify(profile);
  std::vector<uint32_t> kept;
  EditStacks(profile, [&](std::vector<uint32_t>& stack) {
    Shorten(stack, frames, kept);
    stack.assign(kept.rbegin(), kept.rend());
  });
}

}  // namespace profrt::tools
