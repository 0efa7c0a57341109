#include "runtime/exec/next_program.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <optional>

#include "absl/functional/function_ref.h"
#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/base/syscall.h"
#include "runtime/settings/config.h"

namespace profrt {
namespace {

// The kernel reads this much of a script's first line, and follows this many interpreters.
constexpr size_t kFirstLineSize = 256;
constexpr int kMaxInterpreters = 4;
using FirstLine = FixedText<kFirstLineSize>;

// Calls `visit` with each of `count` records from `offset` on, until it returns true.
template <typename Record, typename Visit>
std::optional<Record> FindRecord(int fd, uint64_t offset, size_t count, const Visit& visit) {
  constexpr size_t kMaxRecords = 1024;
  std::array<Record, 512 / sizeof(Record)> records = {};
  for (size_t done = 0; done < std::min(count, kMaxRecords); done += records.size()) {
    const int64_t size =
        Syscall(SYS_pread64, fd, records.data(), sizeof records, offset + done * sizeof(Record));
    const size_t read = std::min(std::max<int64_t>(size, 0) / sizeof(Record), count - done);
    for (const Record& record : std::span(records).first(read)) {
      if (visit(record)) return record;
    }
  }
  return std::nullopt;
}

class ElfProgram {
 public:
  ElfProgram(int fd, const Elf64_Ehdr& header) : fd_(fd), header_(header) {}

  std::optional<Elf64_Phdr> Segment(uint32_t type) const {
    return FindSegment([&](const Elf64_Phdr& segment) { return segment.p_type == type; });
  }

  bool Needs(std::string_view library) const {
    const std::optional<Elf64_Phdr> dynamic = Segment(PT_DYNAMIC);
    if (!dynamic) return false;
    const auto find_tag = [&](const auto& visit) {
      return FindRecord<Elf64_Dyn>(fd_, dynamic->p_offset, dynamic->p_filesz / sizeof(Elf64_Dyn),
                                   visit);
    };
    const uint64_t strings = find_tag([](const Elf64_Dyn& tag) { return tag.d_tag == DT_STRTAB; })
                                 .value_or(Elf64_Dyn{})
                                 .d_un.d_ptr;
    const std::optional<Elf64_Phdr> holder = FindSegment([&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && strings - segment.p_vaddr < segment.p_filesz;
    });
    return holder && find_tag([&](const Elf64_Dyn& tag) {
             if (tag.d_tag != DT_NEEDED) return false;
             std::array<char, 32> name = {};
             Syscall(SYS_pread64, fd_, name.data(), name.size(),
                     holder->p_offset + strings - holder->p_vaddr + tag.d_un.d_val);
             return BoundedText(name.data(), name.size()).starts_with(library);
           });
  }

 private:
  template <typename Visit>
  std::optional<Elf64_Phdr> FindSegment(const Visit& visit) const {
    return FindRecord<Elf64_Phdr>(fd_, header_.e_phoff, header_.e_phnum, visit);
  }

