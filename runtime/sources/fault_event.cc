#include "runtime/sources/fault_event.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace profrt {
namespace {

// PERF_SAMPLE_DATA_PAGE_SIZE, which headers before Linux 5.11 lack.
constexpr uint64_t kSamplePageSize = 1 << 22;

constinit std::atomic<bool> lacks_page_sizes = false;

struct Record {
  perf_event_header header;
  uint64_t pc;
  uint64_t address;
  uint64_t page_size;  // Where the kernel lacks that, the event's id takes its place.
};

File OpenCounter(uint64_t counter, uint32_t period, int leader) {
  perf_event_attr event = {};
  event.config = counter;
  event.sample_period = period;
  event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
                      (lacks_page_sizes ? uint64_t{PERF_SAMPLE_ID} : kSamplePageSize);
  // Both start at once, or a fault of ours in between would put them out of step.
  event.disabled = leader < 0;
  // The buffer's filling must send no signal of its own.
  event.watermark = 1;
  event.wakeup_watermark = UINT32_MAX;
  const File low = OpenSoftwareEvent(event, leader);
  if (low.error() != 0) return File(-low.error());
  // Another thread may be about to put a file of its own at the lowest free number. This one is
  // still within a process's first table of descriptors, which is slow to grow.
  constexpr int kOutOfTheWay = 48;
  const int64_t high = Syscall(SYS_fcntl, low.fd(), F_DUPFD_CLOEXEC, kOutOfTheWay);
  return File(high == -EINVAL ? -EMFILE : high);
}

// The kernel overwrites the oldest records of a buffer that is mapped read-only.
class Records {
 public:
  explicit Records(uintptr_t mapping) : mapping_(mapping) {
    if (mapping == 0) return;
    const auto* const page = reinterpret_cast<const perf_event_mmap_page*>(mapping);
    end_ = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) / sizeof(Record);
  }

  uint32_t begin() const { return end_ - std::min(end_, Capacity()); }
  uint32_t end() const { return end_; }
  // Null unless it is there, and is a sample.
  const Record* At(uint32_t index) const {
    if (index < begin() || index >= end_) return nullptr;
    const Record* const record =
        reinterpret_cast<const Record*>(mapping_ + PageSize()) + index % Capacity();
    return record->header.type == PERF_RECORD_SAMPLE ? record : nullptr;
  }

 private:
  static uint32_t Capacity() { return PageSize() / sizeof(Record); }

  uintptr_t mapping_;
  uint32_t end_ = 0;
};

SampledFault Describe(const Record& start, const Record* end) {
  if (lacks_page_sizes) return {format::kEmptyText, PageSize(), true};
  const bool has_ended = end != nullptr && end->address == start.address && end->pc == start.pc;
  // The size at the start is no guide: a shared huge page is split, and one small page copied.
  return {start.page_size != 0 ? format::kCopyText : format::kNewText,
          std::max<uint64_t>(has_ended ? end->page_size : 0, PageSize()), has_ended};
}

}  // namespace

void FaultEvent::Reset() {
  starts_.Forget();
  ends_.Forget();
  signo_ = 0;
}

int FaultEvent::Open(pid_t tid, int signo, const FaultRun& run) {
  const File starts = OpenCounter(PERF_COUNT_SW_PAGE_FAULTS, run.period, -1);
  if (starts.error() == EINVAL && !lacks_page_sizes.exchange(true)) return Open(tid, signo, run);
  if (starts.error() != 0) return starts.error();
  int error = 0;
  if (!lacks_page_sizes) {
    const File ends = OpenCounter(PERF_COUNT_SW_PAGE_FAULTS_MIN, run.period, starts.fd());
    if (ends.error() != 0) return ends.error();
    error = ends_.Keep(ends);
  }
  if (error == 0) error = SignalAtSamples(starts, tid, signo);
  if (error == 0) error = starts_.Keep(starts);
  if (error == 0) {
    run_ = run;
    taken_ = 0;
    fd_ = starts.fd();
    signo_ = signo;
    error = ErrorOf(Syscall(SYS_ioctl, fd_, PERF_EVENT_IOC_REFRESH, MaxSignals(run)));
  }
  if (error != 0) Close();
  return error;
}

void FaultEvent::Close() {
  starts_.Close();
  ends_.Close();
}

std::optional<SampledFault> FaultEvent::Take(uintptr_t pc) {
  const Records starts(starts_.address());
  const uint32_t first = std::max(std::exchange(taken_, starts.end()), starts.begin());
  for (uint32_t index = starts.end(); index-- > first;) {
    const Record* const start = starts.At(index);
    if (start != nullptr && start->pc == pc)
      return Describe(*start, Records(ends_.address()).At(index));
  }
  return std::nullopt;
}

bool FaultEvent::HasFinishedRun() const { return Records(starts_.address()).end() >= run_.samples; }

}  // namespace profrt
