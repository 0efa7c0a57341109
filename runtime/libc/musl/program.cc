#include "runtime/libc/program.h"

#include "runtime/libc/link_maps.h"

namespace profrt::libc {
namespace {

constinit char** arguments = nullptr;
constinit void (*at_exit)(int, void*) = nullptr;

// musl runs what atexit registers before all destructors, and this after the program's own.
[[gnu::destructor]] void OnUnload() {
  if (at_exit != nullptr) at_exit(0, nullptr);
}

}  // namespace

std::string_view WhyUnfit() {
  if (IsLoaderMusls()) return {};
  return "this program uses glibc, and this libprofrt.so is the one for musl";
}

void NoteStartOfMain(char** argv) { arguments = argv; }

// musl gives constructors none.
char** ProgramArguments(char**) {
  static constinit char* none = nullptr;
  return arguments != nullptr ? arguments : &none;
}

void CallAtExit(void (*function)(int, void*)) { at_exit = function; }

// The count of the arguments comes before them.
uintptr_t InitialStackPointer() {
  return arguments != nullptr ? reinterpret_cast<uintptr_t>(arguments - 1) : 0;
}

}  // namespace profrt::libc
