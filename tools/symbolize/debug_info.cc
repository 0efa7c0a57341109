#include "tools/symbolize/debug_info.h"

#include <dwarf.h>

#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "tools/profile/profile.h"

namespace profrt::tools {
namespace {

// `split` is the unit that `die` is in, if that is a split one.
template <typename Value>
void AddRanges(Dwarf_Die& die, const SplitUnit* split, RangeIndex<Value>& index, Value value) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  bool is_first = true;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    if (std::exchange(is_first, false) && split != nullptr) split->Rebase(die, base, begin, end);
    // Linkers leave the entries of code that they dropped at address 0 or 1.
    if (begin > 1) index.Add(begin, end, value);
  }
}

uint32_t Number(Dwarf_Attribute* attribute) {
  Dwarf_Word value = 0;
  return dwarf_formudata(attribute, &value) == 0 ? static_cast<uint32_t>(value) : 0;
}

const char* Text(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

// The entry that stands in the function's namespace or class.
Dwarf_Die Declaration(Dwarf_Die die) {
  constexpr int kMaxLinks = 8;
  for (int i = 0; i < kMaxLinks; ++i) {
    Dwarf_Attribute link;
    Dwarf_Die next;
    if ((dwarf_attr(&die, DW_AT_abstract_origin, &link) == nullptr &&
         dwarf_attr(&die, DW_AT_specification, &link) == nullptr) ||
        dwarf_formref_die(&link, &next) == nullptr) {
      break;
    }
    die = next;
  }
  return die;
}

template <typename Visit>
void ForEachUnit(Dwarf* dwarf, const Visit& visit) {
  Dwarf_CU* unit = nullptr;
  uint8_t type = 0;
  Dwarf_Die root;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &root, nullptr) == 0) {
    if (type == DW_UT_compile || type == DW_UT_skeleton) visit(root);
  }
}

// Whether a class with no name is a lambda's, for which GCC makes up a call operator.
bool IsClosure(Dwarf_Die type) {
  Dwarf_Die member;
  if (dwarf_child(&type, &member) != 0) return false;
  do {
    const char* name = Text(member, DW_AT_name);
    if (name != nullptr && std::string_view(name).starts_with("operator()") &&
        dwarf_hasattr(&member, DW_AT_artificial) != 0) {
      return true;
    }
  } while (dwarf_siblingof(&member, &member) == 0);
  return false;
}

}  // namespace

// A compilation unit, whose functions are indexed when the first address falls in it.
class DebugInfo::Unit {
 public:
  Unit(DebugInfo& owner, Dwarf_Die root) : owner_(owner), lines_(root), entries_(root) {}

  std::vector<Frame> Find(uint64_t address) {
    if (!indexed_) Index();
    Frame frame;
    if (Dwarf_Line* line = dwarf_getsrc_die(&lines_, address)) {
      int number = 0;
      dwarf_lineno(line, &number);
      frame.file = FullPath(dwarf_linesrc(line, nullptr, nullptr));
      frame.line = number;
    }
    const uint32_t* innermost = ranges_.Find(address);
    if (innermost == nullptr) return {frame};
    std::vector<Frame> frames;
    for (uint32_t index = *innermost; index != kNone; index = bodies_[index].caller) {
      Dwarf_Die& die = bodies_[index].die;
      Dwarf_Attribute attribute;
      frame.symbol = Symbol(die);
      frame.start_line = Number(dwarf_attr_integrate(&die, DW_AT_decl_line, &attribute));
      frames.push_back(std::move(frame));
      frame = {};
      if (dwarf_attr(&die, DW_AT_call_file, &attribute) != nullptr) {
        frame.file = FullPath(dwarf_filesrc(files_, Number(&attribute), nullptr, nullptr));
      }
      frame.line = Number(dwarf_attr(&die, DW_AT_call_line, &attribute));
    }
    return frames;
  }

