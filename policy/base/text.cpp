#include "policy/base/text.h"

#include <array>
#include <bit>
#include <cstring>

namespace gpuaudit {

// Out of line, because inlined at every use they would triple the size of the module.
String::String(Text text) : boost::container::string(text.size(), boost::container::default_init) {
  text.copy(data(), text.size());
}
String::String(const char* text) : String(Text(text)) {}
String::String(const String& other) : String(other.view()) {}
String& String::operator=(const String& other) = default;
String::String(String&& other) noexcept = default;
String& String::operator=(String&& other) noexcept = default;
String::~String() = default;

String& String::operator+=(Text text) {
  append(text.data(), text.size());
  return *this;
}

String& String::operator+=(char letter) {
  push_back(letter);
  return *this;
}

String join_texts(std::initializer_list<Text> parts) {
  size_t size = 0;
  for (Text part : parts) size += part.size();
  String result;
  result.resize(size, boost::container::default_init);
  char* end = result.data();
  for (Text part : parts) end += part.copy(end, part.size());
  return result;
}

String decimal(uint64_t number) { return format(FMT_COMPILE("{}"), number); }

Split& Split::operator++() {
  done_ = last_;
  size_t end =
      separators_.size() == 1 ? rest_.find(separators_[0]) : rest_.find_first_of(separators_);
  last_ = end == Text::npos;
  piece_ = rest_.substr(0, end);
  rest_.remove_prefix(last_ ? rest_.size() : end + 1);
  return *this;
}

bool contains(Text text, Text part) { return text.find(part) != Text::npos; }

Text trim(Text text) {
  auto blank = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

Text before(Text text, Text separator) { return text.substr(0, text.find(separator)); }

Text after(Text text, Text separator) {
  size_t at = text.find(separator);
  return at == Text::npos ? Text() : text.substr(at + separator.size());
}

String folded(Text text) {
  String result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    if (letter == '_') letter = '-';
  }
  return result;
}

// How much of `glob`, from its start, stands for `letter`; 0 if it does not.
static size_t match_letter(Text glob, char letter) {
  size_t close = glob[0] == '[' ? glob.substr(0, 64).find(']', 2) : Text::npos;
  if (close == Text::npos) return glob[0] == '?' || glob[0] == letter ? 1 : 0;
  bool negated = glob[1] == '!';
  bool found = false;
  for (size_t i = negated ? 2 : 1; i < close; i++) {
    char low = glob[i];
    if (i + 2 < close && glob[i + 1] == '-') i += 2;
    found |= letter >= low && letter <= glob[i];
  }
  return found != negated ? close + 1 : 0;
}

// Only the latest `*` is ever retried, which keeps the worst case quadratic.
bool matches_glob(Text glob, Text text) {
  size_t g = 0, t = 0, star = Text::npos, resume = 0;
  while (t < text.size()) {
    if (g < glob.size() && glob[g] == '*') {
      star = ++g;
      resume = t;
    } else if (size_t length = g < glob.size() ? match_letter(glob.substr(g), text[t]) : 0) {
      g += length;
      t++;
    } else if (star != Text::npos) {
      g = star;
      t = ++resume;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == Text::npos;
}

static size_t edit_distance(Text a, Text b) {
  std::array<size_t, 41> row{};
  if (a.size() >= row.size() || b.size() >= row.size()) return row.size();
  for (size_t j = 0; j <= b.size(); j++) row[j] = j;
  for (size_t i = 1; i <= a.size(); i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); j++) {
      size_t replaced = diagonal + (a[i - 1] == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row[b.size()];
}

Text nearest_word(Text typo, std::span<const Text> words) {
  Text nearest;
  size_t least = std::min<size_t>(typo.size() / 2, 3) + 1;
  for (Text word : words) {
    size_t distance = edit_distance(typo, word);
    // Of two that are equally close, the one that was merely cut short.
    if (distance < least || (distance == least && !nearest.empty() && word.starts_with(typo))) {
      nearest = word;
      least = distance;
    }
  }
  return nearest;
}

namespace {

struct Character {
  uint32_t code = 0;
  size_t size = 0;  // 0 if the bytes are not UTF-8
};

Character first_character(Text text) {
  auto lead = static_cast<unsigned char>(text[0]);
  size_t size = std::countl_one(lead);
  if (size == 0) return {lead, 1};
  if (size < 2 || size > 4 || size > text.size()) return {};
  uint32_t code = lead & (0x7fU >> size);
  for (char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3f);
  }
  uint32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  bool is_valid = code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return is_valid ? Character{code, size} : Character();
}

// Controls, marks of direction, characters of no width, and spaces that pass for the ordinary one.
bool is_invisible(uint32_t code) {
  static constexpr std::pair<uint32_t, uint32_t> kRanges[] = {
      {0, 0x1f},        {0x7f, 0xa0},     {0xad, 0xad},      {0x61c, 0x61c},
      {0x180e, 0x180e}, {0x2000, 0x200f}, {0x2028, 0x202f},  {0x205f, 0x206f},
      {0xfeff, 0xfeff}, {0xfff9, 0xfffb}, {0xe0000, 0xe007f}};
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

// fmt's "{:x}" needs the C++ library's locales, which the module does not have.
String hexadecimal(uint32_t number, size_t least_digits) {
  String digits = number > 15 || least_digits > 1
                      ? hexadecimal(number >> 4, std::max<size_t>(least_digits, 2) - 1)
                      : String();
  return digits += "0123456789abcdef"[number & 15];
}

}  // namespace

String printable(Text text) {
  String result;
  while (!text.empty()) {
    auto [code, size] = first_character(text);
    if (size != 0 && !is_invisible(code)) {
      result += text.substr(0, size);
    } else if (size <= 1) {
      result += concat("\\x", hexadecimal(static_cast<unsigned char>(text[0]), 2));
    } else {
      result += concat("<U+", hexadecimal(code, 4), ">");
    }
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return result;
}

String shell_quoted(Text text) {
  auto plain = [](char letter) {
    return is_digit(letter) || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
           Text("_-./:,+=@%").find(letter) != Text::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return text;
  String result = "'";
  for (const char& letter : text) result += letter == '\'' ? "'\\''" : Text(&letter, 1);
  return result += '\'';
}

}  // namespace gpuaudit
