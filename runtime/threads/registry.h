// The threads of this process, by their real ids. Lock-free. Memory is reused but never freed, so a
// reader may always look at a record, though its thread may have gone.
//
// Signal safety: every method may be called in a handler or a fresh child.
// Fork: call RestartAround() in the child.
#ifndef PROFRT_RUNTIME_THREADS_REGISTRY_H_
#define PROFRT_RUNTIME_THREADS_REGISTRY_H_

#include <sys/mman.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/base/syscall.h"

namespace profrt {

// Each slot has a Record, zeroed at first and left as it was when reused, and pages of its own
// that cost nothing until touched.
template <typename Record, size_t kPagesSize>
class Registry {
 public:
  using Slot = uint32_t;

  // A slot for a thread that is about to enter. Empty if there is no memory.
  std::optional<Slot> Reserve() {
    for (FreeList head = free_; head.slot_after != 0;) {
      const FreeList rest = {EntryOf(head.slot_after - 1).next_free, head.changes + 1};
      if (free_.compare_exchange_weak(head, rest)) return head.slot_after - 1;
    }
    // A slot is counted only once its chunk exists, so that readers need not check.
    for (Slot slot = used_;;) {
      if (!EnsureChunk(ChunkOf(slot))) return std::nullopt;
      if (!used_.compare_exchange_weak(slot, slot + 1)) continue;
      if (slot + 1 != survivor_after_) return slot;
      ++slot;
    }
  }

  // Counts the threads that will enter by themselves, from before each is made until it has.
  void Expect() { ++expected_; }
  void StopExpecting() { --expected_; }
  size_t expected() const { return expected_; }

  // An adopted thread is entered by another, and may end without leaving.
  void Enter(Slot slot, pid_t tid, bool is_adopted = false) {
    EntryOf(slot).listing = Listing{tid, is_adopted ? 1U : 0U, fork_epoch_};
    ++size_;
    if (is_adopted) ++adopted_;
  }
  void Leave(Slot slot) { Uncount(EntryOf(slot).listing.exchange(Listing{})); }

  // Takes out each adopted thread that `has_ended(tid)`, and calls `retire(record)`. Of racing
  // callers only one does so. The slot stays reserved.
  template <typename HasEnded, typename Retire>
  void RemoveEnded(const HasEnded& has_ended, const Retire& retire) {
    for (Slot slot = 0; slot < End() && adopted_ != 0; ++slot) {
      Listing listing = ListingAt(slot);
      if (listing.is_adopted == 0 || !has_ended(listing.tid) ||
          !EntryOf(slot).listing.compare_exchange_strong(listing, Listing{})) {
        continue;
      }
      Uncount(listing);
      retire(RecordAt(slot));
    }
  }

  void Release(Slot slot) {
    FreeList head = free_;
    do {
      EntryOf(slot).next_free = head.slot_after;
    } while (!free_.compare_exchange_weak(head, {slot + 1, head.changes + 1}));
  }

  // Empties the registry, touching no record, and keeps `survivor` reserved.
  void RestartAround(std::optional<Slot> survivor) {
    ++fork_epoch_;
    survivor_after_ = survivor ? *survivor + 1 : 0;
    used_.store(0, std::memory_order_relaxed);
    size_.store(0, std::memory_order_relaxed);
    expected_.store(0, std::memory_order_relaxed);
    adopted_.store(0, std::memory_order_relaxed);
    free_.store({}, std::memory_order_relaxed);
  }

  // Never 0, and differs between a process and its parent.
  uint32_t fork_epoch() const { return fork_epoch_ + 1; }
  size_t size() const { return size_.load(std::memory_order_relaxed); }
  size_t adopted() const { return adopted_.load(std::memory_order_relaxed); }

  // 0 if no thread is there.
  pid_t TidAt(Slot slot) const { return ListingAt(slot).tid; }
  bool IsAdopted(Slot slot) const { return ListingAt(slot).is_adopted != 0; }

  // Calls `visit(record, tid)` for each thread that is there throughout, and perhaps for others.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    const Slot end = End();
    for (Slot slot = 0; slot < end; ++slot) {
      if (const pid_t tid = TidAt(slot); tid != 0) visit(RecordAt(slot), tid);
    }
  }

  Record* Find(pid_t wanted) const {
    Slot cursor = 0;
    return FindFrom(cursor, wanted);
  }
  // Starts at `cursor` and leaves it at the find, so that looking up every thread in the order of
  // their making is about one pass.
  Record* FindFrom(Slot& cursor, pid_t wanted) const {
    const Slot end = End();
    for (Slot step = 0; step < end && wanted != 0; ++step) {
      if (cursor >= end) cursor = 0;
      if (TidAt(cursor) == wanted) return &RecordAt(cursor);
      ++cursor;
    }
    return nullptr;
  }

