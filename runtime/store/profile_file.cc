#include "runtime/store/profile_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <cstdio>
#include <functional>
#include <optional>

#include "runtime/base/files.h"
#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"
#include "runtime/base/text.h"
#include "runtime/format/blank.h"
#include "runtime/store/kept_descriptor.h"

namespace profrt {
namespace {

constexpr int kOpenFlags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
constexpr uint64_t kMinPeriodNs = 100'000;
constexpr std::string_view kOtherVersion = "a run with another version of profrt is using it";

int PathStatus(const char* path, struct stat& status) {
  return ErrorOf(Syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW));
}

struct statfs FileSystem(const File& file) {
  struct statfs status = {};
  Syscall(SYS_fstatfs, file.fd(), &status);
  return status;
}

// Zeros if it is not a profile of any version.
format::FileStart ReadStart(int fd) {
  format::FileStart start = {};
  if (!S_ISREG(StatusOf(fd).st_mode) ||
      Syscall(SYS_pread64, fd, &start, sizeof start, 0) != sizeof start ||
      start.header.magic != format::kMagic) {
    start = {};
  }
  return start;
}

// After an upgrade, a server that still has the old library may be writing such a file.
bool IsOfAnotherVersion(const format::Header& header) {
  constexpr uint32_t kLastLikelyVersion = 15;  // Anything else is damage.
  return header.magic == format::kMagic && header.version != format::kVersion &&
         header.version - 1 < kLastLikelyVersion && header.mode <= format::Mode::kFaults;
}

bool CanWrite(int fd, const format::FileStart& start) {
  const format::Header& header = start.header;
  return header.version == format::kVersion && header.mode <= format::Mode::kFaults &&
         format::IsValidFileSize(header.file_size) &&
         header.file_size == static_cast<uint64_t>(StatusOf(fd).st_size) &&
         start.layout == format::Layout(header.file_size) && header.period_ns >= kMinPeriodNs &&
         header.period_ns <= kNanosPerSecond;
}

bool IsOfTree(const format::Header& header, uint64_t tree) {
  return header.magic == format::kMagic && (header.run_token & kTreeMask) == tree;
}

Result Map(int fd, const format::Header& header, bool is_inherited, Store& store) {
  const bool grows = are_new_pages_locked;
  const int64_t address = Syscall(SYS_mmap, nullptr, grows ? PageSize() : header.file_size,
                                  PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (address < 0) return Failure(ErrorOf(address));
  void* bytes = reinterpret_cast<void*>(address);
  if (grows) bytes = GrowUnlocked(bytes, header.file_size);
  if (bytes == nullptr) return Failure(ENOMEM);
  // Otherwise a first touch of a file on disk has the kernel clear hundreds of KiB around it.
  Syscall(SYS_madvise, bytes, header.file_size, MADV_RANDOM);
  store = Store(static_cast<uint8_t*>(bytes), header, is_inherited);
  return {};
}

// Writers hold a shared lock, which their mapping keeps after the descriptor is closed.
int Lock(int fd, int kind) { return ErrorOf(Syscall(SYS_flock, fd, kind | LOCK_NB)); }

// On overlayfs a mapping does not keep the lock, so look for the mapping itself.
bool IsMappedByAnyone(const File& file) {
  FixedText<24> inode = {" "};
  inode.AppendNumber(StatusOf(file.fd()).st_ino).Append(" ");
  bool is_mapped = false;
  ForEachProcEntry("/proc", [&](pid_t pid) {
    FixedText<32> maps = {"/proc/"};
    is_mapped =
        is_mapped ||
        FindLine(maps.AppendNumber(pid).Append("/maps").c_str(), [&](std::string_view line) {
          return line.find(" rw-s ") != line.npos && line.find(inode.view()) != line.npos;
        });
  });
  return is_mapped;
}

int WriteFully(int fd, uint32_t offset, const void* bytes, size_t size) {
  const int64_t written = Syscall(SYS_pwrite64, fd, bytes, size, offset);
  if (written < 0) return ErrorOf(written);
  return static_cast<size_t>(written) == size ? 0 : ENOSPC;
}

// btrfs copies a block at each write unless told otherwise while the file is empty. It would need
// new space to write back a page, and on a full disk a sample would fault or wait for some.
void ForbidCopyOnWrite(const File& file) {
  int flags = 0;
  if (Syscall(SYS_ioctl, file.fd(), FS_IOC_GETFLAGS, &flags) != 0) return;
  flags = (flags & ~(FS_COMPR_FL | FS_NOCOMP_FL)) | FS_NOCOW_FL;
  Syscall(SYS_ioctl, file.fd(), FS_IOC_SETFLAGS, &flags);
}

// Sizes the file, and sees to it that no write to its mapping will fail for lack of space.
int Allocate(const File& file, format::Header& header) {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  Syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);
  if (limit.rlim_cur < header.file_size) return EFBIG;  // Trying would raise SIGXFSZ.
  const struct statfs system = FileSystem(file);
  if (system.f_blocks != 0 && system.f_bfree * system.f_frsize < header.file_size) return ENOSPC;

  if (system.f_type == BTRFS_SUPER_MAGIC) ForbidCopyOnWrite(file);
  // On tmpfs, allocating means clearing every page, so writers do it as they go where they can.
  // gVisor accepts any advice for no pages, so this asks for one of our stack.
  const uintptr_t page = reinterpret_cast<uintptr_t>(&limit) & -PageSize();
  const bool can_defer = Syscall(SYS_madvise, page, PageSize(), MADV_POPULATE_WRITE) == 0;
  if (system.f_type != TMPFS_MAGIC || !can_defer) {
    const int error = ErrorOf(Syscall(SYS_fallocate, file.fd(), 0, 0, header.file_size));
    header.fully_allocated = error == 0 ? 1 : 0;
    if (error != EOPNOTSUPP || !can_defer) return error;
  }
  PROFRT_LARGE static constinit std::array<uint8_t, 64 << 10> zeros = {};
  const uint32_t fixed_size = format::Layout(header.file_size).banks[0].overflow;
  int error = ErrorOf(Syscall(SYS_ftruncate, file.fd(), header.file_size));
  for (uint32_t at = 0; error == 0 && at < fixed_size; at += zeros.size()) {
    error =
        WriteFully(file.fd(), at, zeros.data(), std::min<size_t>(zeros.size(), fixed_size - at));
  }
  return error;
}

// Fails with EEXIST if another run got there first.
int MoveIntoPlace(const char* from, const char* to) {
  const int error = ErrorOf(Syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE));
  if (error != EINVAL) return error;
  // NFS, for one, knows no such flag.
  const int link_error = ErrorOf(Syscall(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0));
  if (link_error == 0) Syscall(SYS_unlinkat, AT_FDCWD, from, 0);
  return link_error;
}

