#include "runtime/accounting/load_and_exit.h"

#include <elf.h>
#include <sys/auxv.h>

#include "runtime/accounting/cpu_balance.h"
#include "runtime/arch/context.h"
#include "runtime/base/hash.h"
#include "runtime/format/thresholds.h"
#include "runtime/libc/modules.h"
#include "runtime/sample/code_locations.h"
#include "runtime/sample/sampler.h"
#include "runtime/sample/title.h"
#include "runtime/session/hooking.h"
#include "runtime/settings/own_config.h"

namespace profrt {
namespace {

constinit uintptr_t exit_function = 0;

// What a process leaves for its reaper: the id of a sample, or only that of its title.
enum class Left { kStack, kTitle };

// An entry is that id, below a check that it is this process's and of this generation.
uint64_t Entry(pid_t pid, Left left, SamplePlace place) {
  return Mix(place.salt + static_cast<uint64_t>(left), pid) << 32 | place.id;
}

std::atomic_ref<uint64_t> EntryOf(const Store& store, pid_t pid) {
  return Shared(store.exits()[pid % store.exits().size()]);
}

bool HasEdges(const Session& session) {
  return current_thread != nullptr && hooking.is_hooked && session.counts_cpu_time;
}

// A process and its reaper draw alike, by the pid. Low ones come again in each new pid namespace,
// and must not always have the same luck.
bool SharesDraw(pid_t pid) { return pid >= 1024; }

int64_t RoundExitTime(const Store& store, pid_t pid, int64_t nanoseconds) {
  return RoundAtRandom(nanoseconds, store.period_ns(),
                       SharesDraw(pid) ? Mix(store.run_token(), pid) : nanoseconds);
}

// A record of _exit alone.
uint32_t InternBareExit(const Generation& generation, pid_t child, uint32_t title) {
  const uint32_t location = InternFunctionAt(generation, exit_function);
  if (location == 0) return 0;
  std::array<Label, 5 + Labels::kCapacity> labels;
  size_t count = 0;
  const auto add = [&](std::string_view key, std::string_view value) {
    const Label label = {generation.InternString(key, format::room_for::kAnything),
                         generation.InternString(value, format::room_for::kAnything), 0};
    if (label.key != 0 && label.text != 0) labels[count++] = label;
  };
  labels[count++] = {format::kStateText, format::kSyscallText, 0};
  add("imputed", "exit");
  config.labels.ForEach(add);
  if (title != 0) labels[count++] = {format::kProcessText, title, 0};
  labels[count] = {format::kPidText, 0, static_cast<uint32_t>(child)};
  labels[count + 1] = {format::kTidText, 0, static_cast<uint32_t>(child)};
  const uint32_t id = config.has_ids
                          ? generation.InternSample({&location, 1}, {labels.data(), count + 2},
                                                    format::room_for::kIds)
                          : 0;
  return id != 0 ? id
                 : generation.InternSample({&location, 1}, {labels.data(), count},
                                           format::room_for::kAnything);
}

}  // namespace

void CountLoadTime(const Session& session, int64_t nanoseconds) {
  // More than this is the work of an unprofiled program that executed ours, and stays unseen.
  constexpr int64_t kMaxLoadNs = kNanosPerSecond / 4;
  const auto* const loader = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_BASE));
  if (nanoseconds <= 0 || nanoseconds > kMaxLoadNs || loader == nullptr || !HasEdges(session))
    return;
  const int64_t rounded_ns = RoundAtRandom(nanoseconds, session.store.period_ns(), nanoseconds);
  if (rounded_ns == 0) return;
  const ucontext_t context = ContextAt(reinterpret_cast<uintptr_t>(loader) + loader->e_entry,
                                       libc::InitialStackPointer(), 0);
  RecordSample(session, *current_thread, context, rounded_ns, format::kEmptyText, Origin::kLoad);
}

void NoteExitFunction(void (*function)(int)) {
  exit_function = reinterpret_cast<uintptr_t>(function);
}

void LeaveExitStack(const Session& session, ExitCall call) {
  if (!HasEdges(session)) return;
  // Ending a program takes less than loading and running it did. So most brief ones know that their
  // exit will not be counted, and are spared three page faults.
  if (!cpu_reporter.is_forked() && SharesDraw(OwnPid()) &&
      RoundExitTime(session.store, OwnPid(), cpu_reporter.reported_ns()) == 0) {
    return;
  }
  if (call.function == nullptr || !HasSampledProcess(session)) {
    const Generation generation = session.store.Current();
    // Most are never used, so they must not be what fills the file.
    const std::string_view text = CurrentTitle();
    const bool has_room = !generation.AreSamplesFullerThan(format::room_for::kIds);
    uint32_t title = has_room ? generation.InternString(text, format::room_for::kUnusedTitle) : 0;
    if (title == 0)
      title = generation.InternString(WithoutParticulars(text), format::room_for::kWholeTitle);
    EntryOf(session.store, OwnPid()) = Entry(OwnPid(), Left::kTitle, {generation.salt(), title});
    return;
  }
  const ucontext_t context = ContextAtEntry(reinterpret_cast<uintptr_t>(call.function), call.frame);
  const SamplePlace place =
      RecordSample(session, *current_thread, context, 0, format::kSyscallText, Origin::kExit);
  EntryOf(session.store, OwnPid()) = Entry(OwnPid(), Left::kStack, place);
}

void CountExitTime(const Session& session, pid_t child, int64_t nanoseconds) {
  const uint64_t entry = EntryOf(session.store, child);
  const Generation generation = session.store.Current();
  SamplePlace place = {generation.salt(), static_cast<uint32_t>(entry)};
  const bool has_stack = entry == Entry(child, Left::kStack, place);
  const bool has_title = entry == Entry(child, Left::kTitle, place);
  if (has_stack || has_title) EntryOf(session.store, child) = 0;
  if (nanoseconds <= 0 || !HasEdges(session) || session.store.IsPaused()) return;
  const int64_t rounded_ns = RoundExitTime(session.store, child, nanoseconds);
  // The host's predicate is there to judge each thread, and this one is gone.
  if (rounded_ns == 0 || (!has_stack && session.predicate.accepts != nullptr)) return;
  if (!has_stack) place.id = InternBareExit(generation, child, has_title ? place.id : 0);
  static_cast<void>(
      RepeatSample(session.store, place, ValuesOfTime(session.store, rounded_ns), {child, child}));
}

}  // namespace profrt
