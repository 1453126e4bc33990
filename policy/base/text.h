// The engine's strings and containers, and what it does with text. Everything here links without
// libc or libstdc++.
#pragma once

// clang-format off
#include "policy/base/library_failures.h"
// clang-format on

#include <fmt/compile.h>

#include <algorithm>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/string.hpp>
#include <boost/container/vector.hpp>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace gpuaudit {

using Text = std::string_view;

// Boost's string, with the implicit conversions that let it stand wherever Text does.
class String : public boost::container::string {
 public:
  String() = default;
  String(Text text);
  String(const char* text);
  String(const String& other);
  String(String&& other) noexcept;
  String& operator=(const String& other);
  String& operator=(String&& other) noexcept;
  ~String();

  String& operator+=(Text text);
  String& operator+=(char letter);
  operator Text() const { return {data(), size()}; }
  Text view() const { return *this; }
};

template <typename T>
using Vector = boost::container::vector<T>;

struct TextOrder {
  using is_transparent = void;
  bool operator()(Text a, Text b) const { return a < b; }
};

// References to its values stay valid while it grows.
template <typename T>
using Map = boost::container::map<String, T, TextOrder>;

// The value for `key`, which `make` fills in when it is first asked for.
template <typename T, typename Make>
T& remember(Map<T>& map, Text key, Make make) {
  if (auto known = map.find(key); known != map.end()) return known->second;
  T& value = map[String(key)];
  make(value);
  return value;
}

// Computed at most once, and only when needed.
template <typename T, typename Make>
T& lazily(std::optional<T>& slot, Make make) {
  if (!slot) slot.emplace(make());
  return *slot;
}

template <typename Range, typename T>
bool has(const Range& range, const T& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <typename T>
void add_once(Vector<T>& items, T item) {
  if (!has(items, item)) items.push_back(std::move(item));
}

String join_texts(std::initializer_list<Text> parts);

template <typename... Parts>
String concat(const Parts&... parts) {
  return join_texts({Text(parts)...});
}

String decimal(uint64_t number);

// From version 10 on, fmt formats a String only through this.
inline Text format_as(const String& text) { return text; }

// fmt's compiled formats need no part of its library, so the module can use them. They take Text
// and integers. This is an object, because a call of a function would also find fmt::format, which
// newer versions of fmt put in the namespace of their compiled formats.
inline constexpr auto format = [](const auto& compiled, const auto&... arguments) {
  String result;
  fmt::format_to(std::back_inserter(result), compiled, arguments...);
  return result;
};

// The pieces of a text between separators, empty ones included. Allocates nothing.
class Split {
 public:
  Split(Text text, Text separators) : rest_(text), separators_(separators) { ++*this; }
  Split begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  Text operator*() const { return piece_; }
  bool operator==(std::default_sentinel_t /*end*/) const { return done_; }
  Split& operator++();

 private:
  Text rest_, separators_, piece_;
  bool last_ = false, done_ = false;
};

template <typename Range>
String join(const Range& items, Text separator) {
  String result;
  bool first = true;
  for (const auto& item : items) {
    if (!first) result += separator;
    result += Text(item);
    first = false;
  }
  return result;
}

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool contains(Text text, Text part);
Text trim(Text text);
// Around the first `separator`. Without one, all of the text is before it.
Text before(Text text, Text separator);
Text after(Text text, Text separator);
// The number that `text` starts with, if it has one and that fits.
template <typename Number = uint32_t>
std::optional<Number> leading_number(Text text, int base = 10) {
  Number number = 0;
  bool is_read = std::from_chars(text.begin(), text.end(), number, base).ec == std::errc();
  return is_read ? std::optional(number) : std::nullopt;
}
// Lower case, with `-` for `_`: the form in which keywords are compared.
String folded(Text text);
// `*` (which crosses slashes), `?` and `[a-z]`.
bool matches_glob(Text glob, Text text);
// The closest of `words`, if one is close enough to be what was meant.
Text nearest_word(Text typo, std::span<const Text> words);
// Spells out what cannot be seen or is not UTF-8, as \x1b or <U+202e>, so that a file's name cannot
// forge a line, steer a terminal or pass for another name.
String printable(Text text);
// One word for a POSIX shell.
String shell_quoted(Text text);

}  // namespace gpuaudit
