// A symbolized profile's stacks as lists of function names, which is what every view shows.
#ifndef PROFRT_TOOLS_RENDER_NAMED_STACKS_H_
#define PROFRT_TOOLS_RENDER_NAMED_STACKS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "tools/profile/profile.h"
#include "tools/profile/roles.h"

namespace profrt::tools {

// What stands where samples have no stack, or lack the label that they are split by.
inline constexpr char kUnknown[] = "[unknown]";

// As in pprof, functions of one name are one function.
class NamedStacks {
 public:
  enum class Origin : uint8_t { kNative, kLibrary, kApplication };

  // `profile` outlives this.
  explicit NamedStacks(const Profile& profile);

  const Profile& profile() const { return profile_; }

  // Names are numbered densely.
  size_t size() const { return names_.size(); }
  const std::string& Name(uint32_t name) const { return *names_[name].text; }
  // The file name of the first binary that it was seen in, or "".
  std::string Module(uint32_t name) const;
  // Null unless it is a function of a script, with a file.
  const Function* Script(uint32_t name) const;
  // Of functions that answer for the same time, the one with the later origin is listed first.
  Origin OriginOf(uint32_t name) const { return names_[name].origin; }
  // Where to look for it: a script's file and first line, or else the binary.
  std::string Place(uint32_t name) const;

  // Leaf first, inlined functions included, and never empty. Good until the next call.
  std::span<const uint32_t> Of(const Sample& sample);
  uint32_t LeafOf(const Sample& sample) const;

  struct Owner {
    uint32_t name;
    uint32_t location;  // kNone if the sample has no stack.
  };
  using Owners = absl::InlinedVector<Owner, 3>;
  // Who answers for a sample, each once and outermost first: the application's innermost function,
  // the innermost one of any script, and the leaf. A native stack has only the last.
  Owners OwnersOf(const Sample& sample) const;
  uint32_t OwnerOf(const Sample& sample) const { return OwnersOf(sample).front().name; }

 private:
  struct Entry {
    const std::string* text;
    uint32_t mapping;
    const Function* script;
    Origin origin;
  };

  const Profile& profile_;
  std::vector<Entry> names_;
  std::vector<uint32_t> starts_;  // By location, into `at_locations_`.
  std::vector<uint32_t> at_locations_;
  std::vector<Origin> origins_;  // By location. Empty if all are native.
  std::vector<uint32_t> stack_;
};

// Whether wall mode found the thread waiting.
bool IsBlocked(const Profile& profile, uint32_t label_set);

// How an export splits a profile above its stacks.
enum class Grouping { kFlat, kRole, kProcess, kThread };

// The name of the group that a label set falls in; "" for none.
std::string GroupName(const Profile& profile, const Roles& roles, uint32_t label_set,
                      Grouping grouping);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_NAMED_STACKS_H_
