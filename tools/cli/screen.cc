#include "tools/cli/screen.h"

#include <unistd.h>

#include <clocale>

#include "absl/strings/str_split.h"
#include "tools/base/text.h"
#include "tools/render/table.h"

#define NCURSES_NOMACROS
#include <curses.h>

namespace profrt::tools {
namespace {

constexpr short kRedPair = 1;

void DrawLine(int row, const std::string& line, attr_t attributes) {
  if (line.empty()) return;
  wattrset(stdscr, static_cast<int>(attributes));
  mvwaddstr(stdscr, row, 0, line.c_str());
  // A long line wraps, and what spilled must go.
  if (wmove(stdscr, row + 1, 0) == OK) wclrtobot(stdscr);
}

}  // namespace

std::unique_ptr<Screen> Screen::Open() {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) return nullptr;
  std::setlocale(LC_CTYPE, "");
  if (newterm(nullptr, stdout, stdin) == nullptr) return nullptr;
  auto screen = std::make_unique<Screen>();
  if (tigetstr("cup") == nullptr) return nullptr;  // It cannot move the cursor.
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  start_color();
  use_default_colors();
  init_pair(kRedPair, COLOR_RED, -1);
  return screen;
}

Screen::~Screen() { endwin(); }

int Screen::height() const { return getmaxy(stdscr); }

int Screen::width() const { return getmaxx(stdscr); }

void Screen::Draw(const std::string& text, const std::string& footer) {
  werase(stdscr);
  int row = 0;
  for (const absl::string_view piece : absl::StrSplit(text, '\n')) {
    if (row + 1 >= height()) break;
    std::string line(piece);
    const Ink ink = Unpaint(line);
    DrawLine(row++, line,
             ink == Ink::kBold  ? A_BOLD
             : ink == Ink::kRed ? COLOR_PAIR(kRedPair)
                                : A_NORMAL);
  }
  DrawLine(height() - 1, Printable(footer) + std::string(getmaxx(stdscr), ' '), A_REVERSE);
  wrefresh(stdscr);
}

int Screen::ReadKey(std::chrono::nanoseconds patience) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(patience).count();
  wtimeout(stdscr, std::max(static_cast<int>(milliseconds), 0));
  const int key = wgetch(stdscr);
  if (key != ERR) return key;
  return isatty(STDIN_FILENO) != 0 ? kNoKey : kHungUp;
}

}  // namespace profrt::tools
