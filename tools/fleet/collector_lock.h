// Lets one collector at a time change a file. The kernel releases it if its holder dies.
#ifndef PROFRT_TOOLS_FLEET_COLLECTOR_LOCK_H_
#define PROFRT_TOOLS_FLEET_COLLECTOR_LOCK_H_

#include "absl/status/status.h"

namespace profrt::tools {

// It is the write lock on the file's first byte, where that can be had. On NFS it never can, since
// there the writers' shared flock() is a read lock on every byte. A read lock on that byte then
// keeps out whoever would take the write lock, and those who hold one settle it among themselves in
// the file's folder. A lock file would need write access to the folder, and would stay behind.
class CollectorLock {
 public:
  // Never waits. `fd` is open for reading and writing.
  explicit CollectorLock(int fd);
  CollectorLock(const CollectorLock&) = delete;
  CollectorLock& operator=(const CollectorLock&) = delete;
  ~CollectorLock();

  // OK if it is held, and kAborted if another collector has it or wants it too.
  const absl::Status& status() const { return status_; }

 private:
  absl::Status Take();
  absl::Status TakeInFolder();

  int fd_;
  int folder_fd_ = -1;
  absl::Status status_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_COLLECTOR_LOCK_H_
