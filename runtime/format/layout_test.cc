#include "runtime/format/layout.h"

#include <gtest/gtest.h>

#include <vector>

namespace profrt::format {
namespace {

std::vector<uint32_t> Sizes() {
  std::vector<uint32_t> sizes = {32 << 20, kMaxFileSize};
  for (uint64_t size = kMinFileSize; size < kMaxFileSize; size += (size / 8) & -kSizeUnit) {
    sizes.push_back(size);
  }
  return sizes;
}

TEST(Layout, RegionsFillTheFileInOrderAndAreAligned) {
  for (const uint32_t size : Sizes()) {
    const Layout layout(size);
    uint32_t next = kFileStartSize;
    const auto expect_next = [&](Extent extent) {
      EXPECT_EQ(extent.begin, next) << size;
      EXPECT_GT(extent.end, extent.begin) << size;
      EXPECT_EQ(extent.end % kWordSize, 0) << size;
      next = extent.end;
    };
    const auto expect_bank = [&](const BankLayout& bank) {
      expect_next({bank.whole.begin, bank.whole.begin + uint32_t{sizeof(BankHeader)}});
      for (const Extent roots : bank.roots) expect_next(roots);
      expect_next({bank.overflow, bank.collected + kCollectedSampleSize});
      for (const Extent region : bank.regions) expect_next(region);
    };
    for (const Extent extent : {layout.cpu_reports, layout.exits, layout.filters,
                                layout.interpreters, layout.pauses, layout.preamble}) {
      expect_next(extent);
    }
    next += kWordSize;
    expect_bank(layout.banks[0]);
    next += kWordSize;
    expect_next(layout.timeline);
    expect_bank(layout.banks[1]);
    EXPECT_EQ(next, size);
  }
}

TEST(Layout, WholePagesSuitMachinesWithLargerPagesThanTheUnit) {
  for (const uint32_t page : {4 << 10, 16 << 10, 64 << 10}) {
    for (const uint32_t size : Sizes()) {
      const Layout layout(size);
      for (const Extent region : layout.banks[1].regions) {
        const Extent pages = WholePages(region, page);
        EXPECT_EQ(pages.begin % page + pages.end % page, 0);
        EXPECT_LT(region.begin - pages.begin, page);
        // So it ends within the mapping's last page.
        EXPECT_LT(pages.end - region.end, page);
      }
    }
  }
}

}  // namespace
}  // namespace profrt::format
