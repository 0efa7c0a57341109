// Hosts that make, rename and end threads.

#include <aio.h>
#include <alloca.h>
#include <dlfcn.h>
#include <mqueue.h>
#include <netdb.h>
#include <poll.h>
#include <threads.h>

#include <vector>

#include "testing/hosts/harness.h"

namespace profrt::hosts {

// C11 threads do not go through the public pthread_create.
CASE(c11_threads) {
  thrd_t a, b;
  int ra, rb;
  CHECK(thrd_create(
            &a, [](void*) { return Burn(0.15), -7; }, nullptr) == thrd_success);
  CHECK(thrd_create(
            &b, [](void*) -> int { Burn(0.15), thrd_exit(9); }, nullptr) == thrd_success);
  CHECK(thrd_join(a, &ra) == thrd_success && thrd_join(b, &rb) == thrd_success);
  CHECK(ra == -7 && rb == 9);
}

// A SIGEV_THREAD timer runs its callback on a thread that libc makes privately.
CASE(sigev_thread) {
  static std::atomic<int> got;
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_value.sival_int = 5;
  event.sigev_notify_function = [](sigval v) { Burn(0.3), got = v.sival_int; };
  timer_t timer;
  const itimerspec soon = {{}, {0, 1000000}};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
        timer_settime(timer, 0, &soon, nullptr) == 0);
  Await([] { return +got; });
  CHECK(got == 5 && timer_delete(timer) == 0);
}

// A PTHREAD_STACK_MIN stack with under 1 KiB left: too little for a signal frame.
CASE(tiny_stack) {
  pthread_attr_t attr;
  pthread_attr_init(&attr);
  CHECK(pthread_attr_setstacksize(&attr, std::max<size_t>(PTHREAD_STACK_MIN, 16 << 10)) == 0);
  InPthread(&attr, [](void*) -> void* {
    pthread_attr_t mine;
    void* low;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &mine) == 0 &&
          pthread_attr_getstack(&mine, &low, &size) == 0);
    const size_t room = static_cast<char*>(__builtin_frame_address(0)) - static_cast<char*>(low);
    CHECK(room > 8192);
    auto* pad = static_cast<volatile char*>(alloca(room - 1024));
    pad[0] = 1;
    Burn(0.3);
    CHECK(pad[0] == 1);
    return nullptr;
  });
}

// Detached threads end by pthread_exit and by deferred and asynchronous cancellation.
CASE(thread_exits) {
  static std::atomic<int> ready, ended;
  static pthread_key_t key;
  pthread_key_create(&key, [](void*) { ended++; });
  auto body = [](void* arg) -> void* {
    const intptr_t i = reinterpret_cast<intptr_t>(arg);
    pthread_setspecific(key, &key);
    if (i < 3) Burn(0.1);
    if (i % 3 == 2) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    ready++;
    if (i % 3 == 0) pthread_exit(nullptr);
    if (i % 3 == 1) pause();
    for (;;) asm volatile("");
  };
  for (intptr_t i = 0; i < 60; i++) {
    pthread_t t;
    CHECK(pthread_create(&t, nullptr, body, reinterpret_cast<void*>(i)) == 0 &&
          pthread_detach(t) == 0);
    Await([&] { return ready > i; });
    if (i % 3) CHECK(pthread_cancel(t) == 0);
    Await([&] { return ended > i; });
  }
}

// The main thread exits first; the process ends when its last thread returns.
CASE(main_exits_first) {
  std::thread([first = pthread_self()] {
    CHECK(pthread_join(first, nullptr) == 0);
    Burn(0.3);
    Report();
  }).detach();
  pthread_exit(nullptr);
}

// 500 threads alive at once; every hundredth works.
CASE(many_threads) {
  static pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 500);
  std::vector<std::thread> threads;
  for (int i = 0; i < 500; i++)
    threads.emplace_back([i] {
      pthread_barrier_wait(&barrier);
      if (i % 100 == 99) Burn(0.06);
      pthread_barrier_wait(&barrier);
    });
  for (auto& t : threads) t.join();
}

