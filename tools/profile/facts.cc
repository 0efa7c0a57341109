#include "tools/profile/facts.h"

#include <algorithm>
#include <array>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <type_traits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace profrt::tools {
namespace {

enum Field : uint32_t { kFact = 1 };
enum FactField : uint32_t { kName = 1, kValue = 2 };

enum class Kind {
  kSetting,  // Fixed when the run begins.
  kCounter,  // Only grows.
  kState,    // Holds for every window while it is not 0.
  kBits,     // A state in each bit.
};

// Calls `visit(name, kind, in_a, in_b)` for each fact. A name that has been released never changes.
template <typename Visit>
void ForEachFact(format::Header& a, const format::Header& b, const Visit& visit) {
#define PROFRT_FACT(field, kind) visit(#field, Kind::kind, a.field, b.field)
  PROFRT_FACT(version, kSetting);
  PROFRT_FACT(mode, kSetting);
  PROFRT_FACT(file_size, kSetting);
  PROFRT_FACT(period_ns, kSetting);
  PROFRT_FACT(requested_period_ns, kSetting);
  PROFRT_FACT(start_time_ns, kSetting);
  PROFRT_FACT(fault_period, kSetting);
  PROFRT_FACT(max_frames, kSetting);
  PROFRT_FACT(tells_faults, kSetting);
  PROFRT_FACT(obstacles, kBits);
  PROFRT_FACT(end_time_ns, kState);
  PROFRT_FACT(paused_since_ns, kState);
  PROFRT_FACT(pauses, kCounter);
  PROFRT_FACT(paused_ns, kCounter);
  PROFRT_FACT(paused_cpu_ns, kCounter);
  PROFRT_FACT(real_cpu_ns, kCounter);
  PROFRT_FACT(processes, kCounter);
  PROFRT_FACT(threads, kCounter);
  PROFRT_FACT(unaccounted_processes, kState);
  PROFRT_FACT(unjoined_programs_ns, kCounter);
  PROFRT_FACT(io_uring_threads_ns, kCounter);
  PROFRT_FACT(missed_threads_ns, kCounter);
  PROFRT_FACT(awaits_final_reading, kState);
  PROFRT_FACT(lacks_final_reading, kState);
  PROFRT_FACT(real_faults, kCounter);
  PROFRT_FACT(estimated_faults, kCounter);
#undef PROFRT_FACT
  for (size_t i = format::kFullDetail + 1; i < format::kStepCount; ++i) {
    visit(absl::StrCat(kStepNames[i], ".samples"), Kind::kCounter, a.step_samples[i],
          b.step_samples[i]);
  }
  for (size_t i = 0; i < format::kRefusalCount; ++i) {
    const std::string name = absl::StrCat(kRefusalNames[i], "_refused");
    visit(name + ".count", Kind::kCounter, a.losses[i].count, b.losses[i].count);
    visit(name + ".error", Kind::kState, a.losses[i].error, b.losses[i].error);
    visit(name + ".unseen_ns", Kind::kCounter, a.losses[i].unseen_ns, b.losses[i].unseen_ns);
  }
}

// The same for the facts that change, which are all whole words.
template <typename Visit>
void ForEachFigure(format::Header& a, const format::Header& b, const Visit& visit) {
  ForEachFact(a, b, [&]<typename T>(std::string_view, Kind kind, T& in_a, T in_b) {
    if constexpr (std::is_same_v<T, uint64_t>) visit(kind, in_a, in_b);
  });
}

}  // namespace

void AddFacts(format::Header& sum, const format::Header& more) {
  ForEachFigure(sum, more, [](Kind kind, uint64_t& in_sum, uint64_t in_more) {
    if (kind == Kind::kCounter) in_sum += in_more;
    if (kind == Kind::kState) in_sum = std::max(in_sum, in_more);
    if (kind == Kind::kBits) in_sum |= in_more;
  });
}

format::Header TakeGrowth(const format::Header& now, format::Header& seen) {
  format::Header growth = now;
  ForEachFigure(growth, seen, [](Kind kind, uint64_t& value, uint64_t before) {
    if (kind == Kind::kCounter) value -= std::min(value, before);
  });
  ForEachFigure(seen, growth, [](Kind kind, uint64_t& before, uint64_t more) {
    if (kind == Kind::kCounter) before += more;
  });
  return growth;
}

format::Header SettingsOf(const format::Header& header) {
  format::Header settings = header;
  ForEachFigure(settings, {}, [](Kind kind, uint64_t& value, uint64_t) {
    if (kind != Kind::kSetting) value = 0;
  });
  return settings;
}

std::string EncodeFacts(const format::Header& header) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  format::Header unused = {};
  ForEachFact(unused, header, [&](std::string_view name, Kind, auto, auto value) {
    if (static_cast<uint64_t>(value) == 0) return;
    protozero::pbf_writer fact(out, kFact);
    fact.add_string(kName, name.data(), name.size());
    fact.add_uint64(kValue, static_cast<uint64_t>(value));
  });
  return bytes;
}

format::Header DecodeFacts(std::string_view bytes) {
  using enum protozero::pbf_wire_type;
  absl::flat_hash_map<std::string, uint64_t> values;
  for (protozero::pbf_reader in(bytes.data(), bytes.size()); in.next(kFact, length_delimited);) {
    protozero::pbf_reader name = in.get_message();
    protozero::pbf_reader value = name;
    if (name.next(kName, length_delimited) && value.next(kValue, varint)) {
      values[name.get_string()] = value.get_uint64();
    }
  }
  format::Header header = {};
  ForEachFact(header, {}, [&]<typename T>(std::string_view name, Kind, T& value, T) {
    value = static_cast<T>(values[std::string(name)]);
  });
  return header;
}

}  // namespace profrt::tools
