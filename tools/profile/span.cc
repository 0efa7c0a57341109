#include "tools/profile/span.h"

#include <cmath>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/base/status.h"
#include "tools/profile/caveats.h"
#include "tools/profile/facts.h"
#include "tools/profile/time_text.h"

namespace profrt::tools {
namespace {

constexpr int64_t kHalfADayNs = int64_t{12} * 3600 * 1'000'000'000;

// Reads the times of a query, against one profile.
class Resolver {
 public:
  explicit Resolver(const Profile& profile)
      : has_times_(profile.timeline.has_times),
        start_ns_(profile.RunStartNs()),
        extent_(has_times_ ? profile.timeline.extent
                           : Span{profile.time_ns, profile.time_ns + profile.duration_ns}),
        caveat_on_end_(CaveatOnEnd(profile)) {}

  absl::StatusOr<Span> Resolve(const SpanQuery& query) const {
    if (!query.last.empty() && !query.from.empty()) {
      return Refuse("--last and --from both say where the span begins");
    }
    Span span = extent_;
    if (!query.from.empty()) {
      PROFRT_ASSIGN_OR_RETURN(from, Time("--from", query.from, std::nullopt));
      span.begin_ns = from;
    }
    if (!query.to.empty()) {
      const std::optional from = query.from.empty() ? std::nullopt : std::optional(span.begin_ns);
      PROFRT_ASSIGN_OR_RETURN(to, Time("--to", query.to, from));
      if (from && to <= *from) {
        return Refuse(absl::StrCat("the span ends before it begins: --to ", query.to,
                                   " is not after --from ", query.from));
      }
      span.end_ns = to;
    }
    if (!query.last.empty()) {
      const std::optional<int64_t> length_ns = ParseDurationNs(query.last);
      if (length_ns.value_or(0) == 0) {
        return Refuse(
            absl::StrCat("--last: '", query.last, "' is not a duration, such as 10s or 5m"));
      }
      span.begin_ns = span.end_ns - *length_ns;
    }
    // When such a run ended is not known.
    if (!has_times_ && extent_.empty()) return span;
    if (span.Within(extent_).empty()) {
      if (span.begin_ns < extent_.end_ns) return Refuse("the span ends before the profile begins");
      return Refuse("the span begins after the profile ends" +
                    (caveat_on_end_ ? " (" + *caveat_on_end_ + ")" : ""));
    }
    return span.Within(extent_);
  }

 private:
  absl::Status Refuse(const std::string& cause) const {
    if (extent_.begin_ns == 0) return absl::InvalidArgumentError(cause);
    return absl::InvalidArgumentError(
        extent_.empty()
            ? absl::StrCat(cause, "; the run began at ", FormatLocalTime(start_ns_))
            : absl::StrCat(cause, "; the profile covers ", FormatSpan(extent_, start_ns_)));
  }

  absl::StatusOr<int64_t> Time(const char* option, const std::string& text,
                               std::optional<int64_t> from_ns) const {
    if (const std::optional<int64_t> offset_ns = ParseDurationNs(text))
      return start_ns_ + *offset_ns;
    if (const std::optional<int64_t> time_ns = ParseDateTime(text)) return *time_ns;
    const auto on_day = [&](int days) {
      return ParseTimeOfDay(text, from_ns.value_or(extent_.end_ns), days).value_or(0);
    };
    if (!ParseTimeOfDay(text, extent_.end_ns)) {
      return Refuse(absl::StrCat(
          option, ": '", text, "' is not a time, such as 1m30s, 09:35:17 or 2026-05-31T09:35:17"));
    }
    if (from_ns) {
      // As in --from 23:55 --to 00:05.
      const bool is_next_day =
          on_day(0) <= *from_ns && on_day(1) <= std::max(*from_ns + kHalfADayNs, extent_.end_ns);
      return on_day(is_next_day ? 1 : 0);
    }
    const int latest = on_day(0) < extent_.end_ns ? 0 : -1;
    // If the run has no such time, the nearer one is meant.
    const bool is_later = extent_.begin_ns - on_day(latest) > on_day(latest + 1) - extent_.end_ns;
    return on_day(is_later ? latest + 1 : latest);
  }

