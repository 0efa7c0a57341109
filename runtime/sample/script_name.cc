#include "runtime/sample/script_name.h"

#include <algorithm>

#include "runtime/base/text.h"

namespace profrt {
namespace {

// What it takes to step over an interpreter's options. Lists are of letters, or of words with a
// space between. The arrays keep the table free of relocations, which every program would pay for.
struct Interpreter {
  char names[48];
  char takes_value[8];     // In the rest of the argument, or else in the next.
  char takes_rest[12];     // Only ever in the rest of the argument.
  char runs_no_script[8];  // As in `sh -c`.
  char names_script[4];    // As in `python3 -m`.
};

constexpr Interpreter kInterpreters[] = {
    {"python pypy", "WX", "", "c", "m"}, {"node nodejs", "rC", "", "ep", ""},
    {"ruby", "CEIr", "FiKWx", "e", ""},  {"perl", "I", "CdDFimMVx", "eE", ""},
    {"php", "cdtz", "", "aBErRS", "fF"}, {"sh ash bash dash ksh mksh zsh", "oO", "", "cs", ""},
    {"lua luajit", "ejl", "O", "", ""},  {"tclsh wish expect guile fish", "Ll", "", "c", "fs"},
};

// Long options, of any of them. All others have their value after "=", or have none.
constexpr std::string_view kLongTakesValue =
    "--check-hash-based-pycs --conditions --define --disable --disable-warning --enable --encoding "
    "--env-file --experimental-loader --import --init-file --input-type --inspect-port --loader "
    "--php-ini --rcfile --require --title --watch-path";
constexpr std::string_view kLongRunsNoScript = "--command --eval --print --run --server";

bool HasWord(std::string_view list, std::string_view word) {
  while (!list.empty()) {
    if (ConsumeUntil(list, ' ') == word) return true;
  }
  return false;
}

bool HasLetter(std::string_view list, char letter) { return list.find(letter) != list.npos; }

std::string_view BaseName(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return FileName(path);
}

// A version may follow the name, as in python3.11.
const Interpreter* FindInterpreter(std::string_view name) {
  name = {name.begin(), std::ranges::find_if(name, [](char c) { return c >= '0' && c <= '9'; })};
  const Interpreter* const found = std::ranges::find_if(
      kInterpreters, [name](const Interpreter& known) { return HasWord(known.names, name); });
  return found == std::end(kInterpreters) ? nullptr : found;
}

std::string_view OrEmpty(const char* argument) { return argument == nullptr ? "" : argument; }

std::string_view ScriptAmongArguments(const Interpreter& interpreter, char* const* argv) {
  for (char* const* at = argv + 1; *at != nullptr; ++at) {
    std::string_view argument = *at;
    if (argument == "--") return OrEmpty(at[1]);
    if (!argument.starts_with('-') && !argument.starts_with('+')) return argument;
    if (argument.size() == 1) return "";
    bool skips_next = false;
    if (argument[1] == '-') {
      skips_next = HasWord(kLongTakesValue, argument);
      if (HasWord(kLongRunsNoScript, ConsumeUntil(argument, '='))) return "";
    } else {
      for (argument.remove_prefix(1); !argument.empty();) {
        const char letter = argument.front();
        argument.remove_prefix(1);
        if (HasLetter(interpreter.runs_no_script, letter)) return "";
        if (HasLetter(interpreter.names_script, letter)) {
          return argument.empty() ? OrEmpty(at[1]) : argument;
        }
        const bool takes_value = HasLetter(interpreter.takes_value, letter);
        skips_next = takes_value && argument.empty();
        if (takes_value || HasLetter(interpreter.takes_rest, letter)) break;
      }
    }
    if (skips_next && *++at == nullptr) break;
  }
  return "";
}

// For "#!", the kernel puts the interpreter and its one option, if any, before the script's path.
bool IsRunByShebang(char* const* argv, std::string_view executed) {
  return argv[1] != nullptr && BaseName(argv[0]) != BaseName(executed) &&
         (argv[1] == executed || OrEmpty(argv[2]) == executed);
}

}  // namespace

std::string_view FindScriptName(char* const* argv, std::string_view executed) {
  std::string_view path;
  if (!executed.empty() && IsRunByShebang(argv, executed)) {
    path = executed;
  } else if (const Interpreter* const interpreter = FindInterpreter(BaseName(argv[0]))) {
    path = ScriptAmongArguments(*interpreter, argv);
  }
  const std::string_view name = BaseName(path);
  const bool says_nothing = name == "." || name == ".." || path == "/dev/stdin" ||
                            path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
  return says_nothing ? "" : name;
}

}  // namespace profrt
