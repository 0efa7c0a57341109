// Another preloaded library with hooks. It finds each next function at the call, and tells of it.

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>

namespace {

template <typename Function>
Function* Next(const char* name) {
  dprintf(STDERR_FILENO, "%s\n", name);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*entry)(void*),
                   void* arg) noexcept {
  return Next<decltype(pthread_create)>("pthread_create")(thread, attributes, entry, arg);
}

// By its other name, which we hook too.
int sigaction(int signo, const struct sigaction* wanted, struct sigaction* old) noexcept {
  return Next<decltype(sigaction)>("__sigaction")(signo, wanted, old);
}

int timer_create(clockid_t clock, sigevent* event, timer_t* timer) noexcept {
  dprintf(STDERR_FILENO, "timer_create\n");
  return reinterpret_cast<decltype(&timer_create)>(dlvsym(RTLD_NEXT, "timer_create", "GLIBC_2.34"))(
      clock, event, timer);
}