  int fd_;
  Elf64_Ehdr header_;
};

// The kernel's rule for AT_SECURE. Where it would ignore the file's bits, as on a nosuid mount,
// this errs on the safe side.
bool GainsPrivilege(const ProgramName& name, const struct stat& status) {
  // A seccomp filter may refuse to tell.
  const auto differs = [](int64_t effective, int64_t real) {
    return effective >= 0 && real >= 0 && effective != real;
  };
  const int64_t user = Syscall(SYS_getuid);
  const bool sets_group = (status.st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
  const int64_t group = Syscall(SYS_getgid);
  if (((status.st_mode & S_ISUID) != 0 ? status.st_uid != user
                                       : differs(Syscall(SYS_geteuid), user)) ||
      (sets_group ? status.st_gid != group : differs(Syscall(SYS_getegid), group))) {
    return true;
  }
  if (user == 0) return false;
  FixedText<kFirstLineSize> relative = {"/proc/self/fd/"};
  const char* path = name.path;
  if (name.directory != AT_FDCWD && path[0] != '/') {
    path =
        relative.AppendNumber(name.directory).Append(path[0] != 0 ? "/" : "").Append(path).c_str();
  }
  return Syscall(SYS_getxattr, path, "security.capability", nullptr, 0) > 0;
}

// Fingerprints of files that were found to be ordinary dynamic programs. Reading one again at each
// spawn would be a twentieth of all that profiling adds to it.
constinit std::array<std::atomic<uint64_t>, 8> known_dynamic = {};

uint64_t Fingerprint(const struct stat& status) {
  return Mix(Mix(Mix(Mix(0, status.st_dev), status.st_ino), status.st_size),
             ToNanos(status.st_ctim));
}

// For a script, sets `interpreter`, in which `name` may lie, and returns nothing.
std::optional<ProgramKind> InspectFile(const ProgramName& name, std::string_view library,
                                       FirstLine& interpreter) {
  struct stat status = {};
  const int error = ErrorOf(Syscall(SYS_newfstatat, name.directory, name.path, &status,
                                    name.flags & (AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)));
  // Opening a device or a pipe could have effects.
  if (error != 0 || !S_ISREG(status.st_mode) || name.path == nullptr) return ProgramKind::kMissing;
  const uint64_t fingerprint = Fingerprint(status);
  std::atomic<uint64_t>& known = known_dynamic[fingerprint % known_dynamic.size()];
  if (library.empty() && known == fingerprint)
    return GainsPrivilege(name, status) ? ProgramKind::kPrivileged : ProgramKind::kDynamic;
  const bool is_open = name.path[0] == 0;
  const File file(is_open ? -EBADF
                          : Syscall(SYS_openat, name.directory, name.path,
                                    O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  const int fd = is_open ? name.directory : file.fd();
  std::array<char, kFirstLineSize> start = {};
  Syscall(SYS_pread64, fd, start.data(), start.size(), 0);

  std::string_view line = BoundedText(start.data(), start.size());
  if (line.starts_with("#!")) {
    line.remove_prefix(2);
    line = Trim(ConsumeUntil(line, '\n'));
    interpreter.Assign({line.data(), std::min(line.find_first_of(" \t"), line.size())});
    return std::nullopt;
  }
  if (GainsPrivilege(name, status)) return ProgramKind::kPrivileged;
  if (!line.starts_with(ELFMAG) || start[EI_CLASS] != ELFCLASS64) return ProgramKind::kDynamic;
  Elf64_Ehdr header;
  std::memcpy(&header, start.data(), sizeof header);
  const ElfProgram program(fd, header);
  if (!program.Segment(PT_INTERP)) return ProgramKind::kStatic;
  known = fingerprint;
  return !library.empty() && program.Needs(library) ? ProgramKind::kLinked : ProgramKind::kDynamic;
}

ProgramKind InspectNamed(ProgramName name, std::string_view library) {
  FirstLine interpreter;
  for (int depth = 0; depth <= kMaxInterpreters; ++depth) {
    if (const std::optional<ProgramKind> kind = InspectFile(name, library, interpreter))
      return *kind;
    name = {interpreter.c_str()};
  }
  return ProgramKind::kMissing;
}

// Calls `visit` with each path at which `file` may be executed, until it returns true. Not inlined,
// as the path takes a page of a stack that may be small.
[[gnu::noinline]] bool FindAlongPath(std::string_view file, char** environment,
                                     absl::FunctionRef<bool(const char*)> visit) {
  std::string_view directories = file.find('/') == std::string_view::npos
                                     ? FindVariable(environment, "PATH").value_or("/bin:/usr/bin")
                                     : "";
  for (bool is_last = false; !is_last;) {
    is_last = directories.find(':') == std::string_view::npos;
    const std::string_view directory = ConsumeUntil(directories, ':');
    const Path path = {directory, directory.empty() ? "" : "/", file};
    if (Syscall(SYS_faccessat, AT_FDCWD, path.c_str(), X_OK) == 0 && visit(path.c_str())) {
      return true;
    }
  }
  return false;
}

bool IsPlainFile(const char* path) { return S_ISREG(StatusOf(path).st_mode); }

// Searches the segments of this process's program that have that type.
bool OwnProgramHolds(uint32_t type, std::string_view bytes) {
  const std::span segments(reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)),
                           getauxval(AT_PHNUM));
  const auto self = std::ranges::find(segments, uint32_t{PT_PHDR}, &Elf64_Phdr::p_type);
  if (self == segments.end()) return false;
  const char* const base = reinterpret_cast<const char*>(segments.data()) - self->p_vaddr;
  return std::ranges::any_of(segments, [&](const Elf64_Phdr& part) {
    const auto holds_part = [&](const Elf64_Phdr& load) {
      return load.p_type == PT_LOAD && (load.p_flags & PF_R) != 0 && load.p_vaddr <= part.p_vaddr &&
             part.p_vaddr + part.p_filesz <= load.p_vaddr + load.p_filesz;
    };
    return part.p_type == type && std::ranges::any_of(segments, holds_part) &&
           std::string_view(base + part.p_vaddr, part.p_filesz).find(bytes) !=
               std::string_view::npos;
  });
}

}  // namespace

ProgramKind InspectProgram(const ProgramName& name, std::string_view library) {
  const bool is_bare =
      name.is_searched && std::string_view(name.path).find('/') == std::string_view::npos;
  if (!is_bare) return InspectNamed(name, library);
  ProgramKind kind = ProgramKind::kMissing;
  FindAlongPath(name.path, environ, [&](const char* path) {
    kind = InspectNamed({path}, library);
    return kind != ProgramKind::kMissing;
  });
  return kind;
}

bool NamesProgram(char* const* argv, char** environment) {
  // Each costs a system call for each folder of PATH, and a linker may have thousands.
  constexpr size_t kMaxArguments = 64;
  if (argv == nullptr || argv[0] == nullptr) return false;
  for (size_t i = 1; i <= kMaxArguments && argv[i] != nullptr; ++i) {
    if (argv[i][0] != '-' && FindAlongPath(argv[i], environment, IsPlainFile)) return true;
  }
  return false;
}

bool IsGoProgram() {
  // The type and the owner in the header of its build id.
  return OwnProgramHolds(PT_NOTE, {"\4\0\0\0Go\0\0", 8});
}

// Go's linker drops a function that nothing calls, and names the rest even in a stripped program.
bool HasGoExec() { return OwnProgramHolds(PT_LOAD, {"\0syscall.Exec\0", 14}); }

}  // namespace profrt
