#include "runtime/unwind/code_paths.h"

namespace profrt {

using Flow = Instruction::Flow;

CodePaths::CodePaths(CodeReader& code, uintptr_t start) : code_(code) {
  blocks_[0] = {start, 0, 0, false};
}

void CodePaths::Add(uintptr_t begin, size_t parent, bool is_doubtful) {
  is_doubtful = is_doubtful || blocks_[parent].is_doubtful;
  for (size_t i = 0; i < count_; ++i) {
    if (blocks_[i].begin == begin && (is_doubtful || !blocks_[i].is_doubtful)) return;
  }
  if (count_ == blocks_.size()) {
    has_gaps_ = true;
    return;
  }
  blocks_[count_++] = {begin, 0, static_cast<uint8_t>(parent), is_doubtful};
}

std::optional<CodePaths::Path> CodePaths::Explore(uintptr_t pc) {
  const size_t index = next_++;
  Block& block = blocks_[index];
  for (uintptr_t address = block.begin; instructions_left_ > 0; --instructions_left_) {
    const std::optional<Instruction> instruction = code_.At(address);
    if (!instruction) break;
    ++block.length;
    const Path path = {*instruction, block.is_doubtful, index};
    if (pc - address < instruction->length) return path;
    address = instruction->end();
    switch (instruction->flow) {
      case Flow::kNext:
        continue;
      case Flow::kCall:
      case Flow::kIndirectCall:
        if (!code_.MayLieBetweenFunctions(address)) continue;
        Add(address, index, true);
        return path;
      case Flow::kBranch:
        Add(address, index, false);
        [[fallthrough]];
      case Flow::kJump:
        Add(instruction->target(), index, false);
        has_gaps_ = has_gaps_ || instruction->is_retpoline;
        return path;
      case Flow::kIndirectJump:
        has_gaps_ = true;
        return path;
      case Flow::kReturn:
      case Flow::kTrap:
        return path;
    }
  }
  has_gaps_ = true;
  return std::nullopt;
}

std::optional<CodePaths::Path> CodePaths::NextExit() {
  while (next_ < count_) {
    const std::optional<Path> path = Explore(0);
    if (path && (path->last.flow == Flow::kReturn || path->last.flow == Flow::kIndirectJump))
      return path;
  }
  return std::nullopt;
}

std::optional<CodePaths::Path> CodePaths::To(uintptr_t pc) {
  std::optional<Path> doubtful;
  while (next_ < count_) {
    const std::optional<Path> path = Explore(pc);
    if (!path) continue;
    if (pc - path->last.address < path->last.length) {
      if (!path->is_doubtful) return path;
      doubtful = path;
    } else if (path->last.flow == Flow::kIndirectJump) {
      if (const std::optional<uintptr_t> slot = path->last.slot()) Extend(*path, code_.Word(*slot));
    }
  }
  return doubtful;
}

void CodePaths::Replay(const Path& path, absl::FunctionRef<void(const Instruction&)> visit) {
  std::array<uint8_t, kMaxBlocks> backwards;
  size_t count = 0;
  for (size_t index = path.block;; index = blocks_[index].parent) {
    backwards[count++] = static_cast<uint8_t>(index);
    if (index == 0) break;
  }
  while (count-- > 0) {
    const Block& block = blocks_[backwards[count]];
    uintptr_t address = block.begin;
    for (size_t left = block.length - (count == 0 ? 1 : 0); left > 0; --left) {
      const std::optional<Instruction> instruction = code_.At(address);
      if (!instruction) return;
      visit(*instruction);
      address = instruction->end();
    }
  }
}

}  // namespace profrt
