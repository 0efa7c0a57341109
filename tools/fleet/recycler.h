// Keeps a profrt file from filling, by starting new generations. docs/format.md gives the protocol.
#ifndef PROFRT_TOOLS_FLEET_RECYCLER_H_
#define PROFRT_TOOLS_FLEET_RECYCLER_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "runtime/format/layout.h"
#include "tools/base/input_file.h"
#include "tools/profile/run_file.h"

namespace profrt::tools {

struct FileUse {
  uint64_t size = 0;
  uint64_t generation = 0;
  std::array<double, format::kRegionCount> regions = {};  // The share of each that is used.
};

// All zeros if it is not a profrt file, or cannot be read.
FileUse MeasureUse(InputFile& file);

// Any number may work on one file, and any may die between two instructions. Not thread-safe.
class Recycler {
 public:
  using Clock = std::chrono::steady_clock;

  // How long a bank stays intact once it is hidden: for writers that were preempted in it, and for
  // readers, which poll. The second holds if a record in it is unfinished.
  static constexpr std::chrono::milliseconds kGrace{200};
  static constexpr std::chrono::seconds kPendingGrace{3};

  // Opens the same file again, for writing.
  static absl::StatusOr<std::unique_ptr<Recycler>> Open(const InputFile& file);

  explicit Recycler(RunFile file) : file_(std::move(file)) {}

  // Whether it is time for a new generation. Call it often: it also keeps the total right.
  bool IsDue(Clock::time_point now);

  // Erases the hidden generation, which the caller has read since IsDue() said yes, and sends the
  // writers there. Does nothing if another collector is at it or has been, but fails if the lock
  // is never to be had.
  absl::Status StartGeneration();

 private:
  struct Tally {
    format::Counters total = {};
    bool has_pending = false;
  };

  // All of these are for within file_.Use().
  bool CheckDue(Clock::time_point now);
  absl::Status SwitchBanks();
  const FileView& view() const { return file_.view(); }
  absl::Status Store(uint32_t offset, uint64_t word) const {
    return file_.Write(offset, &word, sizeof word);
  }
  const format::BankLayout& Shown() const { return view().layout().banks[view().ShownBank()]; }
  const format::BankLayout& Hidden() const { return view().layout().banks[1 - view().ShownBank()]; }
  uint64_t Activity() const;
  uint64_t DiskRefusals() const;
  void NoteGeneration(uint64_t generation, Clock::time_point now);

  Tally Count(const format::BankLayout& bank) const;
  format::Counters Collected(const format::BankLayout& bank) const;
  bool HoldsPrevious() const;
  absl::Status CreditLateWriters() const;
  absl::Status Erase(const format::BankLayout& bank) const;
  absl::Status WriteBlank(const format::BankLayout& bank) const;

  RunFile file_;
  uint64_t first_activity_ = 0;
  int refused_locks_ = 0;  // In this generation.
  uint64_t generation_ = 0;
  Clock::time_point shown_since_;
  uint64_t earlier_disk_refusals_ = 0;
  bool is_credited_ = false;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_RECYCLER_H_