  // Returns 0 or an errno value; ESRCH if `tid` is not in the registry.
  int Signal(pid_t pid, pid_t tid, int signo) const {
    return Find(tid) != nullptr ? ErrorOf(Syscall(SYS_tgkill, pid, tid, signo)) : ESRCH;
  }

  // Calls `visit(bytes)` with each stretch of memory that the registry has mapped.
  template <typename Visit>
  void ForEachMapping(const Visit& visit) const {
    for (size_t chunk = 0; chunk < kChunkCount && Base(chunk) != nullptr; ++chunk)
      visit(std::span<const std::byte>(Base(chunk), SizeOf(chunk)));
  }

  Record& RecordAt(Slot slot) const {
    const size_t chunk = ChunkOf(slot);
    return reinterpret_cast<Record*>(Head(chunk) + Capacity(chunk) * sizeof(Entry))[PlaceOf(slot)];
  }
  std::span<std::byte, kPagesSize> PagesAt(Slot slot) const {
    const size_t chunk = ChunkOf(slot);
    return std::span<std::byte, kPagesSize>(
        Base(chunk) + PagesOffset(chunk) + PlaceOf(slot) * kPagesSize, kPagesSize);
  }

 private:
  struct Listing {
    pid_t tid : 31;
    uint32_t is_adopted : 1;
    uint32_t fork_epoch;
  };
  // Apart from the records, so that a search reads few cache lines.
  struct Entry {
    std::atomic<Listing> listing;
    std::atomic<Slot> next_free;
  };
  struct FreeList {
    Slot slot_after;   // One more than the first free slot; 0 if there is none.
    uint32_t changes;  // Tells a list from an earlier one with the same head.
  };

  // Each chunk is twice the last. Together they hold more threads than Linux has ids.
  static constexpr size_t kFirstCapacity = 4;
  static constexpr size_t kChunkCount = 21;
  // A chunk's head is its entries and then its records. The slots' pages follow.
  static constexpr size_t kHeadPerSlot = sizeof(Entry) + sizeof(Record);
  static_assert(kFirstCapacity * sizeof(Entry) % alignof(Record) == 0);

  static size_t ChunkOf(Slot slot) { return std::bit_width(slot / kFirstCapacity + 1) - 1; }
  static size_t Capacity(size_t chunk) { return kFirstCapacity << chunk; }
  static size_t PlaceOf(Slot slot) { return slot + kFirstCapacity - Capacity(ChunkOf(slot)); }
  static size_t PagesOffset(size_t chunk) {
    return chunk == 0 ? 0 : (Capacity(chunk) * kHeadPerSlot + PageSize() - 1) & -PageSize();
  }

  static size_t SizeOf(size_t chunk) { return PagesOffset(chunk) + Capacity(chunk) * kPagesSize; }

  std::byte* Base(size_t chunk) const { return chunks_[chunk].load(std::memory_order_acquire); }
  std::byte* Head(size_t chunk) const { return chunk == 0 ? first_head_.data() : Base(chunk); }
  Entry& EntryOf(Slot slot) const {
    return reinterpret_cast<Entry*>(Head(ChunkOf(slot)))[PlaceOf(slot)];
  }

  Slot End() const { return std::max<Slot>(used_, survivor_after_); }
  Listing ListingAt(Slot slot) const {
    if (slot >= used_ && slot + 1 != survivor_after_) return {};
    const Listing listing = EntryOf(slot).listing;
    return listing.fork_epoch == fork_epoch_ ? listing : Listing{};
  }
  void Uncount(Listing listing) {
    --size_;
    if (listing.is_adopted != 0) --adopted_;
  }

  bool EnsureChunk(size_t chunk) {
    if (chunk >= kChunkCount) return false;
    if (Base(chunk) != nullptr) return true;
    const size_t size = SizeOf(chunk);
    auto* const memory = static_cast<std::byte*>(MapPages(size, MAP_PRIVATE));
    if (memory == nullptr) return false;
    std::byte* none = nullptr;
    if (!chunks_[chunk].compare_exchange_strong(none, memory)) Syscall(SYS_munmap, memory, size);
    return true;
  }

  std::atomic<FreeList> free_ = FreeList{};
  std::atomic<Slot> used_ = 0;
  std::atomic<uint32_t> size_ = 0;
  std::atomic<uint32_t> expected_ = 0;
  std::atomic<uint32_t> adopted_ = 0;
  uint32_t fork_epoch_ = 0;
  Slot survivor_after_ = 0;
  std::array<std::atomic<std::byte*>, kChunkCount> chunks_ = {};
  // A child writes the members above in any case, so its own record costs it no further page.
  alignas(Entry) alignas(
      Record) mutable std::array<std::byte, kFirstCapacity* kHeadPerSlot> first_head_ = {};
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_THREADS_REGISTRY_H_
