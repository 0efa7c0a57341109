#include "tools/symbolize/demangle.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

// Otherwise libiberty declares a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace profrt::tools {
namespace {

using OwnedText = std::unique_ptr<char, void (*)(void*)>;

// The length of the operator that `rest` starts with, if it has an angle bracket in it.
size_t AngleOperatorLength(std::string_view rest) {
  for (const std::string_view name :
       {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"}) {
    if (rest.starts_with(name)) return name.size();
  }
  return 0;
}

std::string WithoutTemplateArguments(const std::string& name) {
  const std::string_view text = name;
  std::string out;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t length =
        text.substr(0, i).ends_with("operator") ? AngleOperatorLength(text.substr(i)) : 0;
    if (length != 0) {
      if (depth == 0) out += text.substr(i, length);
      i += length - 1;
    } else if (text[i] == '<') {
      if (depth++ == 0 && out.ends_with(' ')) out.pop_back();
    } else if (text[i] == '>') {
      if (--depth < 0) return name;
    } else if (depth == 0) {
      out += text[i];
    }
  }
  return depth == 0 && !out.empty() ? out : name;
}

std::string WithoutCloneSuffix(const std::string& symbol) {
  size_t end = symbol.size();
  for (const std::string_view suffix :
       {".cold", ".part", ".isra", ".constprop", ".lto_priv", ".localalias", ".llvm", ".__uniq"}) {
    const size_t at = symbol.find(suffix);
    if (at == std::string::npos || at == 0) continue;
    const size_t after = at + suffix.size();
    if (after == symbol.size() ? suffix == ".cold" || suffix == ".localalias"
                               : symbol[after] == '.') {
      end = std::min(end, at);
    }
  }
  return symbol.substr(0, end);
}

}  // namespace

std::string Demangle(const std::string& symbol, bool full) {
  if (constexpr std::string_view kStub = "@plt"; symbol.ends_with(kStub)) {
    return Demangle(symbol.substr(0, symbol.size() - kStub.size()), full).append(kStub);
  }
  const std::string plain = full ? symbol : WithoutCloneSuffix(symbol);
  // Rust's older mangling is also valid C++, but for its hash.
  if (const OwnedText rust(rust_demangle(plain.c_str(), 0), std::free); rust) return rust.get();
  const OwnedText cpp(cplus_demangle_v3(plain.c_str(), DMGL_ANSI | (full ? DMGL_PARAMS : 0)),
                      std::free);
  const std::string name = cpp ? cpp.get() : plain;
  return full ? name : WithoutTemplateArguments(name);
}

}  // namespace profrt::tools
