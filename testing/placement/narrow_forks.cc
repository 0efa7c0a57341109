// narrow_forks BEGIN END: forks brief children for which that stretch of the preloaded library,
// given by offsets, is out of reach. Prints how many in a hundred ended normally.

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(WarmUp)

namespace {

constexpr int kChildren = 100;

bool ChildSurvives(void* begin, size_t size) {
  if (mprotect(begin, size, PROT_NONE) != 0) std::abort();
  const pid_t child = fork();
  if (child == 0) _exit(0);
  mprotect(begin, size, PROT_READ | PROT_EXEC);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  Dl_info library = {};
  if (argc != 3 || dladdr(dlsym(RTLD_DEFAULT, "profrt_get_label"), &library) == 0) return 2;
  const auto page = static_cast<uintptr_t>(getpagesize());
  const uintptr_t begin = (std::strtoul(argv[1], nullptr, 10) + page - 1) & -page;
  const uintptr_t end = std::strtoul(argv[2], nullptr, 10) & -page;
  char* const base = static_cast<char*>(library.dli_fbase);
  // Those that die leave no core.
  prctl(PR_SET_DUMPABLE, 0);
  // Past the first sample, and then with a brief child behind it, as a fork server has.
  WarmUp(0.05);
  ChildSurvives(base, 0);
  int survivors = 0;
  for (int i = 0; i < kChildren; ++i) survivors += ChildSurvives(base + begin, end - begin) ? 1 : 0;
  std::printf("%d\n", survivors);
}
