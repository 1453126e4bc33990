// Text for people: aligned, within 100 columns, and coloured on a terminal.
#pragma once

#include <chrono>

#include "cli/common.h"

namespace gpuaudit {

enum class Style : uint8_t { plain, heading, good, warning, bad, faint };

struct Cell {
  String text;
  Style style = Style::plain;
};
using Row = Vector<Cell>;

class Page {
 public:
  Page();

  // Wrapped. `lead` starts the first line, and the others are indented as far.
  void paragraph(Text text, const Cell& lead = {}, Style style = Style::plain);
  // Never wrapped or shortened, so that it can be pasted. It may continue over lines, as in a
  // shell.
  void command(Text text, Text lead);
  void heading(Text text);
  // The last cell of a row is wrapped. A row of one cell continues the row above, under its second
  // column.
  void table(const Vector<Row>& rows);

 private:
  String styled(Text text, Style style) const;
  String for_display(Text word) const;
  void wrap(Text text, Text lead, size_t indent, Style style);

  size_t width_ = 100;
  // Output that goes to a file or a pipe ends up in bug reports, which need whole paths.
  bool shortens_ = false;
  bool colour_ = false, is_empty_ = true;
  String home_;
};

// One line on standard error, if that is a terminal and the work has taken more than a second.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(Text doing);

 private:
  std::chrono::steady_clock::time_point next_ =
      std::chrono::steady_clock::now() + std::chrono::seconds(1);
  bool shown_ = false;
};

}  // namespace gpuaudit
