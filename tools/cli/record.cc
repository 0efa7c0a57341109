#include "tools/cli/record.h"

#include <gelf.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "runtime/settings/config.h"
#include "tools/base/output.h"
#include "tools/base/status.h"
#include "tools/base/text.h"
#include "tools/cli/child.h"
#include "tools/cli/keeping.h"
#include "tools/cli/outside_tree.h"
#include "tools/profile/coverage.h"
#include "tools/profile/read.h"
#include "tools/render/coverage_text.h"
#include "tools/symbolize/elf_file.h"
#include "tools/symbolize/kept_files.h"

namespace profrt::tools {
namespace {

namespace fs = std::filesystem;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void AddToList(const char* name, const std::string& entry) {
  const std::string old = Variable(name);
  setenv(name, (old.empty() ? entry : old + ":" + entry).c_str(), 1);
}

absl::StatusOr<fs::path> FindLibrary() {
  std::error_code error;
  const fs::path prefix = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  // The last is the top of Bazel's output tree.
  for (const char* dir : {"lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64", ".."}) {
    for (const char* name : {"libprofrt.so.0", "libprofrt.so"}) {
      const fs::path library = (prefix / dir / name).lexically_normal();
      if (fs::is_regular_file(library, error)) return library;
    }
  }
  return absl::NotFoundError(absl::StrCat("cannot find libprofrt.so in ", (prefix / "lib").string(),
                                          "; install it beside this program"));
}

absl::Status PrepareEnvironment(const RecordOptions& options, const std::string& output) {
  PROFRT_ASSIGN_OR_RETURN(library, FindLibrary());
  // The loader splits LD_PRELOAD at spaces too. It goes last because sanitizers must be first.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) AddToList("LD_LIBRARY_PATH", library.parent_path());
  AddToList("LD_PRELOAD", has_space ? library.filename() : library);
  setenv("PROFRT_OUT", fs::absolute(output).c_str(), 1);
  unsetenv("PROFRT_RUN");  // This is a new run, even if we are part of another.
  for (const auto& [name, value] : options.settings) {
    if (!value.empty()) setenv(name.c_str(), value.c_str(), 1);
  }
  return absl::OkStatus();
}

std::string FindProgram(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  for (const absl::string_view dir : absl::StrSplit(Variable("PATH"), ':')) {
    std::string path = fs::path(std::string(dir)) / name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return name;
}

// The loader, run as a command, has no interpreter either. Unlike a static program it is a library.
bool IsLoader(const ElfFile& program) {
  const Section* dynamic = program.FindSection(".dynamic");
  Elf_Data* data = dynamic == nullptr ? nullptr : elf_getdata(dynamic->handle, nullptr);
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
    if (entry.d_tag == DT_SONAME) return true;
  }
  return false;
}

// Why the loader cannot have preloaded the library into the program; empty if it can.
std::string WhyNotPreloaded(const std::string& name) {
  const std::string path = FindProgram(name);
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) return "";
  const std::string ignored =
      ", so the loader ignores LD_PRELOAD; run it as its own user and group";
  if ((info.st_mode & S_ISUID) != 0 && info.st_uid != getuid())
    return name + " is setuid" + ignored;
  if ((info.st_mode & S_ISGID) != 0 && info.st_gid != getgid())
    return name + " is setgid" + ignored;
  if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) {
    return name + " has file capabilities, so the loader ignores LD_PRELOAD";
  }
  const absl::StatusOr<std::unique_ptr<ElfFile>> program = ElfFile::Open(path);
  if (!program.ok() || IsLoader(**program)) return "";
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr((*program)->elf(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_INTERP) return "";
  }
  return name + " is statically linked, so it cannot load the profiler; link it dynamically";
}

// Tells a profile that this run wrote to from one that was there before.
std::pair<uint64_t, int64_t> Fingerprint(const absl::StatusOr<Profile>& profile) {
  if (!profile.ok() || !profile->header) return {};
  return {profile->header->run_token, profile->Total()};
}

