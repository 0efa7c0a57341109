// Figures and tables for a terminal.
#ifndef PROFRT_TOOLS_RENDER_TABLE_H_
#define PROFRT_TOOLS_RENDER_TABLE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tools/render/fit.h"

namespace profrt::tools {

// A unit of time or of size as a multiple of "nanoseconds" or "bytes". Any other is its own base.
struct Unit {
  static Unit Named(const std::string& name);

  std::string base;
  double factor = 1;
};

// To three digits: "11.9 s", "480 ms", "1.50 MiB". Counts are exact.
std::string FormatValue(int64_t value, const std::string& unit);
std::string FormatTime(uint64_t nanoseconds);
// "09:35:17", in local time.
std::string FormatTimeOfDay(int64_t time_ns);
// "99.8%". Only the whole is "100.0%".
std::string FormatShare(int64_t part, int64_t whole);
// "1 process", "2 processes".
std::string FormatCount(uint64_t count, const std::string& one, const std::string& many);
// "shop/views.py:41". The last two parts of a path are enough to find a file.
std::string FormatPlace(const std::string& path, uint32_t line);

struct Style {
  bool color = false;
  size_t width = kUnlimited;
};

enum class Ink { kPlain, kBold, kRed, kBlue };
std::string Paint(const std::string& text, Ink ink, bool color);
// Takes the paint off a line and says what it was.
Ink Unpaint(std::string& line);

// `text`, which may hold any bytes, as lines that fit.
std::string Paragraph(const std::string& text, const Style& style, Ink ink = Ink::kPlain);

class Table {
 public:
  // The first `figures` columns are set to the right, and the rest to the left.
  Table(size_t figures, std::vector<std::string> headings) : figures_(figures) {
    Add(std::move(headings), Ink::kBold);
  }

  // Cells may hold any bytes.
  void Add(std::vector<std::string> cells, Ink ink = Ink::kPlain);
  // These columns go, in this order, before names are cut to less than can be read.
  Table& DropIfNarrow(std::vector<size_t> columns);
  // Starts with an empty line. Is empty if there are no rows. Leaves out empty columns.
  std::string Render(const Style& style) const;

 private:
  struct Row {
    std::vector<std::string> cells;
    Ink ink;
  };

  // 0 for a column that is left out.
  std::vector<size_t> Widths(size_t limit) const;

  size_t figures_;
  std::vector<size_t> optional_;
  std::vector<Row> rows_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_TABLE_H_