// Threads on stacks that the host supplies and then unmaps.
CASE(own_thread_stacks) {
  for (const size_t size :
       {std::max<size_t>(1 << 15, PTHREAD_STACK_MIN), (size_t{1} << 20) + 1000}) {
    char* const stack = MapBytes(size + 4096);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstack(&attributes, stack + 64, size) == 0);
    InPthread(&attributes, [](void*) -> void* { return Burn(0.1), nullptr; });
    CHECK(munmap(stack, size + 4096) == 0);
  }
}

// The work is in a thread's destructors and cleanup handlers.
CASE(thread_exit_handlers) {
  struct Worker {
    ~Worker() { Burn(0.08); }
  };
  static pthread_key_t key;
  pthread_key_create(&key, [](void*) { Burn(0.08); });
  InPthread(nullptr, [](void*) -> void* {
    thread_local const Worker at_exit;
    const Worker while_unwinding;
    pthread_setspecific(key, &key);
    pthread_exit(nullptr);
  });
}

// Cancellation works, and its cleanup is sampled, once every signal is blocked.
CASE(cancel_all_blocked) {
  static std::atomic<int> ready;
  struct Cleanup {
    ~Cleanup() { Burn(0.05); }
  };
  BlockAll();
  void* (*const bodies[])(void*) = {[](void*) -> void* {
                                      const Cleanup cleanup;
                                      for (++ready;;) pause();
                                    },
                                    [](void*) -> void* {
                                      const Cleanup cleanup;
                                      for (++ready;;) poll(nullptr, 0, 1000);
                                    },
                                    [](void*) -> void* {
                                      pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
                                      for (++ready;;) asm volatile("");
                                    }};
  for (const auto body : bodies) {
    pthread_t thread;
    void* result = nullptr;
    ready = 0;
    CHECK(pthread_create(&thread, nullptr, body, nullptr) == 0);
    Await([] { return ready != 0; });
    usleep(10'000);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED);
  }
  Burn(0.1);
}

// The first cancellation in a process installs a handler and then loads the unwinder, which here
// has to wait for the loader's lock. The other threads' sleeps go on undisturbed.
CASE(slow_first_cancel) {
  if (!kIsGlibc) Skip("musl unloads no library");
  static std::atomic<bool> is_held;
  BlockAll();
  pthread_t victim;
  CHECK(pthread_create(
            &victim, nullptr,
            [](void*) -> void* {
              for (;;) pause();
            },
            nullptr) == 0);
  std::thread holder([] {
    void* const plugin = dlopen(Sibling("libfirst_plugin.so").c_str(), RTLD_NOW);
    CHECK(plugin != nullptr);
    *static_cast<void (**)()>(dlsym(plugin, "on_unload")) = [] {
      is_held = true, CHECK(usleep(100'000) == 0);
    };
    dlclose(plugin);
    Burn(0.1);
  });
  std::thread canceller(
      [&] { Await([] { return +is_held; }), CHECK(pthread_cancel(victim) == 0); });
  for (int i = 0; i < 15; ++i) CHECK(usleep(10'000) == 0);
  holder.join(), canceller.join();
  CHECK(pthread_join(victim, nullptr) == 0);
  Burn(0.1);
}

// Threads are cancelled in a wait, at the very moment that a profiler may be waking them.
CASE(cancel_at_any_moment) {
  for (int i = 0; i < 1000; ++i) {
    pthread_t thread;
    const auto wait = [](void*) -> void* { pause(), abort(); };
    CHECK(pthread_create(&thread, nullptr, wait, nullptr) == 0);
    usleep(i % 200);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, nullptr) == 0);
  }
}

// The first cancellation is of the caller, and never returns.
CASE(cancel_self) {
  BlockAll();
  InPthread(nullptr, [](void*) -> void* {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    pthread_cancel(pthread_self());
    abort();
  });
  Burn(0.2);
}

// Asynchronous I/O, message queues and name look-ups call back on threads of glibc's own.
CASE(glibc_callbacks) {
  static std::atomic<int> calls;
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_value.sival_int = 1;
  event.sigev_notify_function = [](sigval value) { Burn(0.08), calls += value.sival_int; };
  char byte = 0;
  aiocb request = {};
  request.aio_fildes = open("/dev/zero", O_RDONLY);
  request.aio_buf = &byte;
  request.aio_nbytes = 1;
  request.aio_sigevent = event;
  CHECK(aio_read(&request) == 0);
  Await([] { return calls == 1; });

#ifdef __GLIBC__
  addrinfo hints = {};
  hints.ai_flags = AI_NUMERICHOST;
  gaicb lookup = {};
  lookup.ar_name = "127.0.0.1";
  lookup.ar_request = &hints;
  gaicb* lookups[] = {&lookup};
  CHECK(getaddrinfo_a(GAI_NOWAIT, lookups, 1, &event) == 0);
  Await([] { return calls == 2; });
#else
  ++calls;
#endif

  const std::string name = "/hosts" + std::to_string(getpid());
  const mqd_t queue = mq_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600, nullptr);
  if (queue < 0) return;
  CHECK(mq_unlink(name.c_str()) == 0 && mq_notify(queue, &event) == 0 &&
        mq_send(queue, "", 1, 0) == 0);
  Await([] { return calls == 3; });
}

// musl cancels the thread of a request that is under way, with no call of pthread_cancel.
CASE(cancel_request) {
  static char byte;
  static aiocb request;
  int ends[2];
  CHECK(pipe(ends) == 0);
  request.aio_fildes = ends[0];
  request.aio_buf = &byte;
  request.aio_nbytes = 1;
  request.aio_sigevent.sigev_notify = SIGEV_NONE;
  CHECK(aio_read(&request) == 0 && usleep(10'000) == 0 && aio_cancel(ends[0], &request) >= 0);
  CHECK(usleep(30'000) == 0);
  Burn(0.2);
}

// Changing ids signals every thread, on the other signal that glibc reserves.
CASE(setuid_broadcast) {
  BlockAll();
  std::thread other(Burn, 0.2);
  Churn(0.05, [] { CHECK(setuid(getuid()) == 0); });
  other.join();
}

// Labels follow every way to rename a thread, and a new title.
CASE(renames) {
  CHECK(prctl(PR_SET_NAME, "by-prctl") == 0);
  Burn(0.05), ExpectLabel("thread", "by-prctl");
  CHECK(pthread_setname_np(pthread_self(), "by-itself") == 0);
  Burn(0.05), ExpectLabel("thread", "by-itself");
  InThread([first = pthread_self()] { CHECK(pthread_setname_np(first, "by-another") == 0); });
  Burn(0.05), ExpectLabel("thread", "by-another");
  CHECK(write(open("/proc/self/comm", O_WRONLY), "by-proc", 7) == 7);
  Burn(0.2), ExpectLabel("thread", "by-proc");
  InChild([] {
    strcpy(host_argv[0], "w:idle");
    Burn(0.05), ExpectLabel("process", "w:idle");
    strcpy(host_argv[0], "w:busy");
    Burn(0.05), ExpectLabel("process", "w:busy");
  });
}

// A runtime points the thread register at storage of its own, as Go does without cgo.
CASE(foreign_thread_pointer) {
  constexpr size_t kSize = 1 << 16;
  BlockAll();
  char* const storage = MapBytes(2 * kSize);
  CHECK(mprotect(storage, kSize, PROT_NONE) == 0);
  // Volatile, or the compiler reads it only when it is used.
  const void* const volatile own = __builtin_thread_pointer();
  const clockid_t clock = IsWallMode() ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
  const int64_t start = Nanos(clock);
  testing::SetThreadPointer(storage + kSize);
  Compute(20'000'000, 1);
  testing::SetThreadPointer(own);
  ExpectLate((Nanos(clock) - start) / 1e9);
  Burn(0.3);
}

}  // namespace profrt::hosts