 private:
  // A function's code, or one inlined copy of it.
  struct Body {
    Dwarf_Die die;
    uint32_t caller;
  };
  // A namespace, a class, or a function that has a class in it.
  struct Scope {
    Dwarf_Die die;
    uint32_t outer;
  };

  void Index() {
    indexed_ = true;
    dwarf_getsrcfiles(&lines_, &files_, nullptr);
    const char* directory = Text(lines_, DW_AT_comp_dir);
    // Reproducible builds record a directory that means nothing.
    if (directory != nullptr && *directory == '/' &&
        directory != std::string_view("/proc/self/cwd")) {
      directory_ = directory;
    }
    if (const std::optional<Skeleton> skeleton = Skeleton::Of(owner_.file_, lines_)) {
      split_ = owner_.find_split_(*skeleton);
      if (split_) entries_ = split_->root();
    }
    IndexChildren(entries_, kNone, kNone, 0);
    ranges_.Finish();
  }

  void IndexChildren(Dwarf_Die parent, uint32_t body, uint32_t scope, int depth) {
    constexpr int kMaxDepth = 512;
    Dwarf_Die die;
    if (depth > kMaxDepth || dwarf_child(&parent, &die) != 0) return;
    do {
      switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
          if (scope != kNone) scope_of_[die.addr] = scope;
          if (dwarf_hasattr(&die, DW_AT_declaration) != 0) break;
          IndexChildren(die, AddBody(die, kNone), AddScope(die, scope), depth + 1);
          break;
        case DW_TAG_inlined_subroutine:
          IndexChildren(die, AddBody(die, body), scope, depth + 1);
          break;
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
          IndexChildren(die, kNone, AddScope(die, scope), depth + 1);
          break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
          IndexChildren(die, body, scope, depth + 1);
          break;
        default:
          break;
      }
    } while (dwarf_siblingof(&die, &die) == 0);
  }

  uint32_t AddBody(Dwarf_Die die, uint32_t caller) {
    const auto index = static_cast<uint32_t>(bodies_.size());
    bodies_.push_back({die, caller});
    AddRanges(die, split_.get(), ranges_, index);
    return index;
  }

  uint32_t AddScope(Dwarf_Die die, uint32_t outer) {
    const auto index = static_cast<uint32_t>(scopes_.size());
    scopes_.push_back({die, outer});
    const int tag = dwarf_tag(&die);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_namespace &&
        dwarf_hasattr_integrate(&die, DW_AT_name) == 0) {
      unnamed_in_[outer].push_back(index);
    }
    return index;
  }

  // Lambdas are counted in the order of the source. A line number would change with every edit
  // above them, and `diff` would call them new.
  std::string ScopeName(uint32_t index) {
    Dwarf_Die& scope = scopes_[index].die;
    if (const char* name = Text(scope, DW_AT_name)) return name;
    if (dwarf_tag(&scope) == DW_TAG_namespace) return "(anonymous namespace)";
    const auto position = [&](uint32_t of) {
      Dwarf_Attribute attribute;
      const uint32_t line = Number(dwarf_attr(&scopes_[of].die, DW_AT_decl_line, &attribute));
      return std::tuple(line, Number(dwarf_attr(&scopes_[of].die, DW_AT_decl_column, &attribute)),
                        of);
    };
    const bool is_closure = IsClosure(scope);
    const auto earlier =
        std::ranges::count_if(unnamed_in_[scopes_[index].outer], [&](uint32_t other) {
          return position(other) < position(index) && IsClosure(scopes_[other].die) == is_closure;
        });
    return absl::StrCat(is_closure ? "{lambda#" : "{unnamed type#", earlier + 1, "}");
  }

  // `name`, after the scopes that `function` is declared in.
  std::string Qualified(Dwarf_Die function, std::string name, int depth) {
    constexpr int kMaxDepth = 16;
    Dwarf_Die declaration = Declaration(function);
    // After link-time optimization or dwz, that is in another unit.
    Unit& home = declaration.cu == entries_.cu ? *this : owner_.UnitOf(declaration);
    if (!home.indexed_) home.Index();
    const auto entry = home.scope_of_.find(declaration.addr);
    if (depth == kMaxDepth || entry == home.scope_of_.end()) return name;
    for (uint32_t index = entry->second; index != kNone; index = home.scopes_[index].outer) {
      Dwarf_Die& scope = home.scopes_[index].die;
      name = absl::StrCat(home.ScopeName(index), "::", name);
      if (dwarf_tag(&scope) == DW_TAG_subprogram) return Qualified(scope, name, depth + 1);
    }
    return name;
  }

  // GCC gives no mangled name to what is local to a file, so that is spelled out from its scopes.
  std::string Symbol(Dwarf_Die& function) {
    for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
      const char* mangled = Text(function, name);
      if (mangled != nullptr && std::string_view(mangled).starts_with("_Z")) return mangled;
    }
    const char* plain = Text(function, DW_AT_name);
    if (plain == nullptr) return "";
    const int language = dwarf_srclang(&entries_);
    const bool is_c = language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
    return is_c ? plain : Qualified(function, plain, 0);
  }

  std::string FullPath(const char* file) const {
    if (file == nullptr) return "";
    return *file == '/' || directory_.empty() ? file : absl::StrCat(directory_, "/", file);
  }

  DebugInfo& owner_;
  Dwarf_Die lines_;
  Dwarf_Die entries_;  // The same, unless they are in a .dwo or .dwp file.
  std::unique_ptr<SplitUnit> split_;
  bool indexed_ = false;
  Dwarf_Files* files_ = nullptr;
  std::string directory_;
  std::vector<Body> bodies_;
  RangeIndex<uint32_t> ranges_;
  std::vector<Scope> scopes_;
  absl::flat_hash_map<const void*, uint32_t> scope_of_;              // By a function's entry.
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> unnamed_in_;  // Classes, by their scope.
};

