// What differs in a tool that launcher.c has started.
#include <sys/prctl.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "tools/bundle/hidden_variables.h"
#include "tools/cli/outside_tree.h"

namespace profrt::tools {
namespace {

std::filesystem::path Prefix() {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path();
}

void RevealLoaderVariables() {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).starts_with(PROFRT_HIDDEN "LD_"))
      *variable += std::string_view(PROFRT_HIDDEN).size();
  }
}

// A system with musl has no locale that our glibc can read, and ncurses needs one to draw UTF-8.
void SupplyLocale() {
  if (std::setlocale(LC_CTYPE, "") != nullptr) return;
  setenv("LOCPATH", (Prefix() / "lib/profrt/locale").c_str(), 1);
  setenv("LC_ALL", "C.utf8", 1);
}

// glibc passes main's arguments to constructors.
[[gnu::constructor(101)]] void Start(int argc, char** argv) {
  RevealLoaderVariables();
  prctl(PR_SET_NAME, "profrt");  // It was the loader's.
  // Only `top` draws, and it runs no program that would inherit the variables.
  if (argc > 1 && argv[1] == std::string_view("top")) SupplyLocale();
}

}  // namespace

std::string ProgramThatExecutes() { return Prefix() / "libexec/profrt/profrt-execute"; }

}  // namespace profrt::tools