absl::StatusOr<Profile> ReadIfRegular(const std::string& path) {
  if (std::error_code error; !fs::is_regular_file(path, error)) return absl::NotFoundError("");
  return ReadProfile(path);
}

void Summarize(const Coverage& coverage, bool is_empty, const std::string& output) {
  for (const std::string& loss : LossLines(coverage)) Say(loss);
  Say(CoverageLine(coverage));
  Say(is_empty ? "nothing was sampled, so " + output + " has no stacks"
               : "next: profrt report " + ForShell(output));
}

}  // namespace

std::string FindBadSetting(const RecordOptions& options) {
  // The first of a name counts, so the options go first.
  std::vector<std::string> given;
  for (const auto& [name, value] : options.settings) {
    if (!value.empty()) given.push_back(absl::StrCat(name, "=", value));
  }
  std::vector<char*> environment;
  for (std::string& setting : given) environment.push_back(setting.data());
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);
  Labels::Storage labels = {};
  Config config = {.labels = Labels(&labels), .problem = {}};
  config.Read(environment.data());
  if (config.problem.variable.empty()) return std::string(CacheLimit().status().message());

  const std::string name(config.problem.variable);
  const auto option = options.settings.find(name);
  const bool is_option = option != options.settings.end() && !option->second.empty();
  return absl::StrCat(
      is_option ? "--" + absl::AsciiStrToLower(name.substr(name.find('_') + 1)) + " " : name + "=",
      std::string(config.problem.value.view()), " is not valid; use ",
      std::string(config.problem.allowed));
}

absl::StatusOr<int> RunRecord(const RecordOptions& options) {
  std::string output = options.output.empty() ? Variable("PROFRT_OUT") : options.output;
  if (output.empty()) output = "profrt.prof";
  const std::string& program = options.command.front();
  // The runtime would run the command unprofiled, and a long run would be wasted.
  std::error_code error;
  if (output == kStandardOutput || fs::is_other(output, error) || fs::is_symlink(output, error)) {
    return absl::InvalidArgumentError(output + ": the profile must be a regular file");
  }
  PROFRT_RETURN_IF_ERROR(CheckOutput(output, {FindProgram(program)}));
  PROFRT_RETURN_IF_ERROR(PrepareEnvironment(options, output));
  const std::pair<uint64_t, int64_t> before = Fingerprint(ReadIfRegular(output));
  const std::string obstacle = WhyNotPreloaded(program);  // Now, as it may be replaced.
  PROFRT_ASSIGN_OR_RETURN(cache_limit, CacheLimit());
  Keeping keeping(output, cache_limit);

  OutsideTree outside(options.command);
  PROFRT_ASSIGN_OR_RETURN(ending, RunChild(outside.command(), [&] { keeping.Start(); }));
  keeping.Stop();
  if (ending.exec_error != 0) {
    Say(absl::StrCat("cannot run ", program, ": ", ErrorText(ending.exec_error)));
    return ending.exec_error == ENOENT ? kCommandNotFound : kCannotExecute;
  }
  outside.Settle(output);
  absl::StatusOr<Profile> profile = ReadIfRegular(output);
  if (profile.ok() && Fingerprint(profile) != before && outside.HasProgramIn(*profile)) {
    if (!obstacle.empty() && !outside.has_joined_later())
      Say("only programs that it ran were sampled: " + obstacle);
    const Coverage coverage = MeasureCoverage(*profile);
    const bool is_empty = profile->samples.empty();
    keeping.Finish(*std::move(profile));
    Summarize(coverage, is_empty, output);
  } else if (absl::IsDataLoss(profile.status())) {
    Say(std::string(profile.status().message()));
  } else {
    Say("nothing was sampled: " +
        (obstacle.empty() ? program + " did not write to " + output : obstacle));
  }
  return EndLike(ending.wait_status);
}

}  // namespace profrt::tools
