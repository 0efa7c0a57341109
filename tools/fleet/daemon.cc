#include "tools/fleet/daemon.h"

#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "tools/base/output.h"

namespace profrt::tools {
namespace {

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

void HoldStopSignals() {
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

bool AwaitStop(std::chrono::milliseconds duration) {
  const sigset_t signals = StopSignals();
  const timespec timeout = absl::ToTimespec(absl::FromChrono(duration));
  return sigtimedwait(&signals, nullptr, &timeout) > 0;
}

void Trouble::Update(const absl::Status& status) {
  // Messages that differ only in a time or a size tell of the same trouble.
  std::string kind = status.ok() ? "" : status.ToString();
  std::erase_if(kind, absl::ascii_isdigit);
  if (kind == said_) return;
  said_ = kind;
  Say(status.ok() ? recovery_ : absl::StrCat(status.message(), "; ", effect_));
}

}  // namespace profrt::tools
