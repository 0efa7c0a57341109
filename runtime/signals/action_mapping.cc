#include "runtime/signals/action_mapping.h"

namespace profrt::signals {
namespace {

// Whether the real action is all ours, and what the host's asks for is left to us.
bool IsEmulated(SignalUse use, const Action& host) {
  return use.is_owned && (use.signo == kReserved || host.handler == kDefault ||
                          (host.handler == kIgnore && IsFault(use.signo)));
}

}  // namespace

Action ForKernel(SignalUse use, const Action& host, size_t entry) {
  if (EntryAt(host.handler)) return host;
  if (IsEmulated(use, host)) {
    const bool has_restorer = IsHandler(host) && (host.flags & kHasRestorer) != 0;
    return {EntryAddress(entry), SA_SIGINFO | SA_ONSTACK | SA_RESTART | kHasRestorer,
            has_restorer ? host.restorer : reinterpret_cast<uintptr_t>(&ProfrtSignalReturn),
            IsFault(use.signo) ? ~uint64_t{0} : ~kFaults};
  }
  if (!IsHandler(host)) return host;
  // A signal that came under one action may be routed to the next, which may want its details. The
  // flags of an action that resets itself outlive our handler, so they stay the host's own.
  uint64_t flags = host.flags;
  if (use.is_owned || (flags & SA_RESETHAND) == 0) flags |= SA_SIGINFO;
  // A fault of ours must not use up the host's one shot.
  if (use.is_owned && IsFault(use.signo)) flags &= ~uint64_t{SA_RESETHAND};
  return {EntryAddress(entry), flags, host.restorer,
          use.signo == kReserved ? host.mask : host.mask & ~Bit(kReserved)};
}

Action ForHost(SignalUse use, const Action& real, const Action& remembered) {
  if (IsEmulated(use, remembered)) return remembered;
  constexpr uint64_t kChangedFlags = SA_SIGINFO | SA_RESETHAND;
  return {remembered.handler, (real.flags & ~kChangedFlags) | (remembered.flags & kChangedFlags),
          real.restorer, real.mask | (remembered.mask & Bit(kReserved))};
}

}  // namespace profrt::signals
