// When a profile's samples were taken. Times are nanoseconds by CLOCK_REALTIME.
#ifndef PROFRT_TOOLS_PROFILE_TIMELINE_H_
#define PROFRT_TOOLS_PROFILE_TIMELINE_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace profrt::tools {

// In the year 2116. Times that a file gives are held below it, so that sums of two cannot overflow.
inline constexpr int64_t kMaxTime = (int64_t{1} << 62) - 2;
inline int64_t ClampTime(uint64_t time_ns) { return std::min<uint64_t>(time_ns, kMaxTime); }

// From `begin_ns` up to, and without, `end_ns`.
struct Span {
  int64_t length_ns() const { return std::max<int64_t>(end_ns - begin_ns, 0); }
  bool empty() const { return end_ns <= begin_ns; }
  Span Within(Span other) const {
    return {std::max(begin_ns, other.begin_ns), std::min(end_ns, other.end_ns)};
  }
  bool operator==(const Span&) const = default;

  int64_t begin_ns = 0;
  int64_t end_ns = 0;
};

// One occasion on which a Sample was taken. Profile::ForEachTimed() gives a sample's.
struct TimedSample {
  // What it stands for, with those that thinning left out.
  int64_t estimate() const { return amount * thinning; }
  // The share of it that lies in `other`, from 0 to 1.
  double ShareIn(Span other) const;

  // Mostly an instant, one nanosecond long. A sample that stands for many periods, such as a long
  // wait, covers them all.
  Span when;
  int64_t amount = 0;  // Of the profile's last sample type: nanoseconds, or bytes.
  // These are known even where the sample has lost its labels `pid` and `tid`. 0 if it is of no one
  // thread, or the run did not want ids.
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t thinning = 1;           // It was kept as one in this many.
  uint32_t previous = UINT32_MAX;  // The same sample's, in Timeline::samples.
};

// A part of the run of which the timeline does not hold every sample.
struct Gap {
  enum class Kind : uint32_t {
    kThinned,
    kUntimed,  // Its samples are in the profile, but when they were taken is no longer known.
    kPaused,
    kLeftOut,        // By SelectRest().
    kPausesGuessed,  // The times of the kPaused gaps in it are guesses.
  };
  bool operator==(const Gap&) const = default;

  Span span;
  Kind kind = Kind::kThinned;
  uint32_t thinning = 1;
};

// What a user must be told of a span that was selected.
struct Note {
  enum class Kind : uint32_t { kRemark, kEstimate, kOutOfReach };
  bool operator==(const Note&) const = default;

  std::string text;
  Kind kind = Kind::kRemark;
};

struct Timeline {
  // Unless it is there already.
  void AddNote(Note note);
  std::vector<std::string> NoteTexts() const;

  // Of `extent`, how long samples were being taken. A rate is per this much.
  int64_t SampledNs() const;

  // False for a version 1 file, or another program's. Only `notes` may be set then.
  bool has_times = false;
  bool is_live = false;  // The run went on when it was read.
  int64_t run_start_ns = 0;
  // What the profile shows: the run so far, a window, or a span that was selected.
  Span extent;
  std::vector<Gap> gaps;
  std::vector<Note> notes;
  std::vector<TimedSample> samples;
};

// The part of the extent that comes after all that is out of reach.
inline Span TimedExtent(const Timeline& timeline) {
  Span known = timeline.extent;
  for (const Gap& gap : timeline.gaps) {
    if (gap.kind == Gap::Kind::kUntimed) known.begin_ns = std::max(known.begin_ns, gap.span.end_ns);
  }
  return known;
}

// For a chart: adds the estimate of `timed` to `buckets`, which divide `axis` evenly.
void AddToBuckets(const TimedSample& timed, Span axis, std::span<double> buckets);

// Makes `sum` cover `more`, which has times, too. Samples are the caller's business.
void AddExtent(Timeline& sum, const Timeline& more);

// Moves all its times.
void Shift(Timeline& timeline, int64_t by_ns);

// Cuts the extent and the gaps down to `span`.
void Narrow(Timeline& timeline, Span span);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_TIMELINE_H_