// Builds the file under another name, so that the path never holds half of one.
Result Create(const char* path, format::Header header, bool replaces_earlier, Store& store) {
  Path name = {path, "."};
  name.AppendNumber(header.run_token >> 32, 16);
  if (name.was_cut()) return Failure(ENAMETOOLONG);
  const File file = File::Open(name.c_str(), kOpenFlags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (file.error() != 0) return Failure(file.error());
  Lock(file.fd(), LOCK_SH);
  header.tells_faults = kCanTellFaults ? 1 : 0;
  int error = Allocate(file, header);
  if (error == 0) error = format::WriteBlankFile(std::bind_front(WriteFully, file.fd()), header);
  Result result =
      error == 0 ? Map(file.fd(), header, /*is_inherited=*/false, store) : Failure(error);
  if (result.error == 0) {
    if (replaces_earlier) {
      error =
          ErrorOf(Syscall(SYS_renameat, AT_FDCWD, path, AT_FDCWD, Path({path, ".old"}).c_str()));
    }
    const bool earlier_is_stuck = error != 0;
    if (error == 0) error = MoveIntoPlace(name.c_str(), path);
    if (error == 0) return result;
    store.Unmap();
    result = Failure(error, earlier_is_stuck ? "the earlier file cannot be renamed to .old" : "");
  }
  Syscall(SYS_unlinkat, AT_FDCWD, name.c_str(), 0);
  return result;
}

// Fails with EEXIST or EAGAIN when racing with another process that is starting.
Result TryJoinOrCreate(const char* path, absl::FunctionRef<format::Header()> settings,
                       Store& store) {
  struct stat named = {};
  if (const int error = PathStatus(path, named); error != 0) {
    return error == ENOENT ? Create(path, settings(), false, store) : Failure(error);
  }
  if (S_ISLNK(named.st_mode)) return Failure(ELOOP, "it is a symbolic link");
  if (S_ISDIR(named.st_mode)) return Failure(EISDIR, "it is a directory");
  if (!S_ISREG(named.st_mode)) return Failure(EINVAL, "it is not a regular file");

  const File file = File::Open(path, kOpenFlags);
  if (file.error() != 0) return Failure(file.error() == ENOENT ? EAGAIN : file.error());
  const format::FileStart start = ReadStart(file.fd());
  const bool is_locked = Lock(file.fd(), LOCK_EX) == EAGAIN;
  if (is_locked && Lock(file.fd(), LOCK_SH) != 0) return Failure(EAGAIN, "it is locked");
  const struct stat opened = StatusOf(file.fd());
  if (PathStatus(path, named) != 0 || named.st_ino != opened.st_ino) return Failure(EAGAIN);

  const bool is_in_use =
      is_locked || (start.header.magic != 0 && FileSystem(file).f_type == OVERLAYFS_SUPER_MAGIC &&
                    IsMappedByAnyone(file));
  if (!is_in_use) return Create(path, settings(), true, store);
  // Its owner could read it, and end it.
  if (opened.st_uid != Syscall(SYS_geteuid))
    return Failure(EBUSY, "another user's run is using it");
  if (IsOfAnotherVersion(start.header)) return Failure(EBUSY, kOtherVersion);
  if (!CanWrite(file.fd(), start)) return Failure(EBUSY, "another program is using it");
  return Map(file.fd(), start.header, /*is_inherited=*/false, store);
}

// The guard cannot be set up before the filters are known, so they are read with no mapping.
bool VetCopy(int fd, const format::Header& header, absl::FunctionRef<void(const Store&)> vet) {
  const uint32_t size = format::Layout(header.file_size).filters.end;
  void* const copy = MapPages(size, MAP_PRIVATE);
  if (copy == nullptr) return false;
  const bool is_whole = Syscall(SYS_pread64, fd, copy, size, 0) == size;
  if (is_whole) vet(Store(static_cast<uint8_t*>(copy), header));
  Syscall(SYS_munmap, copy, size);
  return is_whole;
}

Result JoinOpenFile(int fd, uint64_t tree, absl::FunctionRef<void(const Store&)> vet,
                    Store& store) {
  const format::FileStart start = ReadStart(fd);
  const format::Header& header = start.header;
  if (!IsOfTree(header, tree)) return Failure(ESTALE);
  if (IsOfAnotherVersion(header)) return Failure(EBUSY, kOtherVersion);
  if (!CanWrite(fd, start)) return Failure(ESTALE);
  if (header.filter_bytes != 0 && !VetCopy(fd, header, vet)) return Failure(ESTALE);
  const Result result = Map(fd, header, /*is_inherited=*/true, store);
  if (result.error == 0) Lock(fd, LOCK_SH);
  return result;
}

}  // namespace

