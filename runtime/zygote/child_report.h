// How a child tells its parent whether its threads came back. It is a shared page and not a pipe,
// which the child's constructors might close.
//
// Not for a handler.
#ifndef PROFRT_RUNTIME_ZYGOTE_CHILD_REPORT_H_
#define PROFRT_RUNTIME_ZYGOTE_CHILD_REPORT_H_

#include <sys/types.h>

#include <atomic>

namespace profrt::zygote {

class ChildReport {
 public:
  // Readies it for one child of this process. Returns 0 or an errno value.
  int Open();

  // In the child. `error` is 0 or an errno value.
  void Give(int error);

  // In the parent. 0 also if the child has ended with no report; its status then says why.
  int Await(pid_t child) const;

 private:
  static constexpr int kPending = -1;

  std::atomic<int>* word_ = nullptr;
  uint32_t owner_ = 0;  // ForkEpoch() when the page was mapped.
};

}  // namespace profrt::zygote

#endif  // PROFRT_RUNTIME_ZYGOTE_CHILD_REPORT_H_
