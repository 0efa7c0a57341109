#include "tools/symbolize/module.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace profrt::tools {
namespace {

constexpr char kVdso[] = "[vdso]";

bool HasDwarf(const ElfFile* file) {
  return file != nullptr && (file->FindSection(".debug_info") != nullptr ||
                             file->FindSection(".zdebug_info") != nullptr);
}

}  // namespace

Module::Module(const SearchPaths& paths, const std::string& path, const std::string& build_id,
               int64_t run_start_ns)
    : path_(absl::StripSuffix(path, " (deleted)")),
      build_id_(absl::AsciiStrToLower(build_id)),
      name_(path_.empty() ? "[unknown]" : path_.substr(path_.rfind('/') + 1)) {
  absl::StatusOr<std::unique_ptr<ElfFile>> binary = OpenBinary(paths, run_start_ns);
  const absl::Status opening = binary.status();
  if (opening.ok()) binary_ = std::move(*binary);
  if (!HasDwarf(binary_.get())) debug_ = FindDebugFile(paths);
  ElfFile* dwarf = debug_ ? debug_.get() : binary_.get();
  if (HasDwarf(dwarf)) dwarf->StartUnpacking();
  symbols_ = SymbolTable(binary_.get(), debug_.get());
  if (HasDwarf(dwarf)) OpenDebugInfo(paths, *dwarf);

  const std::string which = build_id_.empty() ? "" : absl::StrCat(" (build id ", build_id_, ")");
  if (path_ == kVdso) {
    hint_ = absl::StrCat("the kernel's debug symbols would name them", which);
  } else if (binary_) {
    hint_ = absl::StrCat("it is stripped", which,
                         "; install its package's -dbgsym or -debuginfo, or use --debug-dir or "
                         "DEBUGINFOD_URLS");
  } else {
    hint_ = absl::StrCat(opening.message(), "; give the build that ran", which,
                         " with --sysroot or --debug-dir");
  }
}

absl::StatusOr<std::unique_ptr<ElfFile>> Module::OpenBinary(const SearchPaths& paths,
                                                            int64_t run_start_ns) const {
  if (path_ == kVdso) {
    std::unique_ptr<ElfFile> vdso = ElfFile::OwnVdso();
    if (vdso && !build_id_.empty() && vdso->build_id() == build_id_) return vdso;
    return absl::NotFoundError("it is another kernel's");
  }
  absl::StatusOr<std::unique_ptr<ElfFile>> file = ElfFile::Open(InSysroot(paths.sysroot, path_));
  // The runtime escapes bytes that are not UTF-8.
  if (std::string raw; !file.ok() && absl::CUnescape(path_, &raw) && raw != path_) {
    file = ElfFile::Open(InSysroot(paths.sysroot, raw));
  }
  if (build_id_.empty()) {
    if (file.ok() && run_start_ns != 0 && (*file)->modified_ns() > run_start_ns) {
      return absl::FailedPreconditionError(
          "it has no build id and was written after the run began");
    }
    return file;
  }
  if (file.ok() && (*file)->build_id() == build_id_) return file;
  // The build id proves a copy right, wherever it is.
  std::vector<std::string> copies = {path_};
  for (const std::string& dir : paths.debug_dirs) copies.push_back(dir + "/" + name_);
  for (const std::string& copy : copies) {
    if (std::unique_ptr<ElfFile> same = OpenWithBuildId(copy, build_id_)) return same;
  }
  if (file.ok()) return absl::FailedPreconditionError("it was replaced since the run");
  return file;
}

std::unique_ptr<ElfFile> Module::FindDebugFile(const SearchPaths& paths) const {
  std::unique_ptr<ElfFile> file = FindByBuildId(paths, binary_ ? binary_->build_id() : build_id_);
  if (!file && binary_) file = FindByDebugLink(paths, *binary_, path_);
  if (!file) file = FetchFromDebuginfod(build_id_);
  if (!file && binary_) file = binary_->MiniDebugInfo();
  return file;
}

void Module::OpenDebugInfo(const SearchPaths& paths, ElfFile& dwarf) {
  const auto find_shared = [&](const std::string& path, const std::string& build_id) {
    std::error_code ignored;
    const std::string place =
        path.starts_with('/')
            ? InSysroot(paths.sysroot, path)
            : (std::filesystem::canonical(dwarf.path(), ignored).parent_path() / path).string();
    std::unique_ptr<ElfFile> file = OpenWithBuildId(place, build_id);
    if (!file) file = OpenWithBuildId(path, build_id);
    if (!file) file = FindByBuildId(paths, build_id);
    return file ? std::move(file) : FetchFromDebuginfod(build_id);
  };
  debug_info_ = std::make_unique<DebugInfo>(dwarf, find_shared);
}

bool Module::Changed() const {
  return (binary_ && binary_->Changed()) || (debug_ && debug_->Changed());
}

bool Module::InLinkerStubs(uint64_t address) const {
  return std::ranges::any_of((binary_ ? binary_ : debug_)->sections(), [&](const Section& section) {
    return (section.name.starts_with(".plt") || section.name == ".iplt") &&
           address - section.header.sh_addr < section.header.sh_size;
  });
}

std::vector<Frame> Module::Find(uint64_t file_offset, uint64_t offset, bool& unnamed) {
  std::optional<uint64_t> address;
  if (binary_) address = binary_->LinkedAddress(file_offset, offset);
  if (!address && debug_) address = debug_->LinkedAddressInOnlyCode(file_offset, offset);

  std::vector<Frame> frames;
  if (address && debug_info_) frames = debug_info_->Find(*address);
  if (frames.empty()) frames.emplace_back();
  // An inlined function with no name is left to its caller.
  frames.erase(std::remove_if(frames.begin(), frames.end() - 1,
                              [](const Frame& frame) { return frame.symbol.empty(); }),
               frames.end() - 1);
  std::string& symbol = frames.back().symbol;
  if (address) {
    if (const std::string_view linked = symbols_.Find(*address); !linked.empty()) symbol = linked;
    if (symbol.empty() && InLinkerStubs(*address)) symbol = absl::StrCat(name_, "@plt");
  }
  if (symbol.empty()) {
    unnamed = true;
    uint64_t start = address.value_or(file_offset + offset);
    if (address && binary_) start = binary_->UnwindRangeStart(start).value_or(start);
    symbol = absl::StrCat(name_, "+0x", absl::Hex(start));
  }
  return frames;
}

}  // namespace profrt::tools