Result JoinOwnFile(const char* path, uint64_t tree, absl::FunctionRef<void(const Store&)> vet,
                   Store& store) {
  const File file = File::Open(path, kOpenFlags);
  return file.error() != 0 ? Failure(file.error()) : JoinOpenFile(file.fd(), tree, vet, store);
}

Result JoinAncestorsFile(const char* path, uint64_t tree, absl::FunctionRef<void(const Store&)> vet,
                         Store& store) {
  const std::optional<int> fd = kept_descriptor::Find();
  return fd ? JoinOpenFile(*fd, tree, vet, store) : JoinOwnFile(path, tree, vet, store);
}

std::optional<int> KeepOwnFile(const char* path, uint64_t tree) {
  if (const std::optional<int> fd = kept_descriptor::Find()) return fd;
  const File file = File::Open(path, kOpenFlags);
  if (file.error() != 0) return std::nullopt;
  const format::FileStart start = ReadStart(file.fd());
  if (!IsOfTree(start.header, tree) || !CanWrite(file.fd(), start)) return std::nullopt;
  return kept_descriptor::Keep(file);
}

Result JoinOrCreateFile(const char* path, absl::FunctionRef<format::Header()> settings,
                        Store& store) {
  Result result;
  AwaitBriefly([&] {
    result = TryJoinOrCreate(path, settings, store);
    return result.error != EEXIST && result.error != EAGAIN;
  });
  return result;
}

}  // namespace profrt
