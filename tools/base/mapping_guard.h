// Keeps the tool alive when a mapped file is cut, or loses its disk, under it.
#ifndef PROFRT_TOOLS_BASE_MAPPING_GUARD_H_
#define PROFRT_TOOLS_BASE_MAPPING_GUARD_H_

#include <atomic>
#include <csignal>
#include <cstdint>
#include <string_view>

namespace profrt::tools {

// While it lives, an access by any thread that would raise SIGBUS turns the whole mapping into
// private zeros instead, and goes on. Leaving by longjmp would skip destructors, and code that
// reads a profile or DWARF has to cope with zeros anyway.
class MappingGuard {
 public:
  // `mapping` starts at a page. A fault whose signal is blocked kills, so this unblocks SIGBUS in
  // the calling thread for good, and so in those that it starts.
  explicit MappingGuard(std::string_view mapping);
  MappingGuard(const MappingGuard&) = delete;
  MappingGuard& operator=(const MappingGuard&) = delete;
  ~MappingGuard();

  // If so, what was read means nothing, and the mapping no longer shows the file.
  bool has_faulted() const { return has_faulted_; }

 private:
  // False if the fault is not in the mapping.
  bool Absorb(uintptr_t address);
  static void OnBusError(int signo, siginfo_t* info, void* context);

  std::string_view mapping_;
  std::atomic<bool> has_faulted_ = false;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_BASE_MAPPING_GUARD_H_
