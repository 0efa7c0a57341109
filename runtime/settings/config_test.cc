#include "runtime/settings/config.h"

#include <gtest/gtest.h>

#include <cctype>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace profrt {
namespace {

// A Config read from "NAME=value" entries.
struct Parsed {
  explicit Parsed(std::vector<std::string> entries) {
    std::vector<char*> environment;
    for (std::string& entry : entries) environment.push_back(entry.data());
    environment.push_back(nullptr);
    new (&config.labels) Labels(&storage);
    config.Read(environment.data());
  }

  // How it differs from the defaults, or the variable that is wrong.
  std::string Changes() const {
    if (!config.problem.variable.empty()) return std::string(config.problem.variable);
    std::ostringstream out;
    if (config.hz != 250) out << "hz " << config.hz;
    if (config.file_size != 32 << 20) out << "KiB " << config.file_size / 1024;
    if (config.signo != 32) out << "signal " << config.signo;
    if (!config.has_ids) out << "no ids";
    if (!config.reads_interpreters) out << "native";
    if (config.uses_libunwind) out << "libunwind";
    if (config.mode == format::Mode::kWall) out << "wall";
    if (config.mode == format::Mode::kFaults) out << "faults";
    if (config.fault_period != 127) out << "period " << config.fault_period;
    config.labels.ForEach(
        [&](std::string_view key, std::string_view value) { out << key << ":" << value << ";"; });
    return out.str();
  }

