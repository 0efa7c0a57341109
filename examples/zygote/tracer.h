// A tracer that knows threads by their real ids, and reaches each with a signal.
#ifndef PROFRT_EXAMPLES_ZYGOTE_TRACER_H_
#define PROFRT_EXAMPLES_ZYGOTE_TRACER_H_

#include <err.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>

#include "profrt/profrt.hpp"

class Tracer {
 public:
  Tracer() {
    sem_init(&answered_, 0, 0);
    signal(SIGUSR1, [](int) {
      answer_ = gettid();
      sem_post(&answered_);
    });
  }

  // Enters the calling thread in the table, here and in every child. `name` must last.
  void Enroll(const char* name) {
    const auto note_tid = [this, name] {
      const std::scoped_lock lock(mutex_);
      tids_[name] = gettid();
    };
    note_tid();
    // In a child this runs on the new thread, before any thread can use the table.
    if (profrt::AddThreadConstructor(note_tid) != 0) errx(1, "cannot enroll %s", name);
  }

  void RollCall() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, tid] : tids_) {
      if (tgkill(getpid(), tid, SIGUSR1) != 0) err(1, "the id of %s is stale", name.c_str());
      while (sem_wait(&answered_) != 0) {
      }
      printf("process %d: %s is listed as %d and answers as %d\n", getpid(), name.c_str(), tid,
             answer_.load());
    }
  }

 private:
  static inline sem_t answered_;
  static inline std::atomic<pid_t> answer_;

  std::mutex mutex_;
  std::map<std::string, pid_t> tids_;
};

#endif  // PROFRT_EXAMPLES_ZYGOTE_TRACER_H_
