// Ignores its arguments and burns a little CPU. First it writes $TITLE over them, or takes their
// page away as $LOSE says. It then forks $FORKS times in a chain, and each process burns as much.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(Work)

int main(int /*argc*/, char** argv) {
  const char* const forks = std::getenv("FORKS");
  int64_t forks_left = forks == nullptr ? 0 : std::strtoll(forks, nullptr, 10);
  if (const char* const title = std::getenv("TITLE")) {
    std::memmove(argv[0], title, std::strlen(title) + 1);
  }
  if (const char* const how = std::getenv("LOSE")) {
    void* const page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(argv[0]) & -4096);
    const bool unmaps = std::strcmp(how, "munmap") == 0;
    if ((unmaps ? munmap(page, 4096) : mprotect(page, 4096, PROT_NONE)) != 0) return 1;
  }
  Work(0.05);
  for (; forks_left > 0 && fork() == 0; --forks_left) Work(0.05);
  int status = 0;
  wait(&status);
  _exit(status == 0 ? 0 : 1);
}
