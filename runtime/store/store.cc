#include "runtime/store/store.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "runtime/base/hash.h"
#include "runtime/base/syscall.h"

namespace profrt {

// A kept filter is a word with its number of steps, written last, and then the steps.
static_assert(sizeof(sock_filter) == format::kWordSize);

Store::Store(uint8_t* file, const format::Header& settings, bool is_inherited)
    : file_(file),
      run_token_(settings.run_token),
      period_ns_(static_cast<int64_t>(settings.period_ns)),
      fault_period_(std::clamp<uint64_t>(settings.fault_period, format::kMinFaultPeriod,
                                         format::kMaxFaultPeriod)),
      mode_(settings.mode),
      is_inherited_(is_inherited),
      layout_(static_cast<uint32_t>(settings.file_size)) {}

void Store::Unmap() {
  Syscall(SYS_munmap, file_, mapping().size());
  file_ = nullptr;
}

void Store::Detach() const {
  // Pages that can be used would all be made and locked, if the host has asked for that.
  Syscall(SYS_mmap, file_, mapping().size(),
          are_new_pages_locked ? PROT_NONE : PROT_READ | PROT_WRITE,
          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void Store::NoteInterpreter(format::Language language, std::string_view version,
                            std::string_view module_path, format::InterpreterStatus status) const {
  const uint64_t kind = static_cast<uint64_t>(language) << 32 | static_cast<uint64_t>(status);
  const uint64_t hash = HashText(HashText(kind, version), module_path) | 1;
  const std::span notes(
      reinterpret_cast<format::InterpreterNote*>(OwnFile() + layout_.interpreters.begin),
      layout_.interpreters.size() / sizeof(format::InterpreterNote));
  for (format::InterpreterNote& note : notes) {
    uint64_t seen = Shared(note.hash);
    if (seen == 0 && Shared(note.hash).compare_exchange_strong(seen, hash)) seen = hash;
    if (seen != hash) continue;
    if (Shared(note.is_whole) != 0) return;
    // Whoever claimed it may have died. If not, we both write the same bytes.
    note.language = language;
    note.status = status;
    std::copy_n(version.begin(), std::min(version.size(), note.version.size() - 1),
                note.version.begin());
    std::copy_n(module_path.begin(), std::min(module_path.size(), note.module_path.size() - 1),
                note.module_path.begin());
    Shared(note.is_whole) = 1;
    return;
  }
}

void Store::AllocateFully() const {
  if (Shared(header().fully_allocated) != 0) return;
  if (Syscall(SYS_madvise, file_, mapping().size(), MADV_POPULATE_WRITE) == 0) {
    Shared(header().fully_allocated) = 1;
  }
}

void Store::KeepFilter(std::span<const sock_filter> program) const {
  bool is_kept = false;
  std::ignore = ForEachFilter([&](std::span<const sock_filter> kept) {
    is_kept = is_kept || (kept.size() == program.size() &&
                          std::memcmp(kept.data(), program.data(), program.size_bytes()) == 0);
  });
  if (is_kept) return;
  const std::span<uint64_t> words = Words(layout_.filters);
  const uint64_t first =
      Shared(header().filter_bytes).fetch_add(format::kWordSize + program.size_bytes()) /
      format::kWordSize;
  if (first + 1 + program.size() > words.size()) return;
  std::memcpy(&words[first + 1], program.data(), program.size_bytes());
  Shared(words[first]) = program.size();
}

bool Store::ForEachFilter(absl::FunctionRef<void(std::span<const sock_filter>)> visit) const {
  const std::span<uint64_t> words = Words(layout_.filters);
  const uint64_t used = Shared(header().filter_bytes) / format::kWordSize;
  if (used > words.size()) return false;
  for (uint64_t at = 0; at < used;) {
    const uint64_t steps = Shared(words[at]);
    // Still being written by another process, which hides where the next one starts.
    if (steps == 0 || steps >= used - at) return false;
    visit({reinterpret_cast<const sock_filter*>(&words[at + 1]), steps});
    at += 1 + steps;
  }
  return true;
}

}  // namespace profrt
