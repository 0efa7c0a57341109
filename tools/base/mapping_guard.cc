#include "tools/base/mapping_guard.h"

#include <sys/mman.h>

#include <cstdint>
#include <mutex>
#include <vector>

namespace profrt::tools {
namespace {

// The handler may lock this for a fault, since no holder touches a mapping.
constinit std::mutex guards_mutex;
// The handler is there only while a guard is, so that `record` passes on the action that it got.
constinit struct sigaction outer_action = {};

std::vector<MappingGuard*>& Guards() {
  static auto* const guards = new std::vector<MappingGuard*>;
  return *guards;
}

}  // namespace

MappingGuard::MappingGuard(std::string_view mapping) : mapping_(mapping) {
  sigset_t bus_error;
  sigemptyset(&bus_error);
  sigaddset(&bus_error, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &bus_error, nullptr);
  const std::lock_guard lock(guards_mutex);
  Guards().push_back(this);
  if (Guards().size() != 1) return;
  struct sigaction action = {};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &outer_action);
}

MappingGuard::~MappingGuard() {
  const std::lock_guard lock(guards_mutex);
  std::erase(Guards(), this);
  if (Guards().empty()) sigaction(SIGBUS, &outer_action, nullptr);
}

bool MappingGuard::Absorb(uintptr_t address) {
  void* const start = const_cast<char*>(mapping_.data());
  if (address - reinterpret_cast<uintptr_t>(start) >= mapping_.size()) return false;
  has_faulted_ = true;
  return mmap(start, mapping_.size(), PROT_READ | PROT_WRITE,
              MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == start;
}

void MappingGuard::OnBusError(int signo, siginfo_t* info, void* /*context*/) {
  const bool is_fault = info->si_code > 0;
  if (is_fault) {
    const std::lock_guard lock(guards_mutex);
    for (MappingGuard* guard : Guards()) {
      if (guard->Absorb(reinterpret_cast<uintptr_t>(info->si_addr))) return;
    }
  }
  // A fault comes again by itself.
  sigaction(signo, &outer_action, nullptr);
  if (!is_fault) raise(signo);
}

}  // namespace profrt::tools
