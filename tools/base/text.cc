#include "tools/base/text.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace profrt::tools {
namespace {

bool IsControl(unsigned code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string Escape(std::string_view text, bool controls) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  std::string out;
  while (!text.empty()) {
    rapidjson::MemoryStream in(text.data(), text.size());
    unsigned code = 0;
    const bool keep = rapidjson::UTF8<>::Decode(in, &code) && !(controls && IsControl(code));
    if (keep) {
      out += text.substr(0, in.Tell());
    } else {
      absl::StrAppend(&out, "\\x", absl::Hex(text.front(), absl::kZeroPad2));
    }
    text.remove_prefix(keep ? in.Tell() : 1);
  }
  return out;
}

}  // namespace

std::string ValidUtf8(std::string_view text) { return Escape(text, false); }
std::string Printable(std::string_view text) { return Escape(text, true); }

std::string ForShell(const std::string& word) {
  const bool plain = std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) ||
           std::string_view("/._-+:,=@").find(c) != std::string_view::npos;
  });
  return plain ? word : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

std::string LastPartsOfPath(std::string_view path, size_t parts) {
  for (size_t start = path.size(); start > 0; --start) {
    if (path[start - 1] == '/' && --parts == 0) return std::string(path.substr(start));
  }
  return std::string(path);
}

}  // namespace profrt::tools
