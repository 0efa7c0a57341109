// One region of the shared file: records that any process appends and finds by hash, with no lock.
// docs/format.md gives the protocol. Whatever the file holds, every access stays inside the region
// and every loop ends.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_STORE_RECORD_TABLE_H_
#define PROFRT_RUNTIME_STORE_RECORD_TABLE_H_

#include <atomic>
#include <cstdint>
#include <optional>

#include "runtime/format/layout.h"
#include "runtime/store/shared_file.h"

namespace profrt {

class RecordTable {
 public:
  // Room for a record, owned by the caller.
  struct Claim {
    uint32_t offset;
    uint32_t size;
    uint32_t ordinal;  // How many records precede it.
  };

  RecordTable(uint8_t* file, const format::BankLayout& bank, format::Region region,
              uint64_t generation)
      : file_(file), bank_(bank), region_(region), generation_(generation) {}

  // The value of the record with this hash.
  std::optional<uint32_t> Find(uint64_t hash) const;

  // Room for a field of at most `field_size` bytes, unless that would fill more than `percent` of
  // the region, or the bank has moved on to another generation.
  std::optional<Claim> Allocate(uint32_t field_size, uint32_t percent) const;

  // Starts fetching the memory that the next record will take, if it has `size` bytes.
  void PrefetchRoom(uint32_t size) const {
    const auto offset =
        static_cast<uint32_t>(Shared(header().cursors[region_]).load(std::memory_order_relaxed));
    for (uint32_t at = 0; at < size; at += 64) __builtin_prefetch(file_ + offset + at, 1);
  }

  bool IsFullerThan(uint32_t percent) const;

  // Ends the record with `field` and shows it. Returns the value that Find(hash) gives from now on,
  // which is that of another writer's record if it came first.
  uint32_t Publish(const Claim& claim, uint64_t hash, uint32_t value,
                   std::span<const uint8_t> field) const;

 private:
  struct Descent {
    format::Node* found;
    uint32_t* vacancy;  // Where a record with this hash would be linked.
  };

  Descent Descend(uint64_t hash) const;
  uint64_t Limit(uint32_t percent) const;
  void CompleteClaim(uint64_t cursor, format::FieldWord claim) const;

  format::Extent extent() const { return bank_.regions[region_]; }
  format::BankHeader& header() const {
    return *reinterpret_cast<format::BankHeader*>(file_ + bank_.whole.begin);
  }
  std::atomic_ref<uint64_t> WordAt(uint32_t offset) const {
    return Shared(*reinterpret_cast<uint64_t*>(file_ + offset));
  }
  format::Node* NodeOf(uint32_t record) const {
    return reinterpret_cast<format::Node*>(file_ + record + format::kWordSize);
  }

  uint8_t* file_;
  const format::BankLayout& bank_;
  format::Region region_;
  uint64_t generation_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_RECORD_TABLE_H_
