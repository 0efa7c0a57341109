#include "tools/profile/snapshot.h"

#include <cstring>

#include "tools/base/status.h"

namespace profrt::tools {
namespace {

using format::Extent;

void Append(const FileView& file, Extent extent, std::string& out) {
  out.resize(out.size() + extent.size());
  file.Copy(extent, out.data() + out.size() - extent.size());
}

// Gives nothing if the bank does not hold generation `number` from start to finish.
absl::StatusOr<std::optional<Generation>> CopyBank(const FileView& file, size_t index,
                                                   uint64_t number) {
  const format::BankLayout& bank = file.layout().banks[index];
  if (number == 0 || file.GenerationOf(index) != number) return std::nullopt;
  Generation generation = {number,
                           {},
                           file.ReadBankHeader(index).first_timed_sample,
                           {bank.overflow, bank.regions[format::kSamples].end},
                           file.layout().preamble.size()};
  std::string& out = generation.pprof;
  Append(file, file.layout().preamble, out);
  Append(file, {bank.overflow, bank.regions.front().begin}, out);
  const auto copy = [&](const FileView::Record& record) {
    if (record.extent.size() == 0) return;
    Append(file, record.extent, out);
    // One that has been published since the word was loaded stays hidden.
    std::memcpy(&out[out.size() - record.extent.size()], &record.field_word, format::kWordSize);
  };
  absl::Status status;
  for (const Extent region : bank.regions) {
    if (status.ok()) status = file.ForEachRecord(region, copy);
  }
  if (file.GenerationOf(index) != number) return std::nullopt;
  PROFRT_RETURN_IF_ERROR(status);
  return generation;
}

}  // namespace

absl::StatusOr<Snapshot> TakeSnapshot(InputFile& file, uint64_t first_timed) {
  absl::StatusOr<Snapshot> snapshot;
  PROFRT_RETURN_IF_ERROR(FileView::With(file, [&](const FileView& view) {
    snapshot = TakeSnapshot(view, first_timed);
    return absl::OkStatus();
  }));
  return snapshot;
}

absl::StatusOr<Snapshot> TakeSnapshot(const FileView& file, uint64_t first_timed) {
  // A try fails only if a collector starts two generations during it.
  constexpr int kTries = 100;
  for (int i = 0; i < kTries; ++i) {
    // First, so that the real CPU time is never ahead of the samples.
    const format::Header header = file.ReadHeader();
    RingCopy rings = CopyRings(file, header, first_timed);
    const size_t index = file.ShownBank();
    const uint64_t number = file.GenerationOf(index);
    // A bank that was hidden and refilled since the selector was read is not complete yet.
    if (file.ShownBank() != index) continue;
    PROFRT_ASSIGN_OR_RETURN(shown, CopyBank(file, index, number));
    if (!shown) continue;
    PROFRT_ASSIGN_OR_RETURN(previous, CopyBank(file, 1 - index, number - 1));
    std::vector<Interpreter> interpreters = file.ReadInterpreters();
    if (!file.HasToken(header.run_token)) {
      return absl::DataLossError("overwritten while it was read");
    }
    return Snapshot{header, std::move(interpreters), std::move(rings), std::move(*shown),
                    std::move(previous)};
  }
  return absl::DataLossError("damaged: the bank that it shows holds no generation");
}

}  // namespace profrt::tools
