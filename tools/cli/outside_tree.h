// What `record` can do from outside the tree for a command that the library cannot follow.
#ifndef PROFRT_TOOLS_CLI_OUTSIDE_TREE_H_
#define PROFRT_TOOLS_CLI_OUTSIDE_TREE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace profrt::tools {

// The path of the copy of this tool that OutsideTree::command() speaks of. The tool of a release
// archive has a C library of its own, so tools/bundle replaces this weak function.
std::string ProgramThatExecutes();

class OutsideTree {
 public:
  // Call just before the command starts.
  explicit OutsideTree(std::vector<std::string> command);

  // What to run. A static program cannot start the profile, and if it is gosu, the program that it
  // executes may not be allowed to. So a copy of this tool, which the library is preloaded into,
  // starts the profile and then executes it.
  const std::vector<std::string>& command() const { return command_; }

  // A command that was killed, or ended as a program that had not joined, has not reported all its
  // CPU time. Once we have reaped it, this adds the rest to the file at `path`.
  void Settle(const std::string& path);

  // Whether the command is static, and went on to a program that joined the profile.
  bool has_joined_later() const { return is_static_ && has_joined_; }
  // False if `profile` holds no more than that copy of this tool.
  bool HasProgramIn(const Profile& profile) const {
    return has_joined_ || !is_static_ || profile.Total() > profile.period;
  }

 private:
  void SettleFirstProcess(format::Header& header, std::span<uint64_t> reports);

  std::vector<std::string> command_;
  int64_t start_ns_;
  int64_t earlier_children_ns_;
  bool is_static_;
  bool has_joined_ = false;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_CLI_OUTSIDE_TREE_H_
