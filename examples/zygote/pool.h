// A thread pool that comes back in each child of a zygote. Freeze it only while it is idle.
#ifndef PROFRT_EXAMPLES_ZYGOTE_POOL_H_
#define PROFRT_EXAMPLES_ZYGOTE_POOL_H_

#include <err.h>
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <ctime>
#include <deque>
#include <functional>
#include <string>
#include <utility>

#include "examples/zygote/tracer.h"
#include "profrt/profrt.hpp"

// Its threads never end, so it must never be destroyed.
class Pool {
 public:
  Pool(int size, Tracer& tracer) : tracer_(tracer) {
    sem_init(&waiting_, 0, 0);
    sem_init(&finished_, 0, 0);
    for (int i = 0; i < size; ++i) {
      const char* const name = names_.emplace_back("pool-" + std::to_string(i)).c_str();
      if (profrt::StartZygoteThread([this, name] { Serve(name); }) != 0) errx(1, "no thread");
    }
  }

  // Runs `task(i)` for each i below `count`, and waits for them all.
  void Run(int count, std::function<void(int)> task) {
    task_ = std::move(task);
    next_ = 0;
    for (int i = 0; i < count; ++i) sem_post(&waiting_);
    for (int done = 0; done < count;) done += sem_wait(&finished_) == 0 ? 1 : 0;
  }

 private:
  // Starts from the top in each child, so all that must last is in the pool.
  [[noreturn]] void Serve(const char* name) {
    pthread_setname_np(pthread_self(), name);
    tracer_.Enroll(name);
    for (;;) {
      // No lock is held here, and no wait is under way.
      profrt_zygote_checkpoint();
      if (!AwaitTask()) continue;
      task_(next_++);
      sem_post(&finished_);
    }
  }

  // Gives up after 10 ms, so that an idle thread still passes its checkpoint.
  bool AwaitTask() {
    timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += 10'000'000;
    deadline = {deadline.tv_sec + deadline.tv_nsec / 1'000'000'000,
                deadline.tv_nsec % 1'000'000'000};
    return sem_clockwait(&waiting_, CLOCK_MONOTONIC, &deadline) == 0;
  }

  Tracer& tracer_;
  std::deque<std::string> names_;
  std::function<void(int)> task_;
  std::atomic<int> next_ = 0;
  sem_t waiting_;
  sem_t finished_;
};

#endif  // PROFRT_EXAMPLES_ZYGOTE_POOL_H_
