#include "tools/query/pipeline.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "tools/base/status.h"
#include "tools/profile/read.h"
#include "tools/profile/roles.h"
#include "tools/profile/window.h"

namespace profrt::tools {
namespace {

absl::Status NothingSelected(const Profile& profile, const Selectors& selectors) {
  constexpr size_t kMaxListed = 8;
  const Roles roles(profile);
  std::set<std::string> names;
  for (uint32_t role = 0; role < roles.size() && names.size() < kMaxListed; ++role) {
    if (!selectors.processes.empty() && !roles.Name(role).empty()) names.insert(roles.Name(role));
  }
  return absl::NotFoundError(absl::StrCat(
      "no sample matches the selectors",
      names.empty()
          ? ""
          : absl::StrCat("; its processes include '", absl::StrJoin(names, "', '"), "'")));
}

}  // namespace

absl::StatusOr<std::vector<Profile>> Pipeline::ReadAll() const {
  std::vector<Profile> profiles;
  if (!query_.window) {
    for (const std::string& path : query_.paths) {
      PROFRT_ASSIGN_OR_RETURN(profile, ReadProfile(path));
      profiles.push_back(std::move(profile));
    }
    return profiles;
  }
  std::vector<WindowReader> readers;
  for (const std::string& path : query_.paths) {
    PROFRT_ASSIGN_OR_RETURN(reader, WindowReader::Open(path));
    readers.push_back(std::move(reader));
  }
  PROFRT_RETURN_IF_ERROR(PollFor(*query_.window, readers));
  for (WindowReader& reader : readers) {
    PROFRT_ASSIGN_OR_RETURN(profile, reader.Take());
    profiles.push_back(std::move(profile));
  }
  return profiles;
}

void Pipeline::TellNews(const std::vector<std::string>& notices, const std::string& path) {
  // A build's profile may have hundreds of programs that are gone.
  constexpr size_t kMaxLines = 8;
  // A collector may see a new build every minute, for years.
  constexpr size_t kMaxRemembered = 10'000;
  if (told_.size() > kMaxRemembered + notices.size()) told_.clear();
  const std::string prefix = query_.paths.size() > 1 ? path + ": " : "";
  size_t news = 0;
  for (const std::string& notice : notices) {
    const std::string line = prefix + notice;
    if (told_.insert(line).second && ++news <= kMaxLines) tell_(line);
  }
  if (news > kMaxLines)
    tell_(absl::StrCat(prefix, "and ", news - kMaxLines, " more notices like these"));
}

absl::StatusOr<View> Pipeline::Refine(Profile profile, size_t path_index) {
  const std::string& path = query_.paths[path_index];
  if (!query_.sample_type.empty()) {
    PROFRT_RETURN_IF_ERROR(SelectSampleType(query_.sample_type, profile));
  }
  const Coverage coverage = MeasureCoverage(profile);
  SelectByLabels(query_.selectors, profile);
  TellNews(symbolizer_.Symbolize(profile, path), path);
  SelectByFunctions(query_.selectors, profile);
  // The header describes the whole tree, so an export of a part must not carry it.
  if (!query_.selectors.empty()) profile.header.reset();
  return View{std::move(profile), coverage};
}

absl::StatusOr<std::vector<View>> Pipeline::Load() {
  PROFRT_ASSIGN_OR_RETURN(profiles, ReadAll());
  std::vector<View> views;
  bool had_samples = false;
  bool has_samples = false;
  for (size_t i = 0; i < profiles.size(); ++i) {
    had_samples |= !profiles[i].samples.empty();
    absl::StatusOr<View> view = Refine(std::move(profiles[i]), i);
    if (!view.ok()) return About(query_.paths[i], view.status());
    has_samples |= !view->profile.samples.empty();
    views.push_back(*std::move(view));
  }
  // In a window it may just have been idle; over a whole run it is most likely a typing error.
  if (had_samples && !has_samples && !query_.window) {
    return About(query_.paths.front(), NothingSelected(views.front().profile, query_.selectors));
  }
  return views;
}

}  // namespace profrt::tools
