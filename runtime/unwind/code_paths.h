// Finds the ways that control can take from an address, shortest first. It steps over calls.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_CODE_PATHS_H_
#define PROFRT_RUNTIME_UNWIND_CODE_PATHS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "runtime/arch/machine_code.h"

namespace profrt {

class CodePaths {
 public:
  struct Path {
    Instruction last;
    // It passes a call that may never return, and so may have run into another function.
    bool is_doubtful;
    size_t block;
  };

  CodePaths(CodeReader& code, uintptr_t start);

  // The next path to a return or an indirect jump.
  std::optional<Path> NextExit();
  // A path to the instruction that holds `pc`. It follows jumps through the GOT.
  std::optional<Path> To(uintptr_t pc);
  // Continues a path that ended in an indirect jump.
  void Extend(const Path& path, uintptr_t target) { Add(target, path.block, false); }
  // Whether every way that control can take has been seen.
  bool is_exhausted() const { return !has_gaps_ && next_ == count_; }

  // Visits each instruction before the last.
  void Replay(const Path& path, absl::FunctionRef<void(const Instruction&)> visit);

 private:
  // Instructions that run in a row.
  struct Block {
    uintptr_t begin;
    uint16_t length;  // In instructions.
    uint8_t parent;
    bool is_doubtful;
  };
  static constexpr size_t kMaxBlocks = 256;

  // Reads the next block, up to `pc` if it is there, and adds those that it leads to.
  std::optional<Path> Explore(uintptr_t pc);
  void Add(uintptr_t begin, size_t parent, bool is_doubtful);

  CodeReader& code_;
  std::array<Block, kMaxBlocks> blocks_;  // Not cleared: most searches use few.
  size_t count_ = 1;
  size_t next_ = 0;
  // Enough for an unrolled hash function.
  uint16_t instructions_left_ = 8192;
  bool has_gaps_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_CODE_PATHS_H_
