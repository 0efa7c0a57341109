#include "tools/profile/bookmark.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <utility>
#include <vector>

#include "tools/profile/facts.h"

namespace profrt::tools {
namespace {

enum Field : uint32_t { kRunToken = 1, kTime, kTotalCount, kTotalAmount, kFacts, kSamples };

// Offsets are given as differences, so that most of the numbers are small.
std::vector<uint64_t> PackSeenSamples(const Seen& seen) {
  std::vector<uint64_t> numbers;
  for (const auto& [generation, by_offset] : seen.samples) {
    std::vector<std::pair<uint32_t, Seen::Counts>> samples(by_offset.begin(), by_offset.end());
    std::sort(samples.begin(), samples.end());
    numbers.insert(numbers.end(), {generation, samples.size()});
    uint32_t last = 0;
    for (const auto& [offset, counts] : samples) {
      numbers.push_back(offset - std::exchange(last, offset));
      numbers.insert(numbers.end(), counts.begin(), counts.end());
    }
  }
  return numbers;
}

}  // namespace

bool UnpackSeenSamples(std::span<const uint64_t> numbers, Seen& seen) {
  size_t used = 0;
  const auto next = [&] { return used++ < numbers.size() ? numbers[used - 1] : 0; };
  while (used < numbers.size()) {
    absl::flat_hash_map<uint32_t, Seen::Counts>& by_offset = seen.samples[next()];
    uint32_t offset = 0;
    for (uint64_t left = next(); left > 0 && used <= numbers.size(); --left) {
      offset += next();
      for (int64_t& count : by_offset[offset]) count = static_cast<int64_t>(next());
    }
  }
  return used == numbers.size();
}

std::string EncodeBookmark(const Bookmark& bookmark) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  out.add_uint64(kRunToken, bookmark.run_token);
  out.add_int64(kTime, bookmark.time_ns);
  out.add_int64(kTotalCount, bookmark.seen.total[0]);
  out.add_int64(kTotalAmount, bookmark.seen.total[1]);
  out.add_bytes(kFacts, EncodeFacts(bookmark.seen.facts));
  const std::vector<uint64_t> numbers = PackSeenSamples(bookmark.seen);
  out.add_packed_uint64(kSamples, numbers.begin(), numbers.end());
  return bytes;
}

absl::StatusOr<Bookmark> DecodeBookmark(std::string_view bytes) try {
  using protozero::tag_and_type;
  using enum protozero::pbf_wire_type;
  Bookmark bookmark;
  for (protozero::pbf_reader in(bytes.data(), bytes.size()); in.next();) {
    switch (in.tag_and_type()) {
      case tag_and_type(kRunToken, varint):
        bookmark.run_token = in.get_uint64();
        break;
      case tag_and_type(kTime, varint):
        bookmark.time_ns = in.get_int64();
        break;
      case tag_and_type(kTotalCount, varint):
        bookmark.seen.total[0] = in.get_int64();
        break;
      case tag_and_type(kTotalAmount, varint):
        bookmark.seen.total[1] = in.get_int64();
        break;
      case tag_and_type(kFacts, length_delimited):
        bookmark.seen.facts = DecodeFacts(in.get_bytes());
        break;
      case tag_and_type(kSamples, length_delimited): {
        const auto packed = in.get_packed_uint64();
        const std::vector<uint64_t> numbers(packed.begin(), packed.end());
        if (!UnpackSeenSamples(numbers, bookmark.seen)) throw protozero::exception();
        break;
      }
      default:
        in.skip();
    }
  }
  return bookmark;
} catch (const protozero::exception&) {
  return absl::DataLossError("its bookmark is damaged");
}

}  // namespace profrt::tools
