// C++17 conveniences over profrt/profrt.h and profrt/zygote.h. Not for a signal handler.
#ifndef PROFRT_PROFRT_HPP_
#define PROFRT_PROFRT_HPP_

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

template <typename Function>
int Register(int (*add)(profrt_callback, void*), Function function) {
  if constexpr (std::is_convertible_v<Function, void (*)()>) {
    // The function's address is the argument, so that registering it again does nothing.
    return add([](void* plain) { reinterpret_cast<void (*)()>(plain)(); },
               reinterpret_cast<void*>(static_cast<void (*)()>(function)));
  } else {
    auto copy = std::make_unique<Function>(std::move(function));
    const int error = add([](void* kept) { (*static_cast<Function*>(kept))(); }, copy.get());
    // Every later child calls it, so it is never freed.
    if (error == 0) static_cast<void>(copy.release());
    return error;
  }
}

}  // namespace internal

// Each takes anything callable with no arguments, and returns what the C function does. A lambda
// with captures is copied, and so counts as new each time.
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
