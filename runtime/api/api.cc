// The functions of profrt/profrt.h and profrt/zygote.h.

#include <cerrno>
#include <cstring>

#include "profrt/profrt.h"
#include "profrt/zygote.h"
#include "runtime/api/export.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/start_stop.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/settings/own_config.h"
#include "runtime/zygote/zygote.h"

namespace {

using profrt::Labels;
using profrt::Stage;
using profrt::thread_registry;

static_assert(PROFRT_MAX_LABELS == Labels::kCapacity &&
              PROFRT_MAX_LABEL_KEY == Labels::kMaxKeySize &&
              PROFRT_MAX_LABEL_VALUE == Labels::kMaxValueSize);

// One byte more than any limit, so that a longer string is refused.
std::string_view LabelText(const char* text) {
  return {text, strnlen(text, Labels::kMaxValueSize + 1)};
}

}  // namespace

PROFRT_EXPORT int profrt_start(const char* path) {
  if (path == nullptr) return EINVAL;
  const int error = profrt::StartProfiling(path, {}).error;
  if (error == EINVAL) profrt::config.ReportProblem();
  return error;
}

PROFRT_EXPORT int profrt_stop() { return profrt::StopProfiling(profrt::Wait::kUntilFree); }

PROFRT_EXPORT int profrt_set_label(const char* key, const char* value) {
  if (key == nullptr) return EINVAL;
  profrt::Thread* thread = profrt::current_thread;
  if (thread == nullptr) [[unlikely]]
    thread = profrt::EnterCurrentThread();
  if (thread == nullptr) return ENOMEM;
  return value != nullptr ? thread->labels.Set(LabelText(key), LabelText(value))
                          : thread->labels.Remove(LabelText(key));
}

PROFRT_EXPORT int profrt_get_label(const char* key, char* value, size_t capacity) {
  if (key == nullptr || value == nullptr) return EINVAL;
  const profrt::Thread* const thread = profrt::current_thread;
  const std::optional<std::string_view> found =
      thread != nullptr ? thread->labels.Find(LabelText(key)) : std::nullopt;
  if (!found) return ENOENT;
  if (found->size() >= capacity) return ERANGE;
  *std::ranges::copy(*found, value).out = 0;
  return 0;
}

PROFRT_EXPORT int profrt_thread_ids(pid_t* tids, size_t capacity, size_t* count) {
  if (count == nullptr || (tids == nullptr && capacity != 0)) return EINVAL;
  profrt::EnsureSetUp();
  profrt::ForgetEndedThreads();
  *count = 0;
  thread_registry.ForEach([&](profrt::Thread&, pid_t tid) {
    if (*count < capacity) tids[*count] = tid;
    ++*count;
  });
  return tids != nullptr && *count > capacity ? ERANGE : 0;
}

PROFRT_EXPORT int profrt_signal_thread(pid_t tid, int signo) {
  profrt::EnsureSetUp();
  return thread_registry.Signal(profrt::OwnPid(), tid, signo);
}

PROFRT_EXPORT int profrt_add_process_constructor(profrt_callback callback, void* arg) {
  return AddConstructor(Stage::kProcess, {callback, arg});
}

PROFRT_EXPORT int profrt_add_thread_constructor(profrt_callback callback, void* arg) {
  return AddConstructor(Stage::kThread, {callback, arg});
}

PROFRT_EXPORT int profrt_add_final_constructor(profrt_callback callback, void* arg) {
  return AddConstructor(Stage::kFinal, {callback, arg});
}

PROFRT_EXPORT int profrt_zygote_thread(profrt_callback run, void* arg) {
  return profrt::zygote::StartThread(run, arg);
}

PROFRT_EXPORT void profrt_zygote_checkpoint() { profrt::zygote::Checkpoint(); }

PROFRT_EXPORT int profrt_zygote_freeze(int timeout_ms) {
  return profrt::zygote::Freeze(timeout_ms);
}

PROFRT_EXPORT int profrt_zygote_thaw() { return profrt::zygote::Thaw(); }

PROFRT_EXPORT int profrt_zygote_spawn(pid_t* pid) { return profrt::zygote::Spawn(pid); }
