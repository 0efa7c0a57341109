// Takes the input as the doings of a file's writers: they count samples, die halfway through a
// record and, if the first byte is odd, scribble. A file with no scribble must hold all their time.

#include <string>
#include <vector>

#include "runtime/store/cpu_reporter.h"
#include "runtime/store/timeline.h"
#include "runtime/unwind/dwarf_reader.h"
#include "testing/fuzz/memory_store.h"
#include "testing/fuzz/target.h"
#include "tools/profile/encode.h"
#include "tools/profile/merge.h"
#include "tools/profile/read.h"
#include "tools/profile/span.h"

namespace profrt::testing {
namespace {

class Writers {
 public:
  explicit Writers(Bytes input) : in_(input) {}

  void Run() {
    const bool may_scribble = Byte() % 2 != 0;
    while (!in_.rest().empty()) {
      const uint8_t action = Byte() % 8;
      if (action == 0) {
        DieWithAClaim();
      } else if (action == 1) {
        UseReportsAndFilters();
      } else if (action < 5 && may_scribble) {
        Scribble();
      } else {
        CountSample();
      }
    }
    const absl::StatusOr<tools::Profile> profile = tools::ParseProfile(memory_.bytes());
    if (profile.ok()) {
      tools::Profile part = tools::Compact(*profile);
      tools::RestoreIds(part);
      tools::SelectSpan({1 << 24, 1 << 30}, part);
      Require(tools::ParseProfile(tools::EncodePprof(part)).ok(), "a span can be exported");
    }
    if (may_scribble) return;
    Require(profile.ok(), "the file parses");
    Require(profile->Total() == total_ns_, "the file holds all the time");
  }

 private:
  uint8_t Byte() { return in_.Fixed<uint8_t>(); }
  format::Region AnyRegion() { return static_cast<format::Region>(Byte() % format::kRegionCount); }

  std::string Text() {
    const size_t size = Byte();
    return std::string(size == UINT8_MAX ? 5000 : size, static_cast<char>(Byte()));
  }

  void CountSample() {
    const Generation generation = memory_.store.Current();
    const std::string path = Text();
    const Mapping mapping = {path, in_.Take(Byte() % 3), uint64_t{Byte()} << 12, 1 << 20};
    const uint8_t kind = Byte() % 4;
    const auto place = in_.Fixed<uint16_t>();
    const uint32_t location =
        kind == 0
            ? generation.InternSourceLine({format::Language::kPhp, Text(), path, ~0U}, ~place, 100)
            : generation.InternLocation(kind != 1 ? generation.InternMapping(mapping) : 0, place,
                                        100);
    const std::vector<uint32_t> stack(Byte() + 2, location != 0 ? location : format::kOverflow);
    const Label label = {format::kThreadText, generation.InternString(Text(), Byte() % 101), 7};
    const std::vector<Label> labels(Byte() % (kMaxSampleLabels + 1), label);
    const auto nanoseconds = in_.Fixed<uint32_t>();
    CountAt(memory_.store, generation, generation.InternSample(stack, labels, 100),
            {1, nanoseconds}, {int64_t{Byte()} << 24, Byte(), 1});
    total_ns_ += nanoseconds;
  }

  // After the first step of "Writing" in docs/format.md, or after the second.
  void DieWithAClaim() {
    const format::Region region = AnyRegion();
    const uint32_t words = 6 + Byte() % 16;
    if (Byte() % 2 == 0) {
      RecordTable(memory_.file(), memory_.layout.banks[0], region, 1).Allocate(words, 100);
      return;
    }
    const auto cursor = static_cast<uint32_t>(memory_.bank_header().cursors[region]);
    uint64_t& word = memory_.words[cursor / format::kWordSize % memory_.words.size()];
    const format::FieldWord seen = format::FieldWord::Decode(word);
    if (seen.number == format::field::kFree && seen.length >= words * format::kWordSize) {
      word = format::FieldWord{format::field::kClaim + words, seen.length}.Encode();
    }
  }

  void UseReportsAndFilters() {
    const Store& store = memory_.store;
    CpuReporter reporter;
    reporter.StartAtLoad(store, Byte());
    reporter.Settle(store, 1);
    reporter.NoteReaped(store, Byte(), in_.Fixed<uint32_t>());
    store.NoteInterpreter(format::Language::kRuby, Text(), Text(),
                          format::InterpreterStatus::kRead);
    store.KeepFilter(std::vector<sock_filter>(1 + Byte(), {BPF_RET, 0, 0, Byte()}));
    std::vector<sock_filter> copy;
    static_cast<void>(store.ForEachFilter(
        [&](std::span<const sock_filter> kept) { copy.assign(kept.begin(), kept.end()); }));
  }

  // Most of a file is zeros that nobody reads, so this aims at what writers depend on.
  void Scribble() {
    const format::BankLayout& bank = memory_.layout.banks[0];
    const format::Region region = AnyRegion();
    const auto cursor = static_cast<uint32_t>(memory_.bank_header().cursors[region]);
    const format::Extent targets[] = {
        {0, sizeof(format::Header)},
        memory_.layout.cpu_reports,
        {memory_.layout.filters.begin, memory_.layout.interpreters.end},
        {memory_.layout.selector, bank.roots[0].begin},
        {memory_.layout.timeline.begin, memory_.layout.timeline.begin + 256},
        bank.roots[region],
        {bank.overflow, bank.collected},
        {bank.regions[region].begin, bank.regions[region].begin + 256},
        {cursor % bank.whole.end, cursor % bank.whole.end + 8},
        {memory_.layout.banks[1].whole.begin, memory_.layout.banks[1].overflow}};
    const format::Extent target = targets[Byte() % std::size(targets)];
    const size_t place = (target.begin + in_.Fixed<uint16_t>() % target.size()) / format::kWordSize;
    const auto small = in_.Fixed<uint16_t>();
    const uint64_t values[] = {memory_.words[place] ^ uint64_t{small} << small % 64,
                               (bank.regions[region].begin + small % 256 * 8) * 0x100000001U,
                               (bank.regions[region].end - small % 64) * 0x100000001U,
                               format::FieldWord{format::field::kClaim + small, small}.Encode(),
                               format::FieldWord{format::field::kSkip + small % 3U, small}.Encode(),
                               memory_.layout.SelectorWord(1),
                               ~uint64_t{small}};
    memory_.words[place] = values[Byte() % std::size(values)];
  }

  DwarfReader in_;
  MemoryStore memory_;
  int64_t total_ns_ = 0;
};

}  // namespace
}  // namespace profrt::testing

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  profrt::testing::Writers({data, size}).Run();
  return 0;
}
