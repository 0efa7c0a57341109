#include "tools/profile/roles.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace profrt::tools {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMaxWords = 8;
// More different words than this in one place are data, such as user names, and not roles.
constexpr size_t kMaxSiblingRoles = 16;

// The words of a title up to the first that is plainly a detail.
struct Stem {
  Words words;
  Words masked;             // With N for each number.
  size_t program_size = 0;  // How many words name the program: "nginx:", "postgres: 15/main:".
  size_t role_size = 0;
};

Words Prefix(const Words& words, size_t size) {
  return {words.begin(), words.begin() + static_cast<ptrdiff_t>(size)};
}

// A number, an address, a path, an option, something in brackets, or a verb such as GET.
bool IsDetail(absl::string_view word) {
  const bool is_word = absl::ascii_isalpha(word[0]) || word[0] == '_' || (word[0] & 0x80) != 0;
  return !is_word || word.find_first_of("/=") != absl::string_view::npos ||
         (word.size() > 2 && std::all_of(word.begin(), word.end(), absl::ascii_isupper));
}

// As in "idle", "for PID 7" and "performing shutdown". Alone, "billing" is a name.
bool StartsActivity(std::string_view word, absl::string_view next) {
  return word == "idle" || word == "is" || word == "for" ||
         (word.ends_with("ing") && !next.empty() && !IsDetail(next));
}

// As in "chromium --type=renderer".
bool IsModeOption(std::string_view word) {
  return word.starts_with("--") && word.find('=') != std::string_view::npos &&
         std::ranges::all_of(word,
                             [](char c) { return absl::ascii_isalpha(c) || c == '-' || c == '='; });
}

std::string MaskNumbers(const std::string& word) {
  std::string masked;
  for (size_t i = 0; i < word.size(); ++i) {
    if (!absl::ascii_isdigit(word[i])) {
      masked += word[i];
    } else if (i == 0 || !absl::ascii_isdigit(word[i - 1])) {
      masked += 'N';
    }
  }
  return masked;
}

// The runtime's title for a process that a script has forked. A script's name may have any words.
std::optional<Stem> StemOfForkedScript(const std::string& title) {
  const size_t colon = title.rfind(": ");
  if (colon == std::string::npos) return std::nullopt;
  const std::string lineage = title.substr(colon + 2);
  if (lineage != "child" && !lineage.ends_with("grandchild") && lineage != "descendant") {
    return std::nullopt;
  }
  const Words words = {title.substr(0, colon + 1), lineage};
  return Stem{words, {MaskNumbers(words[0]), lineage}, 1, 2};
}

Stem StemOf(const std::string& title) {
  if (std::optional<Stem> forked = StemOfForkedScript(title)) return *std::move(forked);
  Stem stem;
  const std::vector<absl::string_view> pieces = absl::StrSplit(title, ' ', absl::SkipEmpty());
  for (size_t index = 0; index < pieces.size(); ++index) {
    std::string word(pieces[index]);
    const absl::string_view next = index + 1 < pieces.size() ? pieces[index + 1] : "";
    if (index == 0) {
      if (word.starts_with('/') || word.starts_with('.')) word.erase(0, word.rfind('/') + 1);
      stem.program_size = 1;
    } else if (index == 1 && stem.words[0].ends_with(':') && word.ends_with(':')) {
      stem.program_size = 2;
    } else if (index == 1 && IsModeOption(word)) {
      stem.words.push_back(word);
      break;
    } else if (index == kMaxWords || IsDetail(word) ||
               (index > stem.program_size && StartsActivity(word, next))) {
      break;
    } else if (index > stem.program_size + 1 && word + ":" == stem.words[0]) {
      break;  // The command line follows, as in "nginx: master process nginx".
    }
    stem.words.push_back(word);
  }
  for (const std::string& word : stem.words) stem.masked.push_back(MaskNumbers(word));
  stem.role_size = stem.words.size();
  return stem;
}

