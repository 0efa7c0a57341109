#include "runtime/profiler/title.h"

#include <algorithm>

#include "runtime/base/text.h"

namespace profrt {
namespace {

constexpr size_t kMaxTitleSize = 127;
constinit const char* first_argument = "";

}  // namespace

void NoteArguments(char** argv) {
  if (argv != nullptr && argv[0] != nullptr) first_argument = argv[0];
}

// Servers retitle themselves by overwriting argv[0], with no call that we could hook.
std::string_view CurrentTitle() {
  const char* const text = first_argument;
  size_t size = 0;
  size_t base_name = 0;
  bool has_space = false;
  for (; size < 4096 && text[size] != 0; ++size) {
    has_space = has_space || text[size] == ' ';
    if (has_space && size - base_name >= kMaxTitleSize) break;
    if (text[size] == '/' && !has_space) base_name = size + 1;
  }
  return Trim({text + base_name, std::min(size - base_name, kMaxTitleSize)});
}

}  // namespace profrt
