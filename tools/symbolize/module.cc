#include "tools/symbolize/module.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tools/symbolize/machine_code.h"

namespace profrt::tools {

Module::Module(const std::shared_ptr<const Search>& search, BinaryId id)
    : id_(std::move(id)),
      binary_(FindBinary(*search, id_)),
      debug_files_(search, id_, binary_, DebugFiles::Network::kOn) {
  ElfFile* const binary = binary_.file.get();
  if (binary == nullptr || !binary->HasDwarf()) {
    debug_ = debug_files_.FindDebugFile();
    if (!debug_ && binary != nullptr) debug_ = binary->MiniDebugInfo();
  }
  ElfFile* const dwarf = debug_ ? debug_.get() : binary;
  const bool has_dwarf = dwarf != nullptr && dwarf->HasDwarf();
  if (has_dwarf) dwarf->StartUnpacking();
  symbols_ = SymbolTable(binary, debug_.get());
  if (binary != nullptr && id_.name().starts_with("libc.so"))
    cancellation_helpers_ = FindCancellationHelpers(*binary);
  if (!has_dwarf) return;
  shared_ = debug_files_.FindShared(*dwarf);
  if (!shared_ && DebugFiles::NeedsShared(*dwarf)) return;
  debug_info_ = std::make_unique<DebugInfo>(
      *dwarf, shared_.get(),
      [this, dwarf](const Skeleton& skeleton) { return debug_files_.FindSplit(*dwarf, skeleton); });
}

std::string Module::Hint() const {
  const std::string which =
      id_.build_id.empty() ? "" : absl::StrCat(" (build id ", id_.build_id, ")");
  if (id_.path == kVdso) return absl::StrCat("the kernel's debug symbols would name them", which);
  if (binary_.file && (binary_.trouble.empty() || !binary_.file->IsLoadedImage())) {
    return absl::StrCat("it is stripped", which,
                        "; install its package's -dbgsym or -debuginfo, or use --debug-dir or "
                        "DEBUGINFOD_URLS");
  }
  return absl::StrCat(binary_.trouble,
                      which.empty()
                          ? "; link it with --build-id, so that a copy can be matched"
                          : "; give the build that ran" + which + " with --sysroot or --debug-dir");
}

std::vector<std::string> Module::Notices() const {
  using Source = Binary::Source;
  std::vector<std::string> notices;
  const auto add = [&](const std::string& text) {
    notices.push_back(absl::StrCat(id_.path, ": ", text));
  };
  if (id_.path == kVdso || id_.path.empty()) return notices;
  if (!found()) {
    add(binary_.trouble + ", so its functions have no names");
  } else if (binary_.source == Source::kInPlace) {
    if (!binary_.file->file()->IsAt(binary_.file->path())) {
      add("it has gone or was replaced; names still come from the build that ran");
    }
  } else if (!binary_.trouble.empty()) {
    add(absl::StrCat(binary_.trouble, "; names come from ",
                     binary_.source == Source::kKept ? "the copy that `profrt record` kept"
                     : binary_.source == Source::kProcess
                         ? "a process that still runs it"
                         : (binary_.file ? binary_.file : debug_)->path()));
  }
  if (std::ranges::any_of(std::array{binary_.file.get(), debug_.get(), shared_.get()},
                          [](const ElfFile* file) { return file && file->lost_a_section(); })) {
    add("lines or inlined frames are missing, as its DWARF is damaged or packed in an unknown way");
  }
  notices.insert(notices.end(), debug_files_.notices().begin(), debug_files_.notices().end());
  return notices;
}

bool Module::Changed() const {
  return (binary_.file && binary_.file->Changed()) || (debug_ && debug_->Changed());
}

std::string_view Module::StubTarget(uint64_t address) {
  if (!stubs_) stubs_.emplace(binary_.file ? *binary_.file : *debug_, symbols_);
  return stubs_->Find(address);
}

std::string Module::StubName(uint64_t address) {
  if (!LinkerStubs::AreAt(binary_.file ? *binary_.file : *debug_, address)) return "";
  const std::string_view target = StubTarget(address);
  return (target.empty() ? id_.name() : std::string(target)) + "@plt";
}

bool Module::IsCancellationHelper(uint64_t address) const {
  return !cancellation_helpers_.empty() &&
         cancellation_helpers_.contains(binary_.file->UnwindRangeStart(address).value_or(0));
}

bool Module::IsCancellationHelper(uint64_t file_offset, uint64_t offset) const {
  return !cancellation_helpers_.empty() &&
         IsCancellationHelper(binary_.file->LinkedAddress(file_offset, offset).value_or(0));
}

std::string Module::CalleeAt(uint64_t file_offset, uint64_t offset) {
  const ElfFile* const file = binary_.file.get();
  const std::optional<uint64_t> last =
      file ? file->LinkedAddress(file_offset, offset) : std::nullopt;
  const std::optional<uint64_t> target = last ? DirectTargetBefore(*file, *last + 1) : std::nullopt;
  if (!target) return "";
  if (IsCancellationHelper(*target)) return kCancellationHelper;
  return std::string(LinkerStubs::AreAt(*file, *target) ? StubTarget(*target)
                                                        : symbols_.Find(*target));
}

std::vector<Frame> Module::Find(uint64_t file_offset, uint64_t offset, bool& unnamed) {
  const ElfFile* const binary = binary_.file.get();
  std::optional<uint64_t> address;
  if (binary != nullptr) address = binary->LinkedAddress(file_offset, offset);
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
    if (std::string stub = StubName(*address); !stub.empty()) symbol = std::move(stub);
    if (symbol.empty() && IsCancellationHelper(*address)) symbol = kCancellationHelper;
  }
  if (symbol.empty()) {
    unnamed = true;
    uint64_t start = address.value_or(file_offset + offset);
    if (address && binary != nullptr) start = binary->UnwindRangeStart(start).value_or(start);
    symbol = absl::StrCat(id_.name(), "+0x", absl::Hex(start));
  }
  return frames;
}

}  // namespace profrt::tools
