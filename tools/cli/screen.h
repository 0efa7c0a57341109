// The whole terminal, through ncurses, whose macros stay in screen.cc.
#ifndef PROFRT_TOOLS_CLI_SCREEN_H_
#define PROFRT_TOOLS_CLI_SCREEN_H_

#include <chrono>
#include <memory>
#include <string>

namespace profrt::tools {

class Screen {
 public:
  static constexpr int kNoKey = -1;
  static constexpr int kHungUp = -2;

  // Null unless stdin and stdout are a terminal that can do this.
  static std::unique_ptr<Screen> Open();

  Screen() = default;
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  int height() const;
  int width() const;
  // Shows as much as fits of `text`, whose lines may be painted, with `footer` on the last row.
  void Draw(const std::string& text, const std::string& footer);
  // A change of size counts as a key.
  int ReadKey(std::chrono::nanoseconds patience);
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_CLI_SCREEN_H_