  bool has_times_;
  int64_t start_ns_;
  Span extent_;
  std::optional<std::string> caveat_on_end_;
};

// One or two spans that do not overlap.
using Parts = std::vector<Span>;

Parts Outside(Span span, Span extent) {
  return {Span{extent.begin_ns, span.begin_ns}.Within(extent),
          Span{span.end_ns, extent.end_ns}.Within(extent)};
}

// The parts of the gaps that lie in `parts` and make a sum of timed samples inexact.
std::vector<Gap> DoubtsIn(const Parts& parts, const Timeline& timeline) {
  std::vector<Gap> doubts;
  for (const Gap& gap : timeline.gaps) {
    if (gap.kind != Gap::Kind::kThinned && gap.kind != Gap::Kind::kUntimed) continue;
    for (const Span part : parts) {
      if (!gap.span.Within(part).empty())
        doubts.push_back({gap.span.Within(part), gap.kind, gap.thinning});
    }
  }
  return doubts;
}

// Replaces a profile's samples with their parts in some spans.
class Cutter {
 public:
  Cutter(Profile& profile, Parts kept)
      : profile_(profile),
        kept_(std::move(kept)),
        samples_(std::exchange(profile.samples, {})),
        timed_(std::exchange(profile.timeline.samples, {})),
        pid_(profile.strings.Intern("pid")),
        tid_(profile.strings.Intern("tid")) {}

  // Each value is the sum of the timed samples that are kept.
  void AddUp() {
    std::map<std::pair<uint32_t, uint32_t>, std::vector<TimedSample>> by_ids;
    for (const Sample& sample : samples_) {
      by_ids.clear();
      ForEachKept(sample, [&](const TimedSample& part) {
        by_ids[{part.pid, part.tid}].push_back(part);
      });
      for (const auto& [ids, parts] : by_ids) {
        int64_t amount = 0;
        for (const TimedSample& part : parts) amount += part.estimate();
        if (!Add(sample, amount, WithIds(sample.label_set, ids.first, ids.second))) continue;
        for (const TimedSample& part : parts) profile_.AddTimed(profile_.samples.back(), part);
      }
    }
  }

  // Each value is the whole, less the timed samples in `others`. That is exact if those are.
  void Subtract(const Parts& others) {
    for (const Sample& sample : samples_) {
      double taken = 0;
      for (uint32_t i = sample.last_timed; i != kNone; i = timed_[i].previous) {
        for (const Span other : others) {
          taken += static_cast<double>(timed_[i].estimate()) * timed_[i].ShareIn(other);
        }
      }
      const int64_t amount = profile_.Values(sample).back() - std::llround(taken);
      // Any less may be left by the rounding of timed amounts.
      if (static_cast<double>(amount) <= taken / 256 || !Add(sample, amount, sample.label_set))
        continue;
      ForEachKept(sample, [&](const TimedSample& part) {
        profile_.AddTimed(profile_.samples.back(), part);
      });
    }
  }

  // Each sample that lacks ids gives up the part that unthinned timed samples know them of.
  void SplitByIds() {
    std::map<std::pair<uint32_t, uint32_t>, std::vector<TimedSample>> by_ids;
    for (const Sample& sample : samples_) {
      by_ids.clear();
      const bool lacks_ids = profile_.FindLabel(sample.label_set, "pid") == nullptr;
      for (uint32_t i = sample.last_timed; i != kNone; i = timed_[i].previous) {
        const TimedSample& timed = timed_[i];
        const bool is_known = lacks_ids && timed.thinning == 1 && timed.pid != 0;
        by_ids[is_known ? std::pair(timed.pid, timed.tid) : std::pair(0U, 0U)].push_back(timed);
      }
      std::vector<TimedSample> others = std::move(by_ids[{0, 0}]);
      by_ids.erase({0, 0});
      // What is left stays in the sample's own values.
      for (const auto& [ids, parts] : by_ids) {
        int64_t amount = 0;
        for (const TimedSample& part : parts) amount += part.amount;
        // Rounding may have made the parts a little more, or less, than the whole.
        const int64_t left = profile_.Values(sample).back();
        if (left - amount < amount / 256) amount = left;
        if (!Add(sample, amount, WithIds(sample.label_set, ids.first, ids.second))) continue;
        for (size_t type = 0; type < profile_.sample_types.size(); ++type) {
          profile_.values[sample.first_value + type] -=
              profile_.Values(profile_.samples.back())[type];
        }
        for (const TimedSample& part : parts) profile_.AddTimed(profile_.samples.back(), part);
      }
      if (!by_ids.empty() && profile_.Values(sample).back() == 0) continue;
      profile_.samples.push_back(sample);
      profile_.samples.back().last_timed = kNone;
      for (const TimedSample& timed : others) profile_.AddTimed(profile_.samples.back(), timed);
    }
  }

