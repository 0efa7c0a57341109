#include "runtime/sample/title.h"

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <iterator>

#include "runtime/base/files.h"
#include "runtime/base/guard.h"
#include "runtime/base/kept_text.h"
#include "runtime/base/placement.h"
#include "runtime/base/text.h"
#include "runtime/sample/script_name.h"
#include "runtime/threads/thread.h"

namespace profrt {
namespace {

constexpr size_t kMaxTitleSize = 127;
constexpr size_t kMaxScanSize = 4096;

// By the number of forks since the load, from one. A daemon's master has one or two behind it.
constexpr char kLineage[][20] = {": child", ": grandchild", ": great-grandchild", ": descendant"};

struct Title : FixedText<kMaxTitleSize> {
  constexpr Title() : FixedText(absl::kConstInit) {}
};

PROFRT_LARGE constinit Path long_argument{absl::kConstInit};

// Constant after the load.
struct Start {
  const char* first_argument = nullptr;  // In the host's memory.
  size_t directory_size = 0;             // Of a directory with a space in it; otherwise 0.
  bool is_self_exe = false;
  uint32_t fork_epoch = 0;
  Title title;
  std::array<Title, std::size(kLineage)> forked_titles;  // Empty unless it runs a script.
  KeptText<long_argument> original;                      // A copy of the first argument.
};
constinit Start start;
constinit std::atomic<bool> is_argument_gone = false;

// A title may have paths after its first word, as in "nginx: master process /usr/sbin/nginx".
std::string_view WithoutDirectory(const char* text) {
  size_t size = 0;
  size_t base_name = 0;
  bool is_past_path = false;
  for (; size < kMaxScanSize && text[size] != 0; ++size) {
    // Chromium's helpers start as /proc/self/exe, and then take its real path and their options.
    const bool is_in_path = start.is_self_exe && text[0] == '/' && text[size + 1] != '-';
    is_past_path = is_past_path || (text[size] == ' ' && !is_in_path);
    if (is_past_path && size - base_name >= kMaxTitleSize) break;
    if (text[size] == '/' && !is_past_path) base_name = size + 1;
  }
  return Trim({text + base_name, std::min(size - base_name, kMaxTitleSize)});
}

// Only the file system can tell "My App/server" from a title that the parent chose.
size_t SizeOfDirectoryWithSpace(std::string_view executed) {
  const std::string_view path = start.original.view();
  const size_t size = path.rfind('/') + 1;
  if (path.find(' ') >= size) return 0;
  const bool is_path = path == executed || StatusOf(start.original.c_str()).st_mode != 0;
  return is_path ? size : 0;
}

[[gnu::hot]] std::string_view TitleAtStart() {
  const size_t forks = ForkEpoch() - start.fork_epoch;
  if (forks == 0 || start.forked_titles[0].empty()) return start.title.view();
  return start.forked_titles[std::min(forks, start.forked_titles.size()) - 1].view();
}

// Servers retitle themselves by overwriting argv[0], with no call that we could hook.
std::string_view ReadTitle() {
  const char* const text = start.first_argument;
  const auto starts_alike = [&](size_t size) {
    return std::memcmp(text, start.original.c_str(), size) == 0;
  };
  if (starts_alike(start.original.view().size() + 1)) return TitleAtStart();
  return WithoutDirectory(starts_alike(start.directory_size) ? text + start.directory_size : text);
}

}  // namespace

void NoteArguments(char** argv) {
  if (argv == nullptr || argv[0] == nullptr) return;
  const auto* const exec_path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::string_view executed = exec_path == nullptr ? "" : exec_path;
  start.original.Assign(argv[0]);
  start.directory_size = SizeOfDirectoryWithSpace(executed);
  start.is_self_exe = start.original.view() == "/proc/self/exe";
  start.fork_epoch = ForkEpoch();
  std::string_view script = Trim(FindScriptName(argv, executed));
  start.title.Assign(script.empty() ? WithoutDirectory(argv[0] + start.directory_size) : script);
  // uWSGI runs scripts too, and titles its workers only if it is told to.
  if (script.empty() && start.title.view().starts_with("uwsgi")) script = start.title.view();
  script = {script.data(), std::min(script.size(), kMaxTitleSize - sizeof kLineage[0])};
  for (size_t i = 0; i < start.forked_titles.size() && !script.empty(); ++i) {
    start.forked_titles[i].Assign(script).Append(kLineage[i]);
  }
  start.first_argument = argv[0];
}

std::string_view WithoutParticulars(std::string_view title) {
  constexpr size_t kDigitsOfAPort = 4;
  // What comes before a colon names the program, as in "postgres: 15/main: checkpointer".
  const size_t colon = title.rfind(": ");
  size_t word = 0;
  size_t digits = 0;
  for (size_t at = colon == title.npos ? 0 : colon; at < title.size(); ++at) {
    if (title[at] == ' ') word = at + 1;
    digits = title[at] >= '0' && title[at] <= '9' ? digits + 1 : 0;
    if (word == 0 || digits == 0) continue;
    // A name may have a small number in it, as "worker[3]" and "shop2" do.
    const bool is_name = (title[word] | 0x20) >= 'a' && (title[word] | 0x20) <= 'z';
    if (!is_name || digits == kDigitsOfAPort) return Trim({title.data(), word});
  }
  return title;
}

[[gnu::hot]] void PrefetchTitle() { __builtin_prefetch(start.first_argument); }

[[gnu::hot]] std::string_view CurrentTitle() {
  if (start.first_argument != nullptr && !is_argument_gone.load(std::memory_order_relaxed)) {
    std::string_view title;
    if (Guarded([&title] { title = ReadTitle(); })) {
      return title.empty() ? TitleAtStart() : title;
    }
    is_argument_gone.store(true, std::memory_order_relaxed);
  }
  return TitleAtStart();
}

}  // namespace profrt
