#include "tools/profile/run_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "tools/base/mapping_guard.h"
#include "tools/base/status.h"

namespace profrt::tools {
namespace {

using format::kWordSize;

absl::Status NotTheRuns() { return absl::DataLossError("it was cut or overwritten"); }

}  // namespace

absl::StatusOr<RunFile> RunFile::Open(const InputFile& file) {
  // The path may hold another file by now.
  const int fd = open(absl::StrCat("/proc/self/fd/", file.fd()).c_str(), O_RDWR | O_CLOEXEC);
  if (fd < 0) return SystemError("cannot open it for writing");
  RunFile run;
  run.file_ = std::make_unique<InputFile>(fd);
  const absl::Status status = FileView::With(*run.file_, [&](const FileView& view) {
    run.layout_ = view.layout();
    run.run_token_ = view.ReadHeader().run_token;
    return absl::OkStatus();
  });
  if (!status.ok()) return NotTheRuns();
  return run;
}

absl::Status RunFile::Use(absl::FunctionRef<absl::Status()> work) {
  const absl::Status status = FileView::With(*file_, [&](const FileView& view) {
    view_ = view;
    return view.layout() == layout_ && view.HasToken(run_token_) ? work() : NotTheRuns();
  });
  return absl::IsFailedPrecondition(status) ? NotTheRuns() : status;
}

// pwrite() cannot be made to depend on what the file holds, and would grow one that was just cut.
// The writable mapping is brief, since on overlayfs a server that starts takes one for a sign that
// the last run goes on.
absl::Status RunFile::Edit(format::Extent extent,
                           absl::FunctionRef<absl::Status(uint64_t* words)> edit) const {
  const format::Extent whole = format::WholePages(extent, getpagesize());
  void* const pages =
      mmap(nullptr, whole.size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd(), whole.begin);
  if (pages == MAP_FAILED) return SystemError("cannot map it for writing");
  const absl::Cleanup unmap = [&] { munmap(pages, whole.size()); };
  const MappingGuard guard({static_cast<const char*>(pages), whole.size()});
  // A file system that copies on write needs room even for a page that exists.
  const bool has_pages = madvise(pages, whole.size(), MADV_POPULATE_WRITE) == 0 || errno != EFAULT;
  struct stat info = {};
  if (fstat(fd(), &info) != 0) return SystemError("cannot examine");
  if (info.st_size != layout_.file_size() || !view_->HasToken(run_token_)) return NotTheRuns();
  if (has_pages) {
    PROFRT_RETURN_IF_ERROR(
        edit(static_cast<uint64_t*>(pages) + (extent.begin - whole.begin) / kWordSize));
  }
  return has_pages && !guard.has_faulted() ? absl::OkStatus() : SystemError("cannot write", ENOSPC);
}

absl::Status RunFile::Write(uint32_t offset, const void* words, size_t size) const {
  return Edit({offset, static_cast<uint32_t>(offset + size)}, [&](uint64_t* in_file) {
    for (size_t at = 0; at < size; at += kWordSize) {
      uint64_t wanted = 0;
      std::memcpy(&wanted, static_cast<const char*>(words) + at, kWordSize);
      const std::atomic_ref word(in_file[at / kWordSize]);
      // Only what was seen while the file was the run's is replaced.
      uint64_t seen = word.load();
      do {
        if (!view_->HasToken(run_token_)) return NotTheRuns();
      } while (!word.compare_exchange_strong(seen, wanted));
    }
    return absl::OkStatus();
  });
}

}  // namespace profrt::tools