// For each prefix of `stems`, the words that follow it; "" where a stem ends.
std::map<Words, std::set<std::string>> Branches(const std::vector<Stem*>& stems) {
  std::map<Words, std::set<std::string>> branches;
  for (const Stem* stem : stems) {
    for (size_t size = std::max<size_t>(stem->program_size, 1); size <= stem->masked.size();
         ++size) {
      branches[Prefix(stem->masked, size)].insert(size < stem->masked.size() ? stem->masked[size]
                                                                             : "");
    }
  }
  return branches;
}

// What varies within one process is its activity. Just after the program's name, two words are not
// enough to tell: a worker starts out with its master's title.
void FindActivity(const std::vector<Stem*>& of_process, std::set<Words>& role_ends) {
  std::map<Words, std::set<std::string>> branches = Branches(of_process);
  for (Stem* stem : of_process) {
    for (size_t size = std::max<size_t>(stem->program_size, 1); size <= stem->masked.size();
         ++size) {
      const Words prefix = Prefix(stem->masked, size);
      const std::set<std::string>& next = branches[prefix];
      if (size > stem->program_size && next.size() > 1) role_ends.insert(prefix);
      // Processes in different pid namespaces share a pid, and a mode is never an activity.
      const bool has_mode = size < stem->words.size() && IsModeOption(stem->words[size]);
      if (size == stem->program_size && !has_mode && next.size() - next.count("") > 2) {
        stem->role_size = size;
      }
    }
  }
}

}  // namespace

Roles::Roles(const Profile& profile) {
  std::map<StringId, Stem> stems;  // By title.
  std::vector<StringId> titles;
  absl::flat_hash_map<int64_t, std::vector<StringId>> titles_by_pid;
  for (uint32_t set = 0; set < profile.label_sets.size(); ++set) {
    const Label* process = profile.FindLabel(set, "process");
    const StringId title = titles.emplace_back(process == nullptr ? 0 : process->text);
    if (!stems.contains(title)) stems[title] = StemOf(profile.strings[title]);
    if (const Label* pid = profile.FindLabel(set, "pid"))
      titles_by_pid[pid->number].push_back(title);
  }

  std::set<Words> role_ends;
  std::set<std::set<StringId>> histories;  // Most workers have the same.
  for (const auto& [pid, of_process] : titles_by_pid) {
    if (of_process.size() > 1) histories.emplace(of_process.begin(), of_process.end());
  }
  for (const std::set<StringId>& history : histories) {
    std::vector<Stem*> of_process;
    for (const StringId title : history) of_process.push_back(&stems[title]);
    FindActivity(of_process, role_ends);
  }
  std::vector<Stem*> all;
  for (auto& [title, stem] : stems) all.push_back(&stem);
  for (const auto& [prefix, next] : Branches(all)) {
    if (next.size() > kMaxSiblingRoles) role_ends.insert(prefix);
  }

  std::map<std::string, uint32_t> by_masked;
  absl::flat_hash_map<StringId, uint32_t> by_title;
  for (const auto& [title, stem] : stems) {
    size_t size = std::min<size_t>(1, stem.role_size);
    while (size < stem.role_size && !role_ends.contains(Prefix(stem.masked, size))) ++size;
    const auto join = [size](const Words& words) {
      std::string name = absl::StrJoin(Prefix(words, size), " ");
      if (name.ends_with(':')) name.pop_back();
      return name;
    };
    const std::string name = join(stem.words);
    const auto [entry, is_new] = by_masked.try_emplace(join(stem.masked), names_.size());
    if (is_new) names_.push_back(name);
    // Numbers stay in the name unless they differ.
    if (names_[entry->second] != name) names_[entry->second] = entry->first;
    by_title[title] = entry->second;
  }
  for (const StringId title : titles) roles_.push_back(by_title[title]);
}

}  // namespace profrt::tools
