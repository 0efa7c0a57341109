#include "runtime/libc/program.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/base/syscall.h"
#include "runtime/libc/link_maps.h"

namespace profrt::libc {
namespace {

constinit char** arguments = nullptr;
using ExitFunction = void(int, void*);
constinit ExitFunction* at_exit = nullptr;

using Main = int(int, char**, char**);
constinit Main* hosts_main = nullptr;

// musl gives main the environment as it was before any constructor, and bash hands that one on.
// This ends in a tail call, so it leaves no frame.
int RunMain(int argc, char** argv, char**) { return hosts_main(argc, argv, environ); }

// musl runs what atexit registers before all destructors, and this after the program's own.
[[gnu::destructor]] void OnUnload() {
  if (at_exit != nullptr) at_exit(0, nullptr);
}

}  // namespace

std::string_view WhyUnfit() {
  if (IsLoaderMusls()) return {};
  return "this program uses glibc, and this libprofrt.so is the one for musl";
}

bool BeganWithoutCounter() {
  int state = PR_TSC_ENABLE;
  Syscall(SYS_prctl, PR_GET_TSC, &state);
  return state != PR_TSC_ENABLE;
}

void* PrepareMain(void* main, char** argv) {
  if (!IsLoaderMusls()) return main;
  arguments = argv;
  hosts_main = reinterpret_cast<Main*>(main);
  return reinterpret_cast<void*>(RunMain);
}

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
