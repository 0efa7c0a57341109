#include "runtime/profiler/edge_time.h"

#include <elf.h>
#include <sys/auxv.h>

#include "runtime/base/hash.h"
#include "runtime/profiler/remainder.h"
#include "runtime/profiler/sampler.h"
#include "runtime/unwind/module.h"
#include "runtime/unwind/registers_x86_64.h"

namespace profrt {
namespace {

constinit uintptr_t exit_function = 0;

// An entry is a sample's id, below a check that it is this process's and of this generation.
uint64_t Entry(pid_t pid, SamplePlace place) { return Mix(place.salt, pid) << 32 | place.id; }

std::atomic_ref<uint64_t> EntryOf(const Store& store, pid_t pid) {
  return Shared(store.exits()[pid % store.exits().size()]);
}

bool HasEdges(const Session& session) {
  return current_thread != nullptr && process.is_hooked && !session.is_wall();
}

// A record of _exit alone, with only the labels that the whole tree has.
SamplePlace BareExit(const Generation& generation) {
  constexpr uint32_t kPercent = 100;
  const std::optional<Module> libc = Module::Containing(exit_function);
  const std::optional<Module::Segment> code =
      libc ? libc->CodeSegment(exit_function) : std::nullopt;
  if (!code) return {generation.salt(), 0};
  const Mapping mapping = {libc->name(), libc->BuildId(), code->file_offset,
                           code->range.end - code->range.begin};
  const uint32_t location =
      generation.InternLocation(&mapping, exit_function - code->range.begin, kPercent);
  std::array<Label, 1 + Labels::kCapacity> labels;
  size_t count = 0;
  const auto add = [&](std::string_view key, std::string_view value) {
    const Label label = {generation.InternString(key, kPercent),
                         generation.InternString(value, kPercent), 0};
    if (label.key != 0 && label.text != 0) labels[count++] = label;
  };
  add("imputed", "exit");
  config.labels.ForEach(add);
  return {generation.salt(), location == 0 ? 0
                                           : generation.InternSample(
                                                 {&location, 1}, {labels.data(), count}, kPercent)};
}

}  // namespace

void CountLoadTime(const Session& session, int64_t nanoseconds) {
  // More than this is the work of an unprofiled program that executed ours, and stays unseen.
  constexpr int64_t kMaxLoadNs = kNanosPerSecond / 4;
  const auto* const loader = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_BASE));
  if (nanoseconds <= 0 || nanoseconds > kMaxLoadNs || loader == nullptr || !HasEdges(session))
    return;
  const int64_t rounded_ns = RoundAtRandom(nanoseconds, session.store.period_ns());
  if (rounded_ns == 0) return;
  const ucontext_t context =
      ContextAt(reinterpret_cast<uintptr_t>(loader) + loader->e_entry, InitialStackPointer(), 0);
  RecordSample(session, *current_thread, context, rounded_ns, format::kEmptyText, Origin::kLoad);
}

void LeaveExitStack(const Session& session, ExitCall call) {
  if (call.function == nullptr || !HasEdges(session) ||
      process.counted_in != session.store.run_token()) {
    return;
  }
  const ucontext_t context = ContextAtEntry(reinterpret_cast<uintptr_t>(call.function), call.frame);
  const SamplePlace place =
      RecordSample(session, *current_thread, context, 0, format::kEmptyText, Origin::kExit);
  EntryOf(session.store, process.pid) = Entry(process.pid, place);
}

void NoteExitFunction(void (*function)(int)) {
  exit_function = reinterpret_cast<uintptr_t>(function);
}

void CountExitTime(const Session& session, pid_t child, int64_t nanoseconds) {
  const uint64_t entry = EntryOf(session.store, child);
  const SamplePlace place = {session.store.Current().salt(), static_cast<uint32_t>(entry)};
  const bool has_stack = entry != 0 && entry == Entry(child, place);
  if (has_stack) EntryOf(session.store, child) = 0;
  if (nanoseconds <= 0 || !HasEdges(session)) return;
  const int64_t rounded_ns = RoundAtRandom(nanoseconds, session.store.period_ns());
  if (rounded_ns == 0) return;
  // The host's filter is there to judge each thread, and this one is gone.
  if (!has_stack && session.filter.accepts != nullptr) return;
  static_cast<void>(
      RepeatSample(session, has_stack ? place : BareExit(session.store.Current()), rounded_ns));
}

}  // namespace profrt
