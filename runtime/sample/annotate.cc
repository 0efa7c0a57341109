#include "runtime/sample/annotate.h"

#include <sys/prctl.h>

#include <algorithm>
#include <atomic>

#include "runtime/base/hash.h"
#include "runtime/base/placement.h"
#include "runtime/format/thresholds.h"
#include "runtime/sample/sample_state.h"
#include "runtime/sample/title.h"
#include "runtime/settings/own_config.h"

namespace profrt {
namespace {

static_assert(7 + 2 * Labels::kCapacity <= kMaxSampleLabels);

// Of threads, by other threads.
PROFRT_CHILD_PAGE constinit std::atomic<uint32_t> rename_count = 0;

std::string_view LastName(const Thread& thread) {
  return BoundedText(thread.name.data(), thread.name.size() - 1);
}

// Hooks see most renames. A write to /proc/self/comm is found by asking again now and then.
[[gnu::hot]] void RefreshName(Thread& thread) {
  SampleState& own = SampleState::Of(thread);
  const uint32_t renames = rename_count.load(std::memory_order_relaxed);
  if (own.samples_until_name-- == 0 || own.renames != renames) [[unlikely]] {
    own.samples_until_name = kSamplesPerCheck - 1;
    own.renames = renames;
    Syscall(SYS_prctl, PR_GET_NAME, thread.name.data());
  }
}

}  // namespace

void NoteRename(const char* name) {
  if (name == nullptr || current_thread == nullptr) {
    ++rename_count;
    return;
  }
  ThreadName copy = {};
  std::ranges::copy(BoundedText(name, copy.size() - 1), copy.begin());
  current_thread->name = copy;
}

void DoubtName(Thread& thread) { SampleState::Of(thread).samples_until_name = 0; }

[[gnu::hot]] SampleLabels::SampleLabels(const Generation& generation, Thread& thread,
                                        format::FixedString state, Origin origin)
    : generation_(generation) {
  SampleState& own = SampleState::Of(thread);
  const bool is_own = origin != Origin::kPooled;
  const bool is_usual = origin <= Origin::kUnfairTick && &thread == current_thread;
  // Each choice is a run of labels_: the short title, those that all have, the whole title, the ids
  // and the thread's own.
  const Titles titles = InternTitles(is_usual ? &own.title_string : nullptr);
  Add(format::kProcessText, titles.short_id);
  const size_t common = label_count_;
  if (is_own && &thread == current_thread) RefreshName(thread);
  if (is_own)
    Add(format::kThreadText, is_usual ? InternOwnName(thread) : InternValue(LastName(thread)));
  Add(format::kStateText, state);
  if (origin != Origin::kSampled) [[unlikely]] {
    constexpr std::array<std::string_view, 7> kValues = {"",        "tick",   "load",     "exit",
                                                         "overdue", "pooled", "estimated"};
    AddCaveat(origin == Origin::kUnfairTick ? "bias" : "imputed",
              kValues[static_cast<size_t>(origin)]);
  }
  config.labels.ForEach([&](std::string_view key, std::string_view value) {
    if (!is_own || !thread.labels.Find(key)) Add(key, value);
  });
  const size_t fewest = label_count_;
  Add(format::kProcessText, titles.whole_id);
  const size_t without_ids = label_count_;
  if (is_own) ids_ = {OwnPid(), thread.tid};
  if (config.has_ids && is_own) {
    labels_[label_count_++] = {format::kPidText, 0, static_cast<uint32_t>(OwnPid())};
    labels_[label_count_++] = {format::kTidText, 0, static_cast<uint32_t>(thread.tid)};
  }
  const size_t with_ids = label_count_;
  if (is_own)
    thread.labels.ForEach([&](std::string_view key, std::string_view value) { Add(key, value); });

  format::Step step = has_merged_ ? format::kLabelValuesMerged : format::kFullDetail;
  const auto offer = [&](size_t begin, size_t end, uint32_t percent, format::Step next_step) {
    choices_[choice_count_++] = {{labels_.data() + begin, end - begin}, percent, step};
    step = next_step;
  };
  if (label_count_ > with_ids)
    offer(common, label_count_, format::room_for::kOwnLabels, format::kLabelsDropped);
  if (with_ids > without_ids) {
    offer(common, with_ids, format::room_for::kIds, format::kIdsDropped);
  } else if (titles.short_id != titles.whole_id) {
    offer(common, with_ids, format::room_for::kIds, std::max(step, format::kLabelValuesMerged));
  }
  offer(0, fewest, format::room_for::kExactLeaf, format::kLeafRounded);
}

// A title that names a client's port is as good as a pid, so it goes when the ids do.
[[gnu::hot]] SampleLabels::Titles SampleLabels::InternTitles(RememberedString* remembered) {
  const std::string_view title = CurrentTitle();
  const uint64_t key = HashText(generation_.salt(), title);
  const bool is_remembered = remembered != nullptr && remembered->key == key;
  const bool has_room = !generation_.AreSamplesFullerThan(format::room_for::kIds);
  if (is_remembered && has_room) [[likely]]
    return {remembered->id, remembered->id};

  const std::string_view start = WithoutParticulars(title);
  const bool is_short = start.size() == title.size();
  const uint32_t percent =
      is_short ? format::room_for::kLabelValue : (has_room ? format::room_for::kWholeTitle : 0);
  const uint32_t whole_id =
      is_remembered ? remembered->id : generation_.InternString(title, percent);
  if (whole_id == 0) {
    has_merged_ = true;
    const uint32_t id = InternValue(start);
    return {id, id};
  }
  if (remembered != nullptr) *remembered = {key, whole_id};
  return {whole_id, is_short || has_room ? whole_id : InternValue(start)};
}

uint32_t SampleLabels::InternValue(std::string_view text) {
  const uint32_t id = generation_.InternString(text, format::room_for::kLabelValue);
  if (id != 0) return id;
  has_merged_ = true;
  return generation_.InternString(format::kOtherValue, format::room_for::kAnything);
}

[[gnu::hot]] uint32_t SampleLabels::InternOwnName(Thread& thread) {
  RememberedString& remembered = SampleState::Of(thread).name_string;
  const uint64_t key = HashBytes(generation_.salt(), std::as_bytes(std::span(thread.name)));
  if (key == remembered.key) return remembered.id;
  const uint32_t id = InternValue(LastName(thread));
  if (!has_merged_) remembered = {key, id};
  return id;
}

// These say how far to trust the sample, so they may take the last of the room.
void SampleLabels::AddCaveat(std::string_view key, std::string_view value) {
  Add(generation_.InternString(key, format::room_for::kAnything),
      generation_.InternString(value, format::room_for::kAnything));
}

void SampleLabels::Add(uint32_t key, uint32_t text) {
  if (key != 0 && text != 0) labels_[label_count_++] = {key, text, 0};
}

void SampleLabels::Add(std::string_view key, std::string_view value) {
  const uint32_t key_id = generation_.InternString(key, format::room_for::kLabelKey);
  has_merged_ = has_merged_ || key_id == 0;
  Add(key_id, InternValue(value));
}

}  // namespace profrt
