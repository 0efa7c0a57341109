// The labels of one sample, and the shorter lists to fall back on as the file fills.
//
// Signal safety: for the sampling signal's handler.
#ifndef PROFRT_RUNTIME_PROFILER_SAMPLE_LABELS_H_
#define PROFRT_RUNTIME_PROFILER_SAMPLE_LABELS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/format/layout.h"
#include "runtime/profiler/process.h"
#include "runtime/store/generation.h"

namespace profrt {

// Where a sample's time comes from.
enum class Origin {
  kSampled,
  kUnfairTick,  // Sampled, by a tick that is in step with the thread's work: the label `bias`.
  // The rest are read from a clock, and say so in the label `imputed`.
  kLoad,     // Before our constructor.
  kExit,     // The kernel's work in ending a child.
  kOverdue,  // The thread's own, which no tick met.
  kPooled,   // That of other brief threads, so it gets none of this one's labels.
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

 private:
  uint32_t InternValue(std::string_view text);
  uint32_t InternValue(std::string_view text, RememberedString& remembered);
  void AddCaveat(std::string_view key, std::string_view value);
  void Add(uint32_t key, uint32_t text);
  void Add(std::string_view key, std::string_view value);

  const Generation& generation_;
  size_t label_count_ = 0;
  size_t choice_count_ = 0;
  bool has_merged_ = false;
  std::array<Choice, 3> choices_;
  std::array<Label, kMaxSampleLabels> labels_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_SAMPLE_LABELS_H_
