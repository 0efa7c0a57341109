// Calls that make glibc start threads of its own: for SIGEV_THREAD callbacks, and as workers.

#include "hooks/callbacks.h"
#include "hooks/limits.h"
#include "hooks/next.h"
#include "hooks/signal.h"
#include "hooks/thread.h"
#include "runtime/libc/threads.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/unseen_threads.h"

namespace profrt::hooks {
namespace {

// glibc reads these from the host's own block when the request completes.
aiocb* Redirected(aiocb* request) {
  if (request != nullptr) RedirectCallback(request->aio_sigevent);
  return request;
}

// For calls that hand work to threads of glibc's own.
template <typename Call>
int WithWorkers(const Call& call) {
  EnsureSetUp();
  // They too block every signal.
  UseSignals(~uint64_t{0});
  if (libc::kCancelsItsWorkers) PrepareCancellation(Next().pthread_cancel);
  const int count = libc::ThreadCount();
  const int result = call();
  LookForNewWorkers(count);
  return result;
}

}  // namespace

PROFRT_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* timer) noexcept {
  return WithRedirectedEvent(event, [&](sigevent* copy) {
    const auto create = [&] { return Next().timer_create(clock, copy, timer) == 0 ? 0 : errno; };
    // glibc's helper waits for the reserved signal, and would swallow its own samples.
    return Outcome(LeavingThreadsOut([&] { return WithQueuedSignal(Queued::kTimer, create); }));
  });
}

PROFRT_EXPORT int mq_notify(mqd_t queue, const sigevent* event) noexcept {
  return WithRedirectedEvent(event, [&](sigevent* copy) { return Next().mq_notify(queue, copy); });
}

PROFRT_EXPORT int getaddrinfo_a(int mode, gaicb** list, int count, sigevent* event) {
  return WithRedirectedEvent(event, [&](sigevent* copy) {
    return WithWorkers([&] { return Next().getaddrinfo_a(mode, list, count, copy); });
  });
}

PROFRT_EXPORT int lio_listio(int mode, aiocb* const* list, int count, sigevent* event) noexcept {
  for (int i = 0; i < count; ++i) Redirected(list[i]);
  return WithRedirectedEvent(event, [&](sigevent* copy) {
    return WithWorkers([&] { return Next().lio_listio(mode, list, count, copy); });
  });
}

PROFRT_EXPORT int aio_read(aiocb* request) noexcept {
  return WithWorkers([&] { return Next().aio_read(Redirected(request)); });
}

PROFRT_EXPORT int aio_write(aiocb* request) noexcept {
  return WithWorkers([&] { return Next().aio_write(Redirected(request)); });
}

PROFRT_EXPORT int aio_fsync(int operation, aiocb* request) noexcept {
  return WithWorkers([&] { return Next().aio_fsync(operation, Redirected(request)); });
}

}  // namespace profrt::hooks

PROFRT_ALIAS(lio_listio64, lio_listio);
PROFRT_ALIAS(aio_read64, aio_read);
PROFRT_ALIAS(aio_write64, aio_write);
PROFRT_ALIAS(aio_fsync64, aio_fsync);
