#include "tools/profile/version1.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace profrt::tools::version1 {

format::Header Upgrade(const Header& old) {
  format::Header header = {};
  header.magic = old.magic;
  header.version = old.version;
  header.mode = old.mode;
  header.file_size = old.file_size;
  header.run_token = old.run_token;
  header.period_ns = old.period_ns;
  header.requested_period_ns = old.requested_period_ns;
  header.start_time_ns = old.start_time_ns;
  header.max_frames = 256;
  header.real_cpu_ns = old.real_cpu_ns;
  header.processes = old.processes;
  header.threads = old.threads;
  std::copy(old.step_samples.begin() + 1, old.step_samples.end(),
            header.step_samples.begin() + format::kLabelValuesMerged);
  std::ranges::copy(old.losses, header.losses.begin());

  // Its later writers kept these in words that had no other use.
  header.unaccounted_processes = old.step_samples[0];
  header.unjoined_programs_ns = std::exchange(header.losses[format::kDiskRefused].unseen_ns, 0);
  header.io_uring_threads_ns = std::exchange(header.losses[format::kFastClockRefused].unseen_ns, 0);
  header.missed_threads_ns = std::exchange(header.losses[format::kMemoryRefused].unseen_ns, 0);
  uint64_t& marks = header.losses[format::kMemoryRefused].error;
  header.obstacles = marks >> 32 & 0xf;
  header.lacks_final_reading = marks >> 62 & 1;
  header.awaits_final_reading = marks >> 63;
  marks &= UINT32_MAX;
  return header;
}

format::Layout LayoutOf(uint32_t file_size) {
  constexpr uint32_t kWord = format::kWordSize;
  constexpr format::BankShares kShares = {64, {4, 4, 64, 16}, {68, 20, 3, 9}};
  const uint32_t reports_size = std::bit_floor(std::min(file_size / 64, 64U << 10));
  const uint32_t preamble =
      512 + reports_size + reports_size / 16 + std::min(file_size / 64, 32U << 10);
  const uint32_t second_bank = file_size - file_size / 4;
  format::Layout layout = {};
  layout.preamble = {preamble, preamble + 504};
  layout.selector = layout.preamble.end;
  layout.banks = {format::BankLayout({layout.selector + kWord, second_bank - kWord}, kShares),
                  format::BankLayout({second_bank, file_size}, kShares)};
  return layout;
}

std::optional<Bookmark> ReadBookmark(std::span<const uint64_t> numbers) {
  size_t used = 0;
  const auto next = [&] { return used++ < numbers.size() ? numbers[used - 1] : 0; };
  Bookmark bookmark;
  bookmark.run_token = next();
  bookmark.time_ns = static_cast<int64_t>(next());
  for (int64_t& count : bookmark.seen.total) count = static_cast<int64_t>(next());
  Header counters = {};
  counters.real_cpu_ns = next();
  counters.processes = next();
  counters.threads = next();
  for (uint64_t& samples : counters.step_samples) samples = next();
  for (format::Loss& loss : counters.losses) {
    loss.count = next();
    loss.unseen_ns = next();
  }
  bookmark.seen.facts = Upgrade(counters);
  if (used > numbers.size() || !UnpackSeenSamples(numbers.subspan(used), bookmark.seen)) {
    return std::nullopt;
  }
  return bookmark;
}

}  // namespace profrt::tools::version1
