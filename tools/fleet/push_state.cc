#include "tools/fleet/push_state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "absl/strings/str_replace.h"
#include "tools/base/destination.h"
#include "tools/base/status.h"
#include "tools/profile/gzip.h"
#include "tools/profile/read.h"
#include "tools/profile/version1.h"

namespace profrt::tools {
namespace {

namespace fs = std::filesystem;

constexpr char kFileName[] = "state";

enum Field : uint32_t { kVersion1Bookmark = 1, kUnnamed, kBacklog, kUpload, kBookmark };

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
    if (field == kVersion1Bookmark) {
      const auto packed = in.get_packed_uint64();
      const std::optional<Bookmark> bookmark =
          version1::ReadBookmark(std::vector<uint64_t>(packed.begin(), packed.end()));
      if (!bookmark) throw protozero::exception();
      state.bookmark = EncodeBookmark(*bookmark);
      continue;
    }
    const std::string value = in.get_bytes();
    if (field == kBookmark) state.bookmark = value;
    if (field == kUnnamed) state.unnamed.push_back(value);
    if (field == kBacklog) state.backlog.push_back(value);
    if (field == kUpload && !value.empty()) state.uploads.push_back(value);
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

// The profile's folder is often one that the server, or anyone, can write to.
absl::Status StateFolder::Claim() {
  const absl::StatusOr<Destination> place = Destination::Find(path_);
  PROFRT_RETURN_IF_ERROR(About(path_, place.status()));
  const auto not_ours = [&] {
    return absl::PermissionDeniedError(path_ + " is another user's, or open to all");
  };
  if (place->existing && place->existing->st_uid != geteuid()) return not_ours();
  const int parent = place->folder->fd();
  if (mkdirat(parent, place->name.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return SystemError("cannot create " + path_, errno == EROFS ? EACCES : errno);
  }
  absl::StatusOr<std::unique_ptr<InputFile>> folder = InputFile::OpenAt(
      parent, place->name, O_RDONLY | O_DIRECTORY | (place->is_descriptor ? 0 : O_NOFOLLOW));
  PROFRT_RETURN_IF_ERROR(About(path_, folder.status()));
  const struct stat& info = (*folder)->info();
  if (info.st_uid != geteuid() || (info.st_mode & S_IWOTH) != 0) return not_ours();
  if (flock((*folder)->fd(), LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? absl::AlreadyExistsError("another push is using " + path_)
                                : SystemError("cannot lock " + path_);
  }
  folder_ = *std::move(folder);
  return absl::OkStatus();
}

absl::StatusOr<PushState> StateFolder::Load() const {
  // The folder may be open to its group.
  const absl::StatusOr<std::unique_ptr<InputFile>> file =
      InputFile::OpenAt(folder_->fd(), kFileName, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) return PushState();
  PROFRT_RETURN_IF_ERROR(file.status());
  if (!S_ISREG((*file)->info().st_mode) || (*file)->info().st_uid != geteuid()) {
    return absl::PermissionDeniedError("is another user's, or not a regular file");
  }
  PROFRT_ASSIGN_OR_RETURN(bytes, (*file)->ReadAll(kMaxProfileBytes));
  return Parse(bytes);
}

absl::Status StateFolder::Save(const PushState& state) {
  // It may have been removed along with the profile.
  if (struct stat info = {}; fstat(folder_->fd(), &info) != 0 || info.st_nlink == 0) {
    PROFRT_RETURN_IF_ERROR(Claim());
  }
  std::string bytes;
  protozero::pbf_writer out(bytes);
  out.add_bytes(kBookmark, state.bookmark);
  for (const std::string& window : state.unnamed) out.add_bytes(kUnnamed, window);
  for (const std::string& sum : state.backlog) out.add_bytes(kBacklog, sum);
  for (const std::string& body : state.uploads) out.add_bytes(kUpload, body);

  return About(path_, ReplaceFile(folder_->fd(), kFileName, absl::StrCat(kFileName, ".new"),
                                  S_IRUSR | S_IWUSR, Gzip(bytes)));
}

}  // namespace profrt::tools