  Labels::Storage storage;
  Config config;
};

struct Spelling {
  const char* variable;
  const char* value;
  const char* changes;
};
constexpr Spelling kSpellings[] = {
    {"PROFRT_HZ", "", ""},
    {"PROFRT_HZ", "1", "hz 1"},
    {"PROFRT_HZ", "0100", "hz 100"},
    {"PROFRT_HZ", "99 hz", "hz 99"},
    {"PROFRT_HZ", "1.5khz", "hz 1500"},
    {"PROFRT_HZ", "10k", "hz 10000"},
    {"PROFRT_SIZE", "64m", "KiB 65536"},
    {"PROFRT_SIZE", "64mb", "KiB 65536"},
    {"PROFRT_SIZE", "64 mib", "KiB 65536"},
    {"PROFRT_SIZE", "67108864", "KiB 65536"},
    {"PROFRT_SIZE", "1000000b", "KiB 976"},
    {"PROFRT_SIZE", "64k", "KiB 64"},
    {"PROFRT_SIZE", "0.5g", "KiB 524288"},
    {"PROFRT_SIZE", "1g", "KiB 1048576"},
    {"PROFRT_IDS", "0", "no ids"},
    {"PROFRT_IDS", "false", "no ids"},
    {"PROFRT_IDS", "off", "no ids"},
    {"PROFRT_IDS", "yes", ""},
    {"PROFRT_INTERPRETERS", "0", "native"},
    {"PROFRT_INTERPRETERS", "off", "native"},
    {"PROFRT_INTERPRETERS", "true", ""},
    {"PROFRT_SIGNAL", "40", "signal 40"},
    {"PROFRT_SIGNAL", "27", "signal 27"},
    {"PROFRT_SIGNAL", "sigprof", "signal 27"},
    {"PROFRT_SIGNAL", "usr2", "signal 12"},
    {"PROFRT_SIGNAL", "rtmin", "signal 34"},
    {"PROFRT_SIGNAL", "sigrtmin + 3", "signal 37"},
    {"PROFRT_SIGNAL", "rtmax-1", "signal 63"},
    {"PROFRT_UNWINDER", "builtin", ""},
    {"PROFRT_UNWINDER", "libunwind", "libunwind"},
    {"PROFRT_MODE", "cpu", ""},
    {"PROFRT_MODE", "wall", "wall"},
    {"PROFRT_MODE", "faults", "faults"},
    {"PROFRT_FAULT_PERIOD", "2", "period 2"},
    {"PROFRT_FAULT_PERIOD", "1.5k", "period 1500"},
};

TEST(Config, LetterCaseAndSurroundingSpaceChangeNothing) {
  constexpr const char* kSpaces[] = {"", " ", "\t", "\r\n"};
  std::mt19937 random(1);
  for (const Spelling& spelling : kSpellings) {
    for (int i = 0; i < 20; ++i) {
      std::string value = spelling.value;
      for (char& c : value) c = random() % 2 == 0 ? static_cast<char>(std::toupper(c)) : c;
      const std::string entry = std::string(spelling.variable) + "=" + kSpaces[random() % 4] +
                                value + kSpaces[random() % 4];
      ASSERT_EQ(Parsed({entry}).Changes(), spelling.changes) << entry;
    }
  }
}

TEST(Config, LabelsKeepTheirCaseAndLoseTheirSpaces) {
  EXPECT_EQ(Parsed({"PROFRT_LABELS= Zone = EU west ,,q=a=b, Zone=US,e=,\r\n"}).Changes(),
            "Zone:US;q:a=b;e:;");
}

TEST(Config, OnlyTheExactNameCounts) {
  EXPECT_EQ(Parsed({"", "PROFRT_HZ", "PROFRT_HZZ=1", "PROFRT_H=2", "XPROFRT_HZ=3", "PROFRT_HZ=4",
                    "PROFRT_HZ=5"})
                .Changes(),
            "hz 4");
}

TEST(Config, BadValuesAreRefusedByName) {
  std::string many_labels;
  for (char key = 'a'; key <= 'q'; ++key) many_labels += {key, '=', 'v', ','};
  const std::pair<std::string, std::vector<std::string>> bad[] = {
      {"PROFRT_HZ",
       {"0", "-1", "10001", "1.000", "1,000", "1e3", "0x10", "fast", "5 0", "4294967546",
        "18446744073709551866", "100mb"}},
      {"PROFRT_SIZE", {"0", "64", "63k", "1025m", "1t", "-1m", "m", "64mm", "17179869185g"}},
      {"PROFRT_IDS", {"2", "maybe"}},
      {"PROFRT_SIGNAL",
       {"0", "9", "kill", "segv", "32", "33", "65", "sig", "rtmin+31", "rtmin-1", "rtmax+1",
        "rtmax-31", "4294967356"}},
      {"PROFRT_UNWINDER", {"lib", "libunwind2"}},
      {"PROFRT_MODE", {"cpu,wall", "heap"}},
      {"PROFRT_FAULT_PERIOD", {"0", "1", "100001", "4ms"}},
      {"PROFRT_LABELS",
       {"key", "=v", "pid=1", std::string(64, 'k') + "=v", "k=" + std::string(256, 'v'),
        many_labels}}};
  for (const auto& [variable, values] : bad) {
    for (const std::string& value : values) {
      EXPECT_EQ(Parsed({variable + "=" + value}).Changes(), variable) << value;
    }
  }
}

TEST(Config, AnyTextGivesSettingsInRangeOrOneLine) {
  constexpr const char* kPieces[] = {"0", "1",  "9",     "64",    "99999", ".", " ",
                                     "k", "M",  "g",     "B",     "+",     "-", "=",
                                     ",", "\n", "rtmin", "rtmax", "\xff"};
  std::mt19937 random(2);
  for (int i = 0; i < 50000; ++i) {
    std::string entry =
        i % 8 == 0 ? "PROFRT_LABELS" : kSpellings[random() % std::size(kSpellings)].variable;
    entry += "=";
    for (size_t n = random() % 6; n > 0; --n) entry += kPieces[random() % std::size(kPieces)];
    const Parsed parsed({entry});
    const Config& config = parsed.config;
    if (config.problem.variable.empty()) {
      ASSERT_TRUE(config.hz >= 1 && config.hz <= kMaxHz) << entry;
      ASSERT_TRUE(format::IsValidFileSize(config.file_size)) << entry;
      ASSERT_TRUE(config.signo > 0 && config.signo <= SIGRTMAX && config.signo != SIGKILL) << entry;
    } else if (i % 200 == 0) {
      ::testing::internal::CaptureStderr();
      config.ReportProblem();
      const std::string line = ::testing::internal::GetCapturedStderr();
      ASSERT_TRUE(line.starts_with("profrt: " + entry.substr(0, entry.find('=') + 1))) << line;
      ASSERT_EQ(line.find('\n'), line.size() - 1) << line;
    }
  }
}

}  // namespace
}  // namespace profrt
