#include "tools/fleet/push_state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "tools/profile/gzip.h"
#include "tools/profile/input_file.h"
#include "tools/profile/read.h"
#include "tools/profile/status.h"

namespace profrt::tools {
namespace {

namespace fs = std::filesystem;

enum Field : uint32_t { kBookmark = 1, kUnnamed, kBacklog, kUpload };

// Empty if the user has no home.
fs::path UsersStateFolder() {
  const char* const state = std::getenv("XDG_STATE_HOME");
  const char* const home = std::getenv("HOME");
  if (state != nullptr && *state == '/') return fs::path(state) / "profrt";
  return home != nullptr && *home == '/' ? fs::path(home) / ".local/state/profrt" : fs::path();
}

absl::StatusOr<PushState> Parse(std::string_view bytes) try {
  if (!IsGzip(bytes)) return absl::DataLossError("damaged");
  PROFRT_ASSIGN_OR_RETURN(unpacked, Gunzip(bytes, kMaxProfileBytes));
  PushState state;
  for (protozero::pbf_reader in(unpacked.bytes().data(), unpacked.size); in.next();) {
    if (in.wire_type() != protozero::pbf_wire_type::length_delimited) throw protozero::exception();
    const uint32_t field = in.tag();
    if (field == kBookmark) {
      const auto numbers = in.get_packed_uint64();
      state.bookmark.assign(numbers.begin(), numbers.end());
      continue;
    }
    const std::string value = in.get_bytes();
    if (field == kUnnamed) state.unnamed.push_back(value);
    if (field == kBacklog) state.backlog.push_back(value);
    if (field == kUpload) state.upload = value;
  }
  return state;
} catch (const protozero::exception&) {
  return absl::DataLossError("damaged");
}

}  // namespace

absl::StatusOr<std::unique_ptr<StateFolder>> StateFolder::Open(const std::string& profile_path,
                                                               const std::string& given) {
  auto folder = std::make_unique<StateFolder>(given.empty() ? profile_path + ".push" : given);
  absl::Status status = folder->Claim();
  const bool is_closed_to_us = absl::IsPermissionDenied(status);
  if (const fs::path own = UsersStateFolder(); given.empty() && is_closed_to_us && !own.empty()) {
    std::error_code error;
    fs::create_directories(own, error);
    const std::string name = fs::weakly_canonical(fs::absolute(profile_path), error);
    folder = std::make_unique<StateFolder>(own /
                                           absl::StrReplaceAll(name, {{"%", "%25"}, {"/", "%2F"}}));
    status = folder->Claim();
  }
  if (status.ok()) return folder;
  return absl::Status(status.code(),
                      absl::StrCat(status.message(), "; --state DIR names another folder"));
}

StateFolder::~StateFolder() {
  if (fd_ >= 0) close(fd_);
}

absl::Status StateFolder::Claim() {
  if (mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return SystemError("cannot create " + path_, errno == EROFS ? EACCES : errno);
  }
  int fd = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const absl::Cleanup closer = [&fd] {
    if (fd >= 0) close(fd);
  };
  struct stat named = {};
  struct stat info = {};
  if (fd < 0 || fstat(fd, &info) != 0 || lstat(path_.c_str(), &named) != 0) {
    return SystemError("cannot open " + path_);
  }
  // The profile's folder is often one that the server, or anyone, can write to.
  if (info.st_uid != geteuid() || (named.st_uid != geteuid() && named.st_uid != 0) ||
      (info.st_mode & S_IWOTH) != 0) {
    return absl::PermissionDeniedError(path_ + " is another user's, or open to all");
  }
  if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? absl::AlreadyExistsError("another push is using " + path_)
                                : SystemError("cannot lock " + path_);
  }
  std::swap(fd, fd_);
  return absl::OkStatus();
}

// Through the descriptor, so that nobody can put another folder in its place.
std::string StateFolder::FilePath() const { return absl::StrCat("/proc/self/fd/", fd_, "/state"); }

absl::StatusOr<PushState> StateFolder::Load() const {
  const absl::StatusOr<std::unique_ptr<InputFile>> file = InputFile::OpenRegular(FilePath());
  if (absl::IsNotFound(file.status())) return PushState();
  PROFRT_RETURN_IF_ERROR(file.status());
  PROFRT_ASSIGN_OR_RETURN(bytes, (*file)->ReadAll(kMaxProfileBytes));
  return Parse(bytes);
}

absl::Status StateFolder::Save(const PushState& state) {
  // It may have been removed along with the profile.
  if (struct stat info = {}; fstat(fd_, &info) != 0 || info.st_nlink == 0) {
    PROFRT_RETURN_IF_ERROR(Claim());
  }
  std::string bytes;
  protozero::pbf_writer out(bytes);
  out.add_packed_uint64(kBookmark, state.bookmark.begin(), state.bookmark.end());
  for (const std::string& window : state.unnamed) out.add_bytes(kUnnamed, window);
  for (const std::string& sum : state.backlog) out.add_bytes(kBacklog, sum);
  out.add_bytes(kUpload, state.upload);

  const std::string temporary = FilePath() + ".new";
  std::ofstream file(temporary, std::ios::binary);
  chmod(temporary.c_str(), S_IRUSR | S_IWUSR);
  file << Gzip(bytes);
  file.close();
  if (file && rename(temporary.c_str(), FilePath().c_str()) == 0) return absl::OkStatus();
  absl::Status status = SystemError("cannot write to " + path_);
  unlink(temporary.c_str());
  return status;
}

}  // namespace profrt::tools
