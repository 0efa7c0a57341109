#include "tools/symbolize/perf_maps.h"

#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tools/symbolize/kept_files.h"

namespace profrt::tools {
namespace {

bool ConsumeHex(absl::string_view& line, uint64_t& value) {
  line = absl::StripLeadingAsciiWhitespace(line);
  const absl::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return absl::SimpleHexAtoi(word, &value);
}

}  // namespace

std::string PerfMapName(int64_t pid) { return absl::StrCat("perf-", pid, ".map"); }

std::optional<int64_t> PidOfPerfMap(const std::string& name) {
  absl::string_view digits = name;
  int64_t pid = 0;
  const bool fits = absl::ConsumePrefix(&digits, "perf-") && absl::ConsumeSuffix(&digits, ".map") &&
                    absl::SimpleAtoi(digits, &pid);
  return fits ? std::optional(pid) : std::nullopt;
}

PerfMaps::PerfMaps(const Search& search)
    : search_(search),
      folder_(search.InSysroot(kPerfMapFolder)),
      kept_(FindKeptEntry(search.RunEntry())),
      later_writer_(search.run()) {}

std::set<int64_t> PerfMaps::Pids() {
  std::set<int64_t> pids;
  for (const std::string& folder : {folder_, kept_}) {
    for (const std::string& name : ListFolder(folder)) {
      if (const std::optional<int64_t> pid = PidOfPerfMap(name); pid && Open(*pid) != nullptr)
        pids.insert(*pid);
    }
  }
  return pids;
}

const InputFile* PerfMaps::Open(int64_t pid) {
  // What was checked is what is read. A long run may have more maps than we may have descriptors.
  constexpr size_t kMaxOpen = 256;
  if (open_.size() >= kMaxOpen && !open_.contains(pid)) open_.clear();
  const auto [entry, is_new] = open_.try_emplace(pid);
  if (is_new) entry->second = OpenAndCheck(pid);
  return entry->second.get();
}

std::unique_ptr<InputFile> PerfMaps::OpenAndCheck(int64_t pid) {
  const std::string name = "/" + PerfMapName(pid);
  if (!kept_.empty()) {
    if (auto kept = InputFile::OpenRegular(kept_ + name); kept.ok()) return *std::move(kept);
  }
  auto file = InputFile::OpenRegular(search_.InSysroot(kPerfMapFolder + name));
  // An older one is from an earlier process with the same pid.
  if (!file.ok() || (*file)->modified_ns() + kFileClockLagNs < search_.run().start_ns())
    return nullptr;
  // Another user's link could lead to a map of ours that is another process's.
  struct stat link = {};
  if (lstat((folder_ + name).c_str(), &link) != 0) return nullptr;
  for (const uid_t user : {link.st_uid, (*file)->info().st_uid}) {
    if (search_.Trusts(user)) continue;
    notices_[pid] = NotTrusted(folder_ + name, user);
    return nullptr;
  }
  if (const std::optional<LaterWriter::Evidence> later = later_writer_.Find(**file)) {
    notices_[pid] = absl::StrCat(folder_, name,
                                 later->is_proof ? " is not used, as it is a later process's: "
                                                 : " may be a later process's, with wrong names: ",
                                 later->text);
    if (later->is_proof) return nullptr;
  }
  return *std::move(file);
}

void PerfMaps::Read(int64_t pid, const Visit& visit) {
  constexpr size_t kMaxSize = size_t{1} << 30;
  const InputFile* const file = Open(pid);
  if (file == nullptr || lseek(file->fd(), 0, SEEK_SET) != 0) return;
  const std::string text = file->ReadAll(kMaxSize).value_or("");
  for (absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xef\xbb\xbf"), absl::ByAnyChar("\r\n"))) {
    uint64_t start = 0;
    uint64_t size = 0;
    if (!ConsumeHex(line, start) || !ConsumeHex(line, size)) continue;
    line = absl::StripAsciiWhitespace(line);
    visit(start, size, {line.data(), line.size()});
  }
}

std::optional<std::string> PerfMaps::Notice(int64_t pid) const {
  const auto found = notices_.find(pid);
  return found == notices_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace profrt::tools
