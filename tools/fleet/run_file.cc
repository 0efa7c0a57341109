#include "tools/fleet/run_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "tools/profile/mapping_guard.h"
#include "tools/profile/snapshot.h"
#include "tools/profile/status.h"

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
  PROFRT_RETURN_IF_ERROR(run.file_->View([&](std::string_view bytes) {
    if (!format::IsValidFileSize(bytes.size()) || !IsProfrtFile(bytes)) return NotTheRuns();
    run.size_ = LoadWord(bytes, offsetof(format::Header, file_size));
    run.run_token_ = LoadWord(bytes, offsetof(format::Header, run_token));
    return run.size_ == bytes.size() ? absl::OkStatus() : NotTheRuns();
  }));
  return run;
}

absl::Status RunFile::Use(absl::FunctionRef<absl::Status()> work) {
  return file_->View([&](std::string_view bytes) {
    bytes_ = bytes;
    return bytes.size() == size_ && HasToken() ? work() : NotTheRuns();
  });
}

uint64_t RunFile::Load(uint32_t offset) const { return LoadWord(bytes_, offset); }

bool RunFile::HasToken() const {
  return Load(offsetof(format::Header, magic)) == format::kMagic &&
         Load(offsetof(format::Header, run_token)) == run_token_;
}

// pwrite() cannot be made to depend on what the file holds, and would grow one that was just cut.
// The writable mapping is brief, since on overlayfs a server that starts takes one for a sign that
// the last run goes on.
absl::Status RunFile::Write(uint32_t offset, const void* words, size_t size) const {
  const uint32_t lead = offset % format::kPageSize;
  void* const pages =
      mmap(nullptr, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), offset - lead);
  if (pages == MAP_FAILED) return SystemError("cannot map it for writing");
  const absl::Cleanup unmap = [&] { munmap(pages, lead + size); };
  const MappingGuard guard({static_cast<const char*>(pages), lead + size});
  // A file system that copies on write needs room even for a page that exists.
  const bool has_pages = madvise(pages, lead + size, MADV_POPULATE_WRITE) == 0 || errno != EFAULT;
  struct stat info = {};
  if (fstat(fd(), &info) != 0) return SystemError("cannot examine");
  if (info.st_size != size_) return NotTheRuns();
  for (size_t at = 0; has_pages && at < size; at += kWordSize) {
    uint64_t wanted = 0;
    std::memcpy(&wanted, static_cast<const char*>(words) + at, kWordSize);
    const std::atomic_ref word(static_cast<uint64_t*>(pages)[(lead + at) / kWordSize]);
    // Only what was seen while the file was the run's is replaced.
    uint64_t seen = word.load();
    do {
      if (!HasToken()) return NotTheRuns();
    } while (!word.compare_exchange_strong(seen, wanted));
  }
  return has_pages && !guard.has_faulted() ? absl::OkStatus() : SystemError("cannot write", ENOSPC);
}

}  // namespace profrt::tools
