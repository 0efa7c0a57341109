#include "tools/profile/fake_run.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "runtime/format/blank.h"

namespace profrt::tools {
namespace {

using format::FieldWord;
using format::kWordSize;
namespace field = format::field;

constexpr uint32_t kSize = format::kMinFileSize;
constexpr uint32_t kWord = kWordSize;

void Check(int result) {
  if (result != 0) std::abort();
}

}  // namespace

FakeRun::FakeRun(const std::string& path, uint64_t token, format::Mode mode)
    : layout_(kSize), fd_(open((path + ".new").c_str(), O_RDWR | O_CREAT | O_EXCL, 0600)) {
  format::Header settings = {};
  settings.mode = mode;
  settings.file_size = kSize;
  settings.run_token = token;
  settings.period_ns = settings.requested_period_ns = 4'000'000;
  Check(ftruncate(fd_, kSize));
  file_ = static_cast<uint8_t*>(mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, fd_, 0));
  Check(format::WriteBlankFile(std::bind_front(&FakeRun::Write, this), settings));
  Reset(0);
  Check(std::rename((path + ".new").c_str(), path.c_str()));
}

FakeRun::~FakeRun() {
  munmap(file_, kSize);
  close(fd_);
}

void FakeRun::Reset(size_t bank) {
  banks_[bank] = {};
  for (size_t i = 0; i < format::kRegionCount; ++i) {
    banks_[bank].ends[i] = layout_.banks[bank].regions[i].begin;
  }
}

void FakeRun::Store(uint32_t offset, uint64_t word) {
  std::atomic_ref(*reinterpret_cast<uint64_t*>(file_ + offset)).store(word);
}

int FakeRun::Write(uint32_t offset, const void* words, size_t size) {
  for (uint32_t at = 0; at < size; at += kWord) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(words) + at, sizeof word);
    Store(offset + at, word);
  }
  return 0;
}

void FakeRun::WriteCollected(size_t bank, format::Counters total) {
  const format::CollectedSample sample(total);
  Write(layout_.banks[bank].collected, &sample, sizeof sample);
}

uint32_t FakeRun::Claim(size_t bank, format::Region region, uint32_t size) {
  const uint32_t start = banks_[bank].ends[region];
  const uint32_t rest = layout_.banks[bank].regions[region].end - start - kWord;
  Check(size <= rest ? 0 : 1);
  Store(start, FieldWord{field::kClaim + size / kWord, rest}.Encode());
  Store(start + size, FieldWord{field::kFree, rest - size}.Encode());
  Store(start, FieldWord{field::kPending, size - kWord, region == format::kStrings}.Encode());
  banks_[bank].ends[region] += size;
  return start;
}

uint32_t FakeRun::Append(size_t bank, format::Region region, std::span<const uint8_t> bytes) {
  const auto length = static_cast<uint32_t>(bytes.size());
  const uint32_t size = (kWord + format::kNodeSize + length + kWord - 1) / kWord * kWord;
  const uint32_t start = Claim(bank, region, size);
  std::memcpy(file_ + start + size - length, bytes.data(), length);
  Store(start, FieldWord{field::kSkip, size - length - kWord}.Encode());
  return start + size;
}

uint32_t FakeRun::AddSample(size_t bank, const std::string& title) {
  std::array<uint8_t, 256> buffer = {};
  const auto append = [&](format::Region region, const auto& fill) {
    format::Encoder out(buffer.data());
    fill(out);
    return Append(bank, region, out.bytes());
  };
  const uint32_t text = banks_[bank].strings++;
  const uint32_t location = banks_[bank].locations++;
  append(format::kStrings, [&](format::Encoder& out) { out.String(title); });
  append(format::kLocations, [&](format::Encoder& out) {
    out.Message(field::kLocation, [&] {
      out.Integer(field::kId, location);
      out.Integer(field::kAddress, 0x1000 + title.size());
    });
  });
  const uint32_t end = append(format::kSamples, [&](format::Encoder& out) {
    out.Message(field::kSample, [&] {
      out.Integer(field::kLocationIds, location);
      out.Message(field::kLabel, [&] {
        out.Integer(field::kLabelKey, format::kProcessText);
        out.Integer(field::kLabelText, text);
      });
      out.Counters();
    });
  });
  return end - uint32_t{sizeof(format::Counters)};
}

void FakeRun::Count(const std::string& title, int64_t nanoseconds, bool late) {
  const size_t bank = late ? 1 - shown_ : shown_;
  uint32_t& offset = banks_[bank].counters[title];
  if (offset == 0) offset = AddSample(bank, title);
  const auto& old = *reinterpret_cast<format::Counters*>(file_ + offset);
  Store(offset + kWord, format::CounterWord(format::UnpadVarint(old.amount) + nanoseconds));
  Store(offset, format::CounterWord(format::UnpadVarint(old.count) + 1));
  banks_[bank].total.count += 1;
  banks_[bank].total.amount += nanoseconds;
}

void FakeRun::AbandonRecords() {
  constexpr uint32_t kRecordSize = 64;
  for (uint32_t region = 0; region < format::kRegionCount; ++region) {
    const uint32_t start = Claim(shown_, static_cast<format::Region>(region), kRecordSize);
    std::memset(file_ + start + kWord, 0xff, kRecordSize - kWord);
  }
  ++banks_[shown_].strings;
}

void FakeRun::ClearHiddenBank() {
  const format::Extent whole = layout_.banks[1 - shown_].whole;
  Store(whole.begin + offsetof(format::BankHeader, generation), 0);
  std::memset(file_ + whole.begin, 0, whole.size());
  Reset(1 - shown_);
}

void FakeRun::ShowHiddenBank() {
  const size_t next = 1 - shown_;
  Check(format::WriteBlankBank(std::bind_front(&FakeRun::Write, this), layout_.banks[next],
                               ++generation_, header().timed_samples));
  credited_ = banks_[next].total = banks_[shown_].total;
  WriteCollected(next, credited_);
  Store(layout_.selector, layout_.SelectorWord(next));
  shown_ = next;
}

void FakeRun::CreditLateWriters() {
  const format::Counters all = banks_[1 - shown_].total;
  banks_[shown_].total.count += all.count - credited_.count;
  banks_[shown_].total.amount += all.amount - credited_.amount;
  credited_ = all;
  WriteCollected(shown_, all);
}

}  // namespace profrt::tools
