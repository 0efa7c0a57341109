// A mapped profile file. Any access may fault, so the runtime makes them under the guard.
//
// Signal safety: every method may be called in a handler or a fresh child.
// Fork: the mapping is shared with children, which need do nothing.
#ifndef PROFRT_RUNTIME_STORE_STORE_H_
#define PROFRT_RUNTIME_STORE_STORE_H_

#include <linux/filter.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/base/guard.h"
#include "runtime/format/layout.h"
#include "runtime/store/generation.h"

namespace profrt {

class Store {
 public:
  constexpr Store() = default;
  // `settings` is a checked copy of the header of the file mapped at `file`.
  Store(uint8_t* file, const format::Header& settings, bool is_inherited = false);

  void Unmap();
  // Lets go of the file but keeps its addresses, for threads that are still using them.
  void Detach() const;
  bool Contains(uintptr_t address) const {
    return address - reinterpret_cast<uintptr_t>(file_) < mapping().size();
  }
  std::span<uint8_t> mapping() const { return {file_, layout_.file_size()}; }
  void MoveTo(uint8_t* file) { file_ = file; }

  // Starts fetching what every sample needs. It cannot fault.
  void Prefetch() const {
    __builtin_prefetch(file_);
    __builtin_prefetch(file_ + offsetof(format::Header, timed_samples), 1);
    __builtin_prefetch(file_ + layout_.selector);
  }
  Generation Current() const { return {OwnFile(), layout_, run_token_}; }
  uint64_t run_token() const { return run_token_; }
  // Whether the file is that of this process's own tree, and was there before it.
  bool is_inherited() const { return is_inherited_; }
  const format::Layout& layout() const { return layout_; }
  format::Mode mode() const { return mode_; }
  int64_t period_ns() const { return period_ns_; }
  uint32_t fault_period() const { return fault_period_; }

  // For its counters, through Shared(). Nothing read from it may be trusted.
  format::Header& header() const { return *reinterpret_cast<format::Header*>(OwnFile()); }
  std::span<uint64_t> exits() const { return Words(layout_.exits); }
  std::span<uint64_t> cpu_reports() const { return Words(layout_.cpu_reports); }

  void CountRefusal(format::Refusal refusal, int error) const {
    profrt::CountRefusal(OwnFile(), refusal, error);
  }

  // Whether `profrt pause` is in force.
  bool IsPaused() const {
    return Shared(header().paused_since_ns).load(std::memory_order_relaxed) != 0;
  }

  // Tells the tool of an interpreter, whose own native frames are those in `module_path`. Saying
  // the same again changes nothing. A default file has room for eight.
  void NoteInterpreter(format::Language language, std::string_view version,
                       std::string_view module_path, format::InterpreterStatus status) const;

  // Makes every page that writers can reach exist, for a process about to lose madvise.
  void AllocateFully() const;

  // A filter outlives exec, and our copy of it does not, so programs are kept in the file too.
  void KeepFilter(std::span<const sock_filter> program) const;
  // False if some were lost for lack of room.
  [[nodiscard]] bool ForEachFilter(
      absl::FunctionRef<void(std::span<const sock_filter>)> visit) const;

 private:
  // After `cp other FILE` the mapping works, but holds what is not ours to write on.
  uint8_t* OwnFile() const {
    if (Shared(reinterpret_cast<format::Header*>(file_)->run_token)
            .load(std::memory_order_relaxed) != run_token_) [[unlikely]] {
      AbandonGuarded(file_);
    }
    return file_;
  }

  std::span<uint64_t> Words(format::Extent extent) const {
    return {reinterpret_cast<uint64_t*>(OwnFile() + extent.begin),
            extent.size() / format::kWordSize};
  }

  uint8_t* file_ = nullptr;
  uint64_t run_token_ = 0;
  int64_t period_ns_ = 0;
  uint32_t fault_period_ = 0;
  format::Mode mode_ = format::Mode::kCpu;
  bool is_inherited_ = false;
  format::Layout layout_ = {};
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_STORE_H_