DebugInfo::DebugInfo(ElfFile& file, ElfFile* shared, FindSplit find_split)
    : file_(file), find_split_(std::move(find_split)), dwarf_(BeginDwarf(file)) {
  if (!dwarf_) return;
  if (shared != nullptr) {
    shared_ = BeginDwarf(*shared);
    // libdw would go on to use whatever is at the recorded path, whatever its build id.
    if (!shared_) return;
    dwarf_setalt(dwarf_.get(), shared_.get());
  }
  // Clang writes no .debug_aranges, so the units themselves are asked.
  ForEachUnit(dwarf_.get(), [&](Dwarf_Die root) {
    std::unique_ptr<Unit>& unit = units_[root.cu];
    unit = std::make_unique<Unit>(*this, root);
    AddRanges(root, nullptr, unit_ranges_, unit.get());
  });
  unit_ranges_.Finish();
}

void DebugInfo::ForEachSkeleton(ElfFile& file, const std::function<void(const Skeleton&)>& visit) {
  // Split units have their addresses here, so most files need not be read.
  if (file.FindSection(".debug_addr") == nullptr && file.FindSection(".zdebug_addr") == nullptr) {
    return;
  }
  ForEachUnit(BeginDwarf(file).get(), [&](Dwarf_Die root) {
    if (const std::optional<Skeleton> skeleton = Skeleton::Of(file, root)) visit(*skeleton);
  });
}

DebugInfo::~DebugInfo() = default;

DebugInfo::Unit& DebugInfo::UnitOf(Dwarf_Die entry) {
  std::unique_ptr<Unit>& unit = units_[entry.cu];
  Dwarf_Die root = {};
  dwarf_diecu(&entry, &root, nullptr, nullptr);
  if (!unit) unit = std::make_unique<Unit>(*this, root);
  return *unit;
}

std::vector<Frame> DebugInfo::Find(uint64_t address) {
  Unit* const* unit = unit_ranges_.Find(address);
  return unit == nullptr ? std::vector<Frame>() : (*unit)->Find(address);
}

}  // namespace profrt::tools
