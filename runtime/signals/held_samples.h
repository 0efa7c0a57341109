// Keeps the calling thread's samples waiting during a call that a signal would spoil, on a kernel
// that does not do so itself (kernel_traits.h). Stopping the timer was turned down: the kernel
// would forget an expiry that no tick had yet seen, and a thread that makes many such calls has
// little else.
//
// Our signal is also the one that cancels. So the call must not be a point of cancellation that can
// wait for long.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_HELD_SAMPLES_H_
#define PROFRT_RUNTIME_SIGNALS_HELD_SAMPLES_H_

#include <ucontext.h>

namespace profrt::signals {

class HeldSamples {
 public:
  HeldSamples();
  HeldSamples(const HeldSamples&) = delete;
  HeldSamples& operator=(const HeldSamples&) = delete;
  ~HeldSamples() { Release(); }

  // Ends any hold early, as before a thread is made, which would inherit it.
  static void Release();
  // The same for a handler of the host's, which may never return. `interrupted` may be null.
  static void ReleaseForHandler(ucontext_t* interrupted);
};

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_HELD_SAMPLES_H_
