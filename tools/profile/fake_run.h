// For tests: a profrt file written by hand from docs/format.md, with no code of the runtime's.
#ifndef PROFRT_TOOLS_PROFILE_FAKE_RUN_H_
#define PROFRT_TOOLS_PROFILE_FAKE_RUN_H_

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "runtime/format/layout.h"

namespace profrt::tools {

class FakeRun {
 public:
  // Replaces `path` by rename, as a new run does.
  FakeRun(const std::string& path, uint64_t token, format::Mode mode = format::Mode::kCpu);
  FakeRun(const FakeRun&) = delete;
  FakeRun& operator=(const FakeRun&) = delete;
  ~FakeRun();

  // Counts one sample of a process called `title`, in the bank shown or in the one hidden.
  void Count(const std::string& title, int64_t nanoseconds, bool late = false);
  // Leaves in each region what a writer leaves that dies before it publishes.
  void AbandonRecords();

  // A collector's steps, in order.
  void ClearHiddenBank();
  void ShowHiddenBank();
  void CreditLateWriters();

  format::Header& header() { return *reinterpret_cast<format::Header*>(file_); }

 private:
  struct Bank {
    std::array<uint32_t, format::kRegionCount> ends = {};
    uint32_t strings = format::kFirstStringId;
    uint32_t locations = format::kFirstLocationId;
    std::map<std::string, uint32_t> counters;  // By title.
    format::Counters total = {};               // With its [collected].
  };

  void Reset(size_t bank);
  void Store(uint32_t offset, uint64_t word);
  int Write(uint32_t offset, const void* words, size_t size);
  void WriteCollected(size_t bank, format::Counters total);
  uint32_t Claim(size_t bank, format::Region region, uint32_t size);
  uint32_t Append(size_t bank, format::Region region, std::span<const uint8_t> field);
  uint32_t AddSample(size_t bank, const std::string& title);

  format::Layout layout_;
  int fd_;
  uint8_t* file_;
  uint64_t generation_ = 1;
  size_t shown_ = 0;
  std::array<Bank, 2> banks_;
  format::Counters credited_ = {};
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_FAKE_RUN_H_
