#include "runtime/store/shared_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "runtime/base/syscall.h"

namespace profrt {

void CountRefusal(uint8_t* file, format::Refusal refusal, int error) {
  format::Loss& loss = reinterpret_cast<format::Header*>(file)->losses[refusal];
  Shared(loss.error) = error;
  ++Shared(loss.count);
}

[[gnu::hot]] bool ReservePages(uint8_t* file, format::Extent extent, uint32_t& reserved,
                               uint32_t end) {
  uint32_t known = Shared(reserved).load(std::memory_order_relaxed);
  if (end <= known) [[likely]]
    return true;
  // Pages asked for together cost half of a fault each, and few samples pay for them. A brief run,
  // and a thin ring, may never get past the first few records.
  constexpr uint32_t kFewRecords = 512;
  const uint32_t step = end - extent.begin <= kFewRecords ? 0 : 64 << 10;
  format::Extent pages;
  const auto populate = [&](uint32_t until) {
    pages = format::WholePages({std::max(known, extent.begin), std::min(until, extent.end)},
                               PageSize());
    return ErrorOf(Syscall(SYS_madvise, file + pages.begin, pages.size(), MADV_POPULATE_WRITE));
  };
  int error = populate(end + step);
  // A disk that is nearly full may still have the page that is needed now.
  if (error == EFAULT && step != 0) error = populate(end);
  if (error != 0 && Shared(reinterpret_cast<format::Header*>(file)->fully_allocated) == 0) {
    CountRefusal(file, format::kDiskRefused, error == EFAULT ? ENOSPC : error);
    return false;
  }
  // Two writers may both have asked, and the one that needs more must not lose.
  const uint32_t reached = std::min(pages.end, extent.end);
  for (int attempt = 0; attempt < kMaxAttempts && known < reached; ++attempt) {
    if (Shared(reserved).compare_exchange_strong(known, reached)) break;
  }
  return true;
}

}  // namespace profrt
