#include "tools/profile/timeline_codec.h"

#include <algorithm>
#include <array>
#include <protozero/buffer_string.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "tools/base/text.h"
#include "tools/profile/decode.h"

namespace profrt::tools {
namespace {

enum Field : uint32_t { kIsLive = 1, kRunStart, kBegin, kEnd, kGaps, kNote, kNoteKind };

// A timed sample is these numbers, each as its difference from the one before, which is mostly 0.
using Numbers = std::array<uint64_t, 6>;

Numbers NumbersOf(const TimedSample& timed) {
  return {static_cast<uint64_t>(timed.when.end_ns),
          static_cast<uint64_t>(timed.when.length_ns()),
          static_cast<uint64_t>(timed.amount),
          timed.pid,
          timed.tid,
          timed.thinning};
}

Numbers NumbersBeforeTheFirst(const Profile& profile) {
  return {static_cast<uint64_t>(profile.timeline.extent.begin_ns),
          1,
          static_cast<uint64_t>(profile.period),
          0,
          0,
          1};
}

void DecodeGaps(protozero::pbf_reader& in, std::vector<Gap>& gaps) {
  constexpr size_t kMaxGaps = 4096;
  const auto packed = in.get_packed_uint64();
  const std::vector<uint64_t> numbers(packed.begin(), packed.end());
  for (size_t i = 0; i + 4 <= numbers.size() && gaps.size() < kMaxGaps; i += 4) {
    gaps.push_back({{ClampTime(numbers[i]), ClampTime(numbers[i + 1])},
                    static_cast<Gap::Kind>(numbers[i + 2]),
                    static_cast<uint32_t>(numbers[i + 3])});
  }
}

// The first release with a timeline wrote no kinds, and had these words in its notes.
Note NoteWithNoKind(const std::string& text) {
  if (text.find(" is thinned ") != std::string::npos) return {text, Note::Kind::kEstimate};
  if (text.find(" out of reach") != std::string::npos) return {text, Note::Kind::kOutOfReach};
  return {text};
}

}  // namespace

std::string EncodeTimeline(const Timeline& timeline) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  out.add_bool(kIsLive, timeline.is_live);
  out.add_int64(kRunStart, timeline.run_start_ns);
  out.add_int64(kBegin, timeline.extent.begin_ns);
  out.add_int64(kEnd, timeline.extent.end_ns);
  std::vector<int64_t> gaps;
  for (const Gap& gap : timeline.gaps) {
    gaps.insert(gaps.end(),
                {gap.span.begin_ns, gap.span.end_ns, static_cast<int64_t>(gap.kind), gap.thinning});
  }
  out.add_packed_int64(kGaps, gaps.begin(), gaps.end());
  for (const Note& note : timeline.notes) {
    out.add_string(kNote, note.text);
    out.add_uint32(kNoteKind, static_cast<uint32_t>(note.kind));
  }
  return bytes;
}

Timeline DecodeTimeline(std::string_view bytes) {
  using protozero::tag_and_type;
  using enum protozero::pbf_wire_type;
  constexpr size_t kMaxNotes = 64;
  Timeline timeline;
  timeline.has_times = true;
  for (protozero::pbf_reader in(bytes.data(), bytes.size()); in.next();) {
    switch (in.tag_and_type()) {
      case tag_and_type(kIsLive, varint):
        timeline.is_live = in.get_uint64() != 0;
        break;
      case tag_and_type(kRunStart, varint):
        timeline.run_start_ns = ClampTime(in.get_uint64());
        break;
      case tag_and_type(kBegin, varint):
        timeline.extent.begin_ns = ClampTime(in.get_uint64());
        break;
      case tag_and_type(kEnd, varint):
        timeline.extent.end_ns = ClampTime(in.get_uint64());
        break;
      case tag_and_type(kGaps, length_delimited):
        DecodeGaps(in, timeline.gaps);
        break;
      case tag_and_type(kNote, length_delimited):
        if (timeline.notes.size() == kMaxNotes) throw protozero::exception();
        timeline.notes.push_back(NoteWithNoKind(Printable(in.get_string())));
        break;
      case tag_and_type(kNoteKind, varint):
        if (timeline.notes.empty()) throw protozero::exception();
        timeline.notes.back().kind = static_cast<Note::Kind>(in.get_uint32());
        break;
      default:
        in.skip();
    }
  }
  return timeline;
}

std::string EncodeTimedSamples(const Profile& profile, const Sample& sample) {
  std::vector<Numbers> all;
  profile.ForEachTimed(sample, [&](const TimedSample& timed) { all.push_back(NumbersOf(timed)); });
  std::ranges::sort(all);
  std::string bytes;
  Numbers before = NumbersBeforeTheFirst(profile);
  for (const Numbers& numbers : all) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      const auto difference = static_cast<int64_t>(numbers[i] - before[i]);
      protozero::add_varint_to_buffer(&bytes, protozero::encode_zigzag64(difference));
    }
    before = numbers;
  }
  return bytes;
}

void DecodeTimedSamples(std::string_view bytes, Profile& profile, Sample& sample,
                        int64_t& magnitude) {
  Numbers numbers = NumbersBeforeTheFirst(profile);
  const char* const end = bytes.data() + bytes.size();
  for (const char* next = bytes.data(); next != end;) {
    for (uint64_t& number : numbers) {
      number += protozero::decode_zigzag64(protozero::decode_varint(&next, end));
    }
    const auto [end_ns, length_ns, amount, pid, tid, thinning] = numbers;
    if (end_ns > kMaxTime + 1 || length_ns == 0 || length_ns > end_ns || thinning == 0 ||
        thinning > UINT32_MAX || amount > (kMaxTotal - magnitude) / thinning ||
        profile.timeline.samples.size() == kMaxRecords) {
      throw protozero::exception();
    }
    const TimedSample timed = {
        {static_cast<int64_t>(end_ns - length_ns), static_cast<int64_t>(end_ns)},
        static_cast<int64_t>(amount),
        static_cast<uint32_t>(pid),
        static_cast<uint32_t>(tid),
        static_cast<uint32_t>(thinning)};
    magnitude += timed.estimate();
    profile.AddTimed(sample, timed);
  }
}

}  // namespace profrt::tools
