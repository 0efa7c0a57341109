// The second step of a sample: its labels, and the shorter lists to fall back on as the file fills.
//
// Signal safety: everything here may be called in a handler; SampleLabels within WithFile().
#ifndef PROFRT_RUNTIME_SAMPLE_ANNOTATE_H_
#define PROFRT_RUNTIME_SAMPLE_ANNOTATE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/format/layout.h"
#include "runtime/store/generation.h"
#include "runtime/threads/thread.h"

namespace profrt {

// Where a sample's time comes from.
enum class Origin : uint8_t {
  kSampled,
  kUnfairTick,  // Sampled, by a tick that is in step with the thread's work: the label `bias`.
  // The rest are read from a clock, and say so in the label `imputed`.
  kLoad,       // Before our constructor.
  kExit,       // The kernel's work in ending a child.
  kOverdue,    // The thread's own, which no tick met.
  kPooled,     // That of other brief threads, so it gets none of this one's labels.
  kEstimated,  // Page faults from the thread's count of them, where it has no perf event.
};

// A system call doubles the cost of a sample, so a thread's name and the kernel's signal actions
// are checked only at its first sample, and at one in so many.
inline constexpr uint32_t kSamplesPerCheck = 32;

// Call after a thread is renamed. `name` is null unless it is the calling one.
void NoteRename(const char* name);
// Has the thread's next sample ask for its name, as after a long time with none.
void DoubtName(Thread& thread);

struct RememberedString;

// Whose a sample is.
struct Ids {
  pid_t pid = 0;
  pid_t tid = 0;
};

class SampleLabels {
 public:
  struct Choice {
    std::span<const Label> labels;
    uint32_t percent;  // How full the samples may be for a new record with these.
    format::Step step;
  };

  SampleLabels(const Generation& generation, Thread& thread, format::FixedString state,
               Origin origin);
  SampleLabels(const SampleLabels&) = delete;
  SampleLabels& operator=(const SampleLabels&) = delete;

  // Fullest first; at least one.
  std::span<const Choice> choices() const { return {choices_.data(), choice_count_}; }
  // Zeros if it is no one thread's.
  Ids ids() const { return ids_; }

 private:
  struct Titles {
    uint32_t whole_id;
    uint32_t short_id;  // For a sample that goes without its ids.
  };

  Titles InternTitles(RememberedString* remembered);
  uint32_t InternValue(std::string_view text);
  uint32_t InternOwnName(Thread& thread);
  void AddCaveat(std::string_view key, std::string_view value);
  void Add(uint32_t key, uint32_t text);
  void Add(std::string_view key, std::string_view value);

  const Generation& generation_;
  Ids ids_;
  size_t label_count_ = 0;
  size_t choice_count_ = 0;
  bool has_merged_ = false;
  std::array<Choice, 3> choices_;
  std::array<Label, kMaxSampleLabels> labels_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_ANNOTATE_H_
