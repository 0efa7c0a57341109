// C++17 conveniences over profrt/profrt.h and profrt/zygote.h. Not for a signal handler.
#ifndef PROFRT_PROFRT_HPP_
#define PROFRT_PROFRT_HPP_

#include <atomic>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "profrt/profrt.h"
#include "profrt/zygote.h"

namespace profrt {

// Labels this thread's samples until the end of the scope, then puts back the earlier value.
class ScopedLabel {
 public:
  // `key` must outlive the scope.
  ScopedLabel(const char* key, const char* value)
      : key_(key),
        had_value_(profrt_get_label(key, earlier_, sizeof earlier_) == 0),
        error_(profrt_set_label(key, value)) {}
  ScopedLabel(const char* key, const std::string& value) : ScopedLabel(key, value.c_str()) {}
  ScopedLabel(const ScopedLabel&) = delete;
  ScopedLabel& operator=(const ScopedLabel&) = delete;
  ~ScopedLabel() {
    if (error_ == 0) profrt_set_label(key_, had_value_ ? earlier_ : nullptr);
  }

  // What profrt_set_label returned.
  int error() const { return error_; }

 private:
  char earlier_[PROFRT_MAX_LABEL_VALUE + 1];
  const char* key_;
  bool had_value_;
  int error_;
};

namespace internal {

// The one lasting copy of `function`, which equal ones share.
template <typename Function>
const Function* Intern(Function function) {
  struct Copy {
    Function function;
    const Copy* next;
  };
  static std::atomic<const Copy*> copies{nullptr};
#if defined(__GNUC__) && __GNUC__ >= 11
  __builtin_clear_padding(&function);
#endif
  for (const Copy* copy = copies; copy != nullptr; copy = copy->next) {
    if (std::is_empty_v<Function> ||
        std::memcmp(&copy->function, &function, sizeof function) == 0) {
      return &copy->function;
    }
  }
  auto* const copy = new Copy{function, copies};
  std::memcpy(static_cast<void*>(&copy->function), &function, sizeof function);
  while (!copies.compare_exchange_weak(copy->next, copy)) {
  }
  return &copy->function;
}

template <typename Function>
int Register(int (*add)(profrt_callback, void*), Function function) {
  if constexpr (std::is_pointer_v<Function>) {
    if (function == nullptr) return add(nullptr, nullptr);
  }
  const profrt_callback call = [](void* kept) { (*static_cast<Function*>(kept))(); };
  if constexpr (std::is_trivially_copyable_v<Function> && std::is_invocable_v<const Function&>) {
    // An entry function runs again in each child, and what it registers again must be a repeat.
    return add(call, const_cast<Function*>(Intern(function)));
  } else {
    auto copy = std::make_unique<Function>(std::move(function));
    const int error = add(call, copy.get());
    // Every later child calls it, so it is never freed.
    if (error == 0) static_cast<void>(copy.release());
    return error;
  }
}

}  // namespace internal

// Each copies anything callable with no arguments, and returns what the C function does. The same
// function, or the same lambda with the same captures, is a repeat. A lambda that is mutable or
// owns something, such as a string, counts as new each time.
template <typename Function>
int AddProcessConstructor(Function function) {
  return internal::Register(profrt_add_process_constructor, std::move(function));
}
template <typename Function>
int AddThreadConstructor(Function function) {
  return internal::Register(profrt_add_thread_constructor, std::move(function));
}
template <typename Function>
int AddFinalConstructor(Function function) {
  return internal::Register(profrt_add_final_constructor, std::move(function));
}
template <typename Function>
int StartZygoteThread(Function function) {
  return internal::Register(profrt_zygote_thread, std::move(function));
}

}  // namespace profrt

#endif  // PROFRT_PROFRT_HPP_
