#include "tools/profile/mapping_guard.h"

#include <sys/mman.h>

#include <cstdint>
#include <mutex>

namespace profrt::tools {
namespace {

constinit thread_local MappingGuard* innermost = nullptr;

// The handler is there only while a guard is, so that `record` passes on the action that it got.
constinit std::mutex handler_mutex;
constinit int guard_count = 0;
constinit struct sigaction outer_action = {};

}  // namespace

MappingGuard::MappingGuard(std::string_view mapping) : mapping_(mapping), outer_(innermost) {
  innermost = this;
  // A fault whose signal is blocked kills.
  sigset_t bus_error;
  sigemptyset(&bus_error);
  sigaddset(&bus_error, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &bus_error, &outer_mask_);
  const std::lock_guard lock(handler_mutex);
  if (guard_count++ != 0) return;
  struct sigaction action = {};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &outer_action);
}

MappingGuard::~MappingGuard() {
  pthread_sigmask(SIG_SETMASK, &outer_mask_, nullptr);
  innermost = outer_;
  const std::lock_guard lock(handler_mutex);
  if (--guard_count == 0) sigaction(SIGBUS, &outer_action, nullptr);
}

void MappingGuard::OnBusError(int signo, siginfo_t* info, void* /*context*/) {
  const bool is_fault = info->si_code > 0;
  for (MappingGuard* guard = innermost; is_fault && guard != nullptr; guard = guard->outer_) {
    void* const start = const_cast<char*>(guard->mapping_.data());
    const size_t size = guard->mapping_.size();
    if (reinterpret_cast<uintptr_t>(info->si_addr) - reinterpret_cast<uintptr_t>(start) < size &&
        mmap(start, size, PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == start) {
      guard->has_faulted_ = true;
      return;
    }
  }
  // A fault comes again by itself.
  sigaction(signo, &outer_action, nullptr);
  if (!is_fault) raise(signo);
}

}  // namespace profrt::tools
