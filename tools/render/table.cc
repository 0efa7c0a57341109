#include "tools/render/table.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "tools/base/text.h"
#include "tools/profile/time_text.h"

namespace profrt::tools {
namespace {

std::string Scaled(double value, double step, std::initializer_list<const char*> units) {
  const char* const* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const double size = std::abs(value);
  const int decimals = unit == units.begin() || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return absl::StrFormat("%.*f %s", decimals, value, *unit);
}

const char* Code(Ink ink) {
  constexpr const char* kCodes[] = {"\033[0m", "\033[1m", "\033[31m", "\033[94m"};
  return kCodes[static_cast<size_t>(ink)];
}

}  // namespace

Unit Unit::Named(const std::string& name) {
  struct Known {
    const char* word;
    const char* symbol;
    double factor;
  };
  constexpr Known kTimes[] = {{"nanosecond", "ns", 1},
                              {"microsecond", "us", 1e3},
                              {"microsecond", "\u00b5s", 1e3},
                              {"microsecond", "\u03bcs", 1e3},
                              {"millisecond", "ms", 1e6},
                              {"second", "s", 1e9},
                              {"sec", "s", 1e9},
                              {"minute", "min", 60e9},
                              {"hour", "hr", 3600e9}};
  // As pprof reads them.
  constexpr Known kSizes[] = {{"byte", "b", 1},         {"kilobyte", "kb", 0x1p10},
                              {"kbyte", "kib", 0x1p10}, {"megabyte", "mb", 0x1p20},
                              {"mbyte", "mib", 0x1p20}, {"gigabyte", "gb", 0x1p30},
                              {"gbyte", "gib", 0x1p30}};
  const std::string lower = absl::AsciiStrToLower(name);
  const auto is_it = [&](const Known& known) {
    return lower == known.symbol || absl::StripSuffix(lower, "s") == known.word;
  };
  if (const Known* time = std::ranges::find_if(kTimes, is_it); time != std::end(kTimes)) {
    return {"nanoseconds", time->factor};
  }
  const Known* size = std::ranges::find_if(kSizes, is_it);
  return size != std::end(kSizes) ? Unit{"bytes", size->factor} : Unit{name};
}

std::string FormatValue(int64_t value, const std::string& unit) {
  const auto [base, factor] = Unit::Named(unit);
  const double real = static_cast<double>(value) * factor;
  if (base == "nanoseconds")
    return value == 0 ? "0 s" : Scaled(real, 1000, {"ns", "us", "ms", "s"});
  if (base == "bytes") return Scaled(real, 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
  return unit == "count" || unit.empty() ? absl::StrCat(value)
                                         : absl::StrCat(value, " ", Printable(unit));
}

std::string FormatTime(uint64_t nanoseconds) {
  return FormatValue(static_cast<int64_t>(std::min<uint64_t>(nanoseconds, INT64_MAX)),
                     "nanoseconds");
}

std::string FormatTimeOfDay(int64_t time_ns) {
  const std::string with_date = FormatLocalTime(time_ns);
  return with_date.substr(with_date.find(' ') + 1);
}

std::string FormatShare(int64_t part, int64_t whole) {
  const double percent =
      whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
  return absl::StrFormat("%.1f%%", part < whole ? std::min(percent, 99.9) : percent);
}

std::string FormatCount(uint64_t count, const std::string& one, const std::string& many) {
  return absl::StrCat(count, " ", count == 1 ? one : many);
}

std::string FormatPlace(const std::string& path, uint32_t line) {
  return LastPartsOfPath(path, 2) + (line == 0 ? "" : absl::StrCat(":", line));
}

std::string Paint(const std::string& text, Ink ink, bool color) {
  if (!color || ink == Ink::kPlain) return text;
  return absl::StrCat(Code(ink), text, Code(Ink::kPlain));
}

Ink Unpaint(std::string& line) {
  for (const Ink ink : {Ink::kBold, Ink::kRed, Ink::kBlue}) {
    absl::string_view text = line;
    if (absl::ConsumePrefix(&text, Code(ink)) && absl::ConsumeSuffix(&text, Code(Ink::kPlain))) {
      line = std::string(text);
      return ink;
    }
  }
  return Ink::kPlain;
}

std::string Paragraph(const std::string& text, const Style& style, Ink ink) {
  std::string out;
  for (const std::string& line : Wrap(Printable(text), style.width, 4)) {
    absl::StrAppend(&out, Paint(line, ink, style.color), "\n");
  }
  return out;
}

void Table::Add(std::vector<std::string> cells, Ink ink) {
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back({std::move(cells), ink});
}

Table& Table::DropIfNarrow(std::vector<size_t> columns) {
  optional_ = std::move(columns);
  return *this;
}

std::vector<size_t> Table::Widths(size_t limit) const {
  std::vector<size_t> widths(rows_.front().cells.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < row.cells.size(); ++i) {
      widths[i] = std::max(widths[i], Columns(row.cells[i]));
    }
  }
  const auto fits = [&](size_t name_width) {
    size_t sum = 0;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] != 0) sum += 2 + (i < figures_ ? widths[i] : std::min(widths[i], name_width));
    }
    return sum <= limit;
  };
  constexpr size_t kReadable = 20;
  for (const size_t column : optional_) {
    if (!fits(kReadable)) widths[column] = 0;
  }
  if (fits(kUnlimited)) return widths;
  size_t name_width = 1;
  while (fits(name_width + 1)) ++name_width;
  for (size_t& width : std::span(widths).subspan(figures_)) width = std::min(width, name_width);
  return widths;
}

std::string Table::Render(const Style& style) const {
  if (rows_.size() == 1) return "";
  const std::vector<size_t> widths = Widths(style.width);
  std::string out = "\n";
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string cell = Elide(row.cells[i], widths[i]);
      // Where names are never cut, one long name should not push every row apart.
      const size_t width = style.width == kUnlimited ? std::min<size_t>(widths[i], 56) : widths[i];
      const std::string gap(width - std::min(width, Columns(cell)), ' ');
      absl::StrAppend(&line, "  ", i < figures_ ? gap + cell : cell + gap);
    }
    absl::StripTrailingAsciiWhitespace(&line);
    absl::StrAppend(&out, Paint(Elide(line, style.width), row.ink, style.color), "\n");
  }
  return out;
}

}  // namespace profrt::tools
