#include "runtime/accounting/missed_threads.h"

#include <algorithm>

#include "runtime/base/files.h"
#include "runtime/threads/thread.h"

namespace profrt {
namespace {

constexpr int64_t kWorthLookingNs = 10'000'000;
// Looking each thread up takes time that grows with the square of their number.
constexpr size_t kMaxThreads = 1024;

int64_t UsedBy(pid_t tid) { return std::max<int64_t>(ReadClock(ThreadCpuClock(tid)), 0); }

// The kernel names them iou-wrk-PID and iou-sqp-PID.
bool IsOfIoUring(pid_t tid) {
  FixedText<48> path = {"/proc/self/task/"};
  return FindLine(path.AppendNumber(tid).Append("/comm").c_str(),
                  [](std::string_view name) { return name.starts_with("iou-"); });
}

}  // namespace

void CountMissedThreads(const Session& session, bool (*has_left)(pid_t)) {
  int64_t others_ns = cpu_reporter.reported_ns();
  if (others_ns < kWorthLookingNs || thread_registry.size() > kMaxThreads) return;
  thread_registry.ForEach([&](Thread&, pid_t tid) { others_ns -= UsedBy(tid); });
  if (others_ns < kWorthLookingNs) return;
  format::Header& header = session.store.header();
  ForEachProcEntry("/proc/self/task", [&](pid_t tid) {
    // A main thread that has ended stays listed.
    if (tid == OwnPid() || thread_registry.Find(tid) != nullptr || has_left(tid)) return;
    Shared(IsOfIoUring(tid) ? header.io_uring_threads_ns : header.missed_threads_ns) += UsedBy(tid);
  });
}

}  // namespace profrt