 private:
  template <typename Visit>
  void ForEachKept(const Sample& sample, const Visit& visit) const {
    for (uint32_t i = sample.last_timed; i != kNone; i = timed_[i].previous) {
      for (const Span span : kept_) {
        TimedSample part = timed_[i];
        part.when = part.when.Within(span);
        if (part.when.empty()) continue;
        part.amount = std::llround(static_cast<double>(part.amount) * timed_[i].ShareIn(span));
        visit(part);
      }
    }
  }

  // Adds a sample like `whole` with all its values in proportion to `amount`, unless that is none.
  bool Add(const Sample& whole, int64_t amount, uint32_t label_set) {
    const int64_t whole_amount = profile_.Values(whole).back();
    if (amount <= 0 || whole_amount <= 0) return false;
    Sample& part = profile_.samples.emplace_back(whole);
    part.first_value = profile_.values.size();
    part.label_set = label_set;
    part.last_timed = kNone;
    for (size_t type = 0; type < profile_.sample_types.size(); ++type) {
      // No value of a profile that the runtime wrote is above its amount.
      const __int128 value = std::clamp<int64_t>(profile_.Values(whole)[type], 0, whole_amount);
      profile_.values.push_back(
          static_cast<int64_t>((value * amount + whole_amount / 2) / whole_amount));
    }
    return true;
  }

  uint32_t WithIds(uint32_t label_set, uint32_t pid, uint32_t tid) {
    if (pid == 0 || profile_.FindLabel(label_set, "pid") != nullptr) return label_set;
    const auto [entry, is_new] =
        with_ids_.try_emplace({label_set, pid, tid}, profile_.label_sets.size());
    if (is_new) {
      LabelSet labels = profile_.label_sets[label_set];
      labels.insert(labels.end(), {{pid_, 0, pid}, {tid_, 0, tid}});
      profile_.label_sets.push_back(std::move(labels));
    }
    return entry->second;
  }

