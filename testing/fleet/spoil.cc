// Preloaded into the tool, replaces the content of the file `p` with that of `spoilt` at the worst
// moment: just after the tool has mapped it for the SPOIL_AT'th time, or if SPOIL_WRITES is set,
// just before its SPOIL_AT'th write. `spoilt` is then renamed to `done`.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace {

void Step(bool is_write) {
  static int64_t steps_left = std::strtoll(std::getenv("SPOIL_AT"), nullptr, 10);
  if (is_write != (std::getenv("SPOIL_WRITES") != nullptr) || --steps_left != 0) return;
  std::ofstream("p") << std::ifstream("spoilt").rdbuf();
  std::rename("spoilt", "done");
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
extern "C" void* mmap(void* address, size_t size, int protection, int flags, int fd,
                      off_t offset) noexcept {
  const int64_t mapped = syscall(SYS_mmap, address, size, protection, flags, fd, offset);
  if ((flags & MAP_SHARED) != 0) Step((protection & PROT_WRITE) != 0);
  return reinterpret_cast<void*>(mapped);
}

extern "C" ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  Step(true);
  return syscall(SYS_pwrite64, fd, bytes, size, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
