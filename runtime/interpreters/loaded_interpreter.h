// The one module of a process whose interpreter is read for a language.
//
// Nothing tells it of a dlclose. A library that can be unloaded is looked up again for each sample,
// which also keeps it loaded until the sample ends.
//
// Signal safety: every method may be called in a handler, under the guard.
// Fork: no thread waits for another, so a child may inherit it in any state.
#ifndef PROFRT_RUNTIME_INTERPRETERS_LOADED_INTERPRETER_H_
#define PROFRT_RUNTIME_INTERPRETERS_LOADED_INTERPRETER_H_

#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/interpreters/language.h"
#include "runtime/unwind/module.h"
#include "runtime/unwind/sites.h"

namespace profrt::interpreters {

class LoadedInterpreter {
 public:
  // Whether one is attached, and stays loaded for as long as `sites` lasts.
  bool IsPresent(Sites& sites) const;

  // Attaches the module at `pc`, unless one that can be read is still loaded. False if it did not.
  bool Attach(const LanguageReader& reader, uintptr_t pc, Sites& sites);

  // These need one to be present.
  bool is_readable() const { return is_readable_; }
  AddressRange range() const { return range_; }
  std::string_view version() const { return version_.view(); }

  // Whether `fact` differs from the last one noted for this module, which it then becomes.
  bool IsNews(uint64_t fact) {
    return noted_.load(std::memory_order_relaxed) != fact && noted_.exchange(fact) != fact;
  }

 private:
  bool Claim(const LanguageReader& reader, const Module& module, Sites& sites);

  // Tells the attached file at its address from any other. 0 while the rest is not valid.
  std::atomic<uint64_t> identity_ = 0;
  std::atomic<uint64_t> noted_ = 0;
  AddressRange range_;
  bool is_permanent_ = false;
  bool is_readable_ = false;
  // The start of the only module that may be attached. Threads that agree on it write the same.
  std::atomic<uintptr_t> claim_ = 0;
  VersionText version_{absl::kConstInit};
};

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_LOADED_INTERPRETER_H_