  Profile& profile_;
  Parts kept_;
  std::vector<Sample> samples_;
  std::vector<TimedSample> timed_;
  StringId pid_;
  StringId tid_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> with_ids_;
};

std::string Offsets(Span span, const Timeline& timeline) {
  return absl::StrCat(FormatOffset(span.begin_ns - timeline.run_start_ns), " to ",
                      FormatOffset(span.end_ns - timeline.run_start_ns));
}

// Says what is wrong with a sum of timed samples, and leaves out of the rates what it cannot hold.
void NoteDoubts(const std::vector<Gap>& doubts, Timeline& timeline) {
  for (const Gap& gap : doubts) {
    const std::string part = Offsets(gap.span, timeline);
    if (gap.kind == Gap::Kind::kThinned) {
      timeline.AddNote({absl::StrCat(part, " is thinned to 1 sample in ", gap.thinning,
                                     ", so its figures are estimates"),
                        Note::Kind::kEstimate});
    } else {
      timeline.AddNote({absl::StrCat(part,
                                     " is out of reach, and left out: the file no longer has its "
                                     "times (raise PROFRT_SIZE)"),
                        Note::Kind::kOutOfReach});
      timeline.gaps.push_back({gap.span, Gap::Kind::kLeftOut});
    }
  }
}

void NoteIfAny(const std::optional<std::string>& caveat, Timeline& timeline) {
  if (caveat) timeline.AddNote({*caveat});
}

void NotePauses(const Parts& parts, Timeline& timeline) {
  int64_t paused_ns = 0;
  for (const Gap& gap : timeline.gaps) {
    for (const Span part : parts) {
      if (gap.kind == Gap::Kind::kPaused) paused_ns += gap.span.Within(part).length_ns();
    }
  }
  if (paused_ns == 0) return;
  timeline.AddNote({absl::StrCat("sampling was paused for ", FormatOffset(paused_ns), " of it")});
}

void NoteCollected(Profile& profile) {
  Span collected = {INT64_MAX, 0};
  for (const Sample& sample : profile.samples) {
    if (sample.depth != 1 ||
        profile.FunctionNames(sample) != std::vector<std::string>{"[collected]"})
      continue;
    profile.ForEachTimed(sample, [&](const TimedSample& timed) {
      collected = {std::min(collected.begin_ns, timed.when.begin_ns),
                   std::max(collected.end_ns, timed.when.end_ns)};
    });
  }
  if (collected.empty()) return;
  profile.timeline.AddNote(
      {absl::StrCat("the stacks of ", Offsets(collected, profile.timeline),
                    " are out of reach: a collector has taken them, and left only how much ran"),
       Note::Kind::kOutOfReach});
}

void Keep(const Parts& kept, const Parts& others, Profile& profile) {
  Timeline& timeline = profile.timeline;
  const std::vector<Gap> doubts = DoubtsIn(kept, timeline);
  // The whole may itself be an estimate, as in the export of a span.
  const bool can_subtract = timeline.notes.empty() && DoubtsIn(others, timeline).empty();
  timeline.notes.clear();
  if (!doubts.empty() && can_subtract) {
    Cutter(profile, kept).Subtract(others);
  } else {
    Cutter(profile, kept).AddUp();
    NoteDoubts(doubts, timeline);
  }
  NotePauses(kept, timeline);
  NoteIfAny(CaveatOnPauses(kept, timeline), timeline);
  NoteCollected(profile);
  if (profile.header) profile.header = SettingsOf(*profile.header);
}

// Returns false, and says why, if the profile has to stay whole.
bool CheckReach(Span span, Profile& profile) {
  if (IsInReach(span, profile)) return true;
  Timeline& timeline = profile.timeline;
  std::string cause = "it does not say when its samples were taken";
  if (timeline.has_times) {
    const auto untimed = std::ranges::find(timeline.gaps, Gap::Kind::kUntimed, &Gap::kind);
    cause = absl::StrCat("it no longer has the times of ", Offsets(untimed->span, timeline),
                         " (raise PROFRT_SIZE)");
  } else if (profile.header && profile.header->version == 1) {
    cause = "it has format version 1, which has no time axis";
  }
  timeline.AddNote({"the span is out of reach, so this is the whole profile: " + cause,
                    Note::Kind::kOutOfReach});
  return false;
}

}  // namespace

absl::StatusOr<Span> ResolveSpan(const SpanQuery& query, const Profile& profile) {
  return Resolver(profile).Resolve(query);
}

void RestoreIds(Profile& profile) {
  if (profile.timeline.has_times) Cutter(profile, {}).SplitByIds();
}

bool IsInReach(Span span, const Profile& profile) {
  return profile.timeline.has_times &&
         std::ranges::none_of(profile.timeline.gaps, [&](const Gap& gap) {
           return gap.kind == Gap::Kind::kUntimed && span.Within(gap.span) == span;
         });
}

void SelectSpan(Span span, Profile& profile) {
  if (!CheckReach(span, profile)) return;
  const Span extent = profile.timeline.extent;
  span = span.Within(extent);
  // First, as it is read from the header's figures.
  const std::optional<std::string> caveat_on_end = CaveatOnEnd(profile);
  if (span == extent) {
    NoteIfAny(CaveatOnPauses({&span, 1}, profile.timeline), profile.timeline);
  } else {
    Keep({span}, Outside(span, extent), profile);
    Narrow(profile.timeline, span);
    profile.time_ns = span.begin_ns;
    profile.duration_ns = span.length_ns();
  }
  if (span.end_ns == extent.end_ns) NoteIfAny(caveat_on_end, profile.timeline);
}

void SelectRest(Span span, Profile& profile) {
  if (!CheckReach(span, profile)) return;
  const Span extent = profile.timeline.extent;
  Keep(Outside(span, extent), {span}, profile);
  profile.timeline.gaps.push_back({span, Gap::Kind::kLeftOut});
  profile.duration_ns = extent.length_ns() - span.Within(extent).length_ns();
}

}  // namespace profrt::tools
