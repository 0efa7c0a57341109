// The loaded ELF file that holds an interpreter: the program, or a library loaded at any time. It
// may be stripped, since only its dynamic symbols are used. A reader may keep a copy.
//
// Signal safety: every method may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_INTERPRETER_MODULE_H_
#define PROFRT_RUNTIME_INTERPRETERS_INTERPRETER_MODULE_H_

#include <pthread.h>

#include <cstdint>
#include <string_view>

#include "runtime/base/address_range.h"

namespace profrt::interpreters {

class InterpreterModule {
 public:
  constexpr InterpreterModule() = default;
  constexpr explicit InterpreterModule(AddressRange range) : range_(range) {}

  AddressRange range() const { return range_; }

  // Where an exported function or constant lies. Empty if the module defines none of that name.
  AddressRange Symbol(std::string_view name) const;
  bool Exports(std::string_view name) const { return Symbol(name).begin != 0; }
  // Null if there is none.
  template <typename Signature>
  Signature* Function(std::string_view name) const {
    return reinterpret_cast<Signature*>(Symbol(name).begin);
  }
  // The address of an exported variable, or 0. A program that refers to a library's variable may
  // have a copy of it, which is then the one in use.
  uintptr_t Variable(std::string_view name) const;

  // Where its variables lie.
  AddressRange WritableSegments() const;

  // The function around `pc`, by the unwind tables, so it need not be exported. May be empty.
  AddressRange FunctionAt(uintptr_t pc) const;

  // A thread's copy of the module's thread-local variables, without __tls_get_addr, which may
  // allocate. Empty if the thread has none yet. After a dlclose it may still be another module's.
  AddressRange ThreadLocals(pthread_t thread) const;

 private:
  AddressRange range_;
};

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_INTERPRETER_MODULE_H_
