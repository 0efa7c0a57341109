// The names of classes and of C methods.
//
// Ruby has functions for these, but they take the VM's lock once a second Ractor has ever run, and
// from 3.3 nothing exported says whether one has. A handler that calls them then deadlocks. So the
// tables behind them are read here.
//
// Signal safety: every method may be called in a handler, under the guard, by several threads at
// once.
#ifndef PROFRT_RUNTIME_INTERPRETERS_RUBY_NAMES_H_
#define PROFRT_RUNTIME_INTERPRETERS_RUBY_NAMES_H_

#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/interpreters/interpreter_module.h"
#include "runtime/interpreters/ruby/heap.h"

namespace profrt::interpreters::ruby {

// What comes before a method's name. Both parts are empty if its class has no name.
struct Qualifier {
  std::string_view class_name;
  std::string_view separator;  // "#", or "." for a method of the class itself.
};

class Names {
 public:
  void Attach(const InterpreterModule& module);

  // Searches for the table of symbols, unless it is known. Call it once Ruby code has run.
  void Prepare(const Heap& heap);

  // Empty if it cannot be read.
  std::string_view OfId(const Heap& heap, uintptr_t id) const;
  Qualifier OfMethodsIn(const Heap& heap, uintptr_t class_value) const;

 private:
  using ShapeFinder = uintptr_t(uint32_t id);

  std::string_view OfClass(const Heap& heap, Object named) const;
  // 0 if the class has no instance variable with that serial number.
  uintptr_t Variable(const Layout& layout, Object holder, uintptr_t serial) const;

  AddressRange module_;
  ShapeFinder* find_shape_ = nullptr;
  std::atomic<uintptr_t> symbols_ = 0;  // The address of a variable, which holds an array.
  std::atomic<uintptr_t> class_name_serial_ = 0;
  std::atomic<uint32_t> searches_ = 0;
};

}  // namespace profrt::interpreters::ruby

#endif  // PROFRT_RUNTIME_INTERPRETERS_RUBY_NAMES_H_
