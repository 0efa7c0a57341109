#include "runtime/store/record_table.h"

#include <bit>
#include <cstring>

#include "runtime/format/thresholds.h"

namespace profrt {
namespace {

using format::FieldWord;
using format::kWordSize;
namespace field = format::field;

constexpr uint32_t kRecordOverhead = kWordSize + format::kNodeSize;
constexpr uint32_t kMinRecordSize = kWordSize + sizeof(format::Node);

void Swap(std::atomic_ref<uint64_t> word, uint64_t from, uint64_t to) {
  word.compare_exchange_strong(from, to);
}

}  // namespace

[[gnu::hot]] RecordTable::Descent RecordTable::Descend(uint64_t hash) const {
  const format::Extent roots = bank_.roots[region_];
  const uint32_t root_count = roots.size() / sizeof(uint32_t);
  uint32_t* link = reinterpret_cast<uint32_t*>(file_ + roots.begin) + (hash & (root_count - 1));
  for (int shift = 62; shift >= 0; shift -= 2) {
    const uint32_t record = Shared(*link).load(std::memory_order_acquire);
    if (record == 0) return {nullptr, link};
    if (record % kWordSize != 0 || record - extent().begin > extent().size() - kMinRecordSize)
      break;
    format::Node* const node = NodeOf(record);
    // A sample's counters are at its end.
    if (region_ == format::kSamples) {
      for (const uint32_t line : {64, 128}) __builtin_prefetch(file_ + record + line);
    }
    if (Shared(node->hash).load(std::memory_order_relaxed) == hash) return {node, nullptr};
    link = &node->children[hash >> shift & 3];
  }
  return {nullptr, nullptr};
}

[[gnu::hot]] std::optional<uint32_t> RecordTable::Find(uint64_t hash) const {
  format::Node* const node = Descend(hash).found;
  if (node == nullptr) return std::nullopt;
  return Shared(node->value).load(std::memory_order_relaxed);
}

uint64_t RecordTable::Limit(uint32_t percent) const {
  return extent().begin +
         uint64_t{extent().size()} * format::room_for::InGeneration(generation_, percent) / 100;
}

bool RecordTable::IsFullerThan(uint32_t percent) const {
  return static_cast<uint32_t>(Shared(header().cursors[region_]).load()) > Limit(percent);
}

// Anyone may do this, so a claimant that dies holds nobody up.
void RecordTable::CompleteClaim(uint64_t cursor, FieldWord claim) const {
  const auto offset = static_cast<uint32_t>(cursor);
  const uint32_t size = (claim.number - field::kClaim) * kWordSize;
  const uint32_t rest = extent().end - offset - size;
  Swap(WordAt(offset + size), 0, FieldWord{field::kFree, rest - uint32_t{kWordSize}}.Encode());
  const FieldWord pending = {field::kPending, size - uint32_t{kWordSize},
                             region_ == format::kStrings};
  Swap(WordAt(offset), claim.Encode(), pending.Encode());
  Swap(Shared(header().cursors[region_]), cursor, cursor + size + (uint64_t{1} << 32));
}

std::optional<RecordTable::Claim> RecordTable::Allocate(uint32_t field_size,
                                                        uint32_t percent) const {
  const uint32_t size = (kRecordOverhead + field_size + kWordSize - 1) & -kWordSize;
  const std::atomic_ref<uint64_t> shared_cursor = Shared(header().cursors[region_]);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const uint64_t cursor = shared_cursor.load();
    const auto offset = static_cast<uint32_t>(cursor);
    // A word must remain, to say how much is free.
    const uint64_t end = uint64_t{offset} + size + kWordSize;
    if (offset % kWordSize != 0 || offset < extent().begin || end > Limit(percent)) break;
    uint64_t word = WordAt(offset).load();
    const FieldWord seen = FieldWord::Decode(word);
    if (seen.number == field::kFree) {
      if (Shared(header().generation) != generation_ ||
          !ReservePages(file_, extent(), header().reserved[region_], static_cast<uint32_t>(end))) {
        break;
      }
      const FieldWord claim = {field::kClaim + size / uint32_t{kWordSize}, seen.length};
      if (!WordAt(offset).compare_exchange_strong(word, claim.Encode())) continue;
      CompleteClaim(cursor, claim);
      return Claim{offset, size, static_cast<uint32_t>(cursor >> 32)};
    }
    // Someone else's record, from whose size the cursor follows.
    const bool is_claim = seen.number > field::kClaim;
    const uint64_t taken =
        is_claim ? uint64_t{seen.number - field::kClaim} * kWordSize : seen.length + kWordSize;
    if (offset + taken + kWordSize > extent().end) break;
    if (is_claim) {
      CompleteClaim(cursor, seen);
    } else if (seen.number == field::kPending) {
      Swap(shared_cursor, cursor, cursor + taken + (uint64_t{1} << 32));
    }
  }
  return std::nullopt;
}

uint32_t RecordTable::Publish(const Claim& claim, uint64_t hash, uint32_t value,
                              std::span<const uint8_t> field) const {
  format::Node* const node = NodeOf(claim.offset);
  node->hash = hash;
  node->value = value;
  const auto hidden = static_cast<uint32_t>(claim.size - field.size());
  std::memcpy(file_ + claim.offset + hidden, field.data(), field.size());
  WordAt(claim.offset)
      .store(FieldWord{field::kSkip, hidden - uint32_t{kWordSize}}.Encode(),
             std::memory_order_release);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const Descent descent = Descend(hash);
    if (descent.found != nullptr) return Shared(descent.found->value);
    uint32_t vacant = 0;
    if (descent.vacancy == nullptr ||
        Shared(*descent.vacancy).compare_exchange_strong(vacant, claim.offset)) {
      break;
    }
  }
  return value;
}

}  // namespace profrt
