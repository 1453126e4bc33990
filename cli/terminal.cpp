#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

namespace gpuaudit {
namespace {

bool continues_letter(char byte) { return (byte & 0xc0) == 0x80; }

size_t columns(Text text) { return text.size() - std::ranges::count_if(text, continues_letter); }

String blanks(size_t count) {
  String text;
  text.resize(count, ' ');
  return text;
}

// The end of a path says the most, so it loses its beginning.
String shortened(Text word, size_t room) {
  if (columns(word) <= room) return word;
  while (columns(word) > room - 3 || continues_letter(word[0])) word.remove_prefix(1);
  if (size_t slash = word.find('/'); slash != Text::npos) word.remove_prefix(slash);
  return concat("...", word);
}

size_t width_of(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col >= 60
             ? std::min<size_t>(size.ws_col, 100)
             : 100;
}

Text variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

}  // namespace

Page::Page()
    : width_(width_of(STDOUT_FILENO)),
      shortens_(isatty(STDOUT_FILENO) != 0),
      colour_(isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() &&
              variable("TERM") != "dumb"),
      home_(variable("HOME")) {
  while (home_.view().ends_with('/')) home_.pop_back();
}

String Page::styled(Text text, Style style) const {
  constexpr std::array kCodes{"", "1", "32", "1;33", "1;31", "2"};
  if (!colour_ || style == Style::plain) return text;
  return concat("\x1b[", kCodes.at(static_cast<size_t>(style)), "m", text, "\x1b[0m");
}

String Page::for_display(Text word) const {
  size_t start = word.starts_with('(') ? 1 : 0;
  bool at_home = !home_.empty() && word.substr(start).starts_with(concat(home_, "/").view());
  return printable(at_home ? concat(word.substr(0, start), "~", word.substr(start + home_.size()))
                           : String(word));
}

void Page::wrap(Text text, Text lead, size_t indent, Style style) {
  size_t room = std::max(width_, indent + 20) - indent;
  String line, start = lead;
  auto flush = [&] {
    print(concat(start, styled(line, style), "\n"));
    start = blanks(indent);
    line = {};
  };
  for (Text piece : Split(text, " ")) {
    String word = shortened(for_display(piece), shortens_ ? room : Text::npos);
    if (!line.empty() && columns(line) + 1 + columns(word) > room) flush();
    line += concat(line.empty() ? "" : " ", word);
  }
  flush();
  is_empty_ = false;
}

void Page::paragraph(Text text, const Cell& lead, Style style) {
  wrap(text, styled(lead.text, lead.style), columns(lead.text), style);
}

void Page::command(Text text, Text lead) {
  String start = lead;
  for (; contains(text, " \\\n"); text = after(text, " \\\n")) {
    print(concat(start, styled(concat(printable(before(text, " \\\n")), " \\"), Style::heading),
                 "\n"));
    start = blanks(columns(lead) + 2);
  }
  print(concat(start, styled(printable(text), Style::heading), "\n"));
}

void Page::heading(Text text) {
  if (!is_empty_) print("\n");
  paragraph(text, {}, Style::heading);
}

void Page::table(const Vector<Row>& rows) {
  Vector<size_t> widths(1, 0);
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size() - 1), 0);
    for (size_t i = 0; i + 1 < row.size(); i++)
      widths[i] = std::max(widths[i], std::min<size_t>(columns(for_display(row[i].text)),
                                                       shortens_ ? 30 : Text::npos));
  }
  for (const Row& row : rows) {
    String lead = row.size() == 1 ? blanks(widths[0] + 4) : blanks(2);
    size_t indent = lead.size();
    for (size_t i = 0; i + 1 < row.size(); i++) {
      String text = shortened(for_display(row[i].text), widths[i]);
      lead += concat(styled(text, row[i].style), blanks(widths[i] + 2 - columns(text)));
      indent += widths[i] + 2;
    }
    wrap(row.back().text, lead, indent, row.back().style);
  }
}

void Progress::show(Text doing) {
  auto now = std::chrono::steady_clock::now();
  if (now < next_ || isatty(STDERR_FILENO) == 0 || variable("TERM") == "dumb") return;
  next_ = now + std::chrono::milliseconds(100);
  shown_ = true;
  std::fputs(concat("\r\x1b[Kgpuaudit: reading ",
                    shortened(printable(doing), width_of(STDERR_FILENO) - 20))
                 .c_str(),
             stderr);
}

Progress::~Progress() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

}  // namespace gpuaudit
