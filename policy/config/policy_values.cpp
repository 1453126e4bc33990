#include "policy/config/policy_values.h"

#include "policy/base/paths.h"

namespace gpuaudit {
namespace {

bool is_quote(char letter) { return letter == '"' || letter == '\''; }
bool opens_comment(char letter) { return letter == '#' || letter == ';'; }

// Consumes a quoted value. Backslash escapes work within double quotes only.
std::optional<String> take_quoted(Text& text) {
  String value;
  for (size_t i = 1; i < text.size(); i++) {
    char letter = text[i];
    if (letter == text[0]) {
      text.remove_prefix(i + 1);
      return value;
    }
    if (letter == '\\' && text[0] == '"' && i + 1 < text.size()) {
      size_t escape = Text("\\\"nr").find(text[i + 1]);
      if (escape != Text::npos) {
        letter = "\\\"\n\r"[escape];
        i++;
      }
    }
    value += letter;
  }
  return {};
}

// Within a path, only a `#` or `;` after a blank opens a comment.
String take_plain(Text& text, bool is_list) {
  size_t end = 0;
  for (bool in_path = false; end < text.size(); end++) {
    char letter = text[end];
    in_path |= letter == '/';
    if (letter == ',' && is_list) break;
    if (opens_comment(letter) && (!in_path || text[end - 1] == ' ' || text[end - 1] == '\t')) break;
  }
  Text value = trim(text.substr(0, end));
  if (!is_list && value.ends_with(',')) value = trim(value.substr(0, value.size() - 1));
  text.remove_prefix(end);
  return value;
}

// People quote whole lists, but a quoted directory may have a comma in its name.
bool is_quoted_list(Key key, Text value) {
  if (!takes_list(key) || !contains(value, ",") || key == Key::version_from) return false;
  bool has_path = contains(value, "/");
  for (Text piece : Split(value, ",")) {
    piece = trim(piece);
    bool stands_alone = piece.empty() || Text("/~$.*").find(piece[0]) != Text::npos ||
                        source_named(folded(piece)) != Source::directory;
    if (has_path && !stands_alone) return false;
  }
  return true;
}

// Text that was pasted from a web page or a word processor looks right and names nothing.
String check_typography(Text value) {
  for (Text quote : {"\u201c", "\u201d", "\u2018", "\u2019"}) {
    if (value.starts_with(quote)) return "typographic quotes; use \" or '";
  }
  bool padded = value.starts_with("\u00a0") || value.ends_with("\u00a0");
  return padded ? "a no-break space; use an ordinary one" : "";
}

}  // namespace

Values read_values(Key key, Text text, Vector<String>& values) {
  Values result;
  for (bool first = true;; first = false) {
    text = trim(text);
    if (text.empty() || opens_comment(text[0])) return result;
    if (!first && !(result.ends_in_comma && takes_list(key))) {
      return {concat("unexpected \"", text.substr(0, 80), "\" after the value")};
    }
    bool quoted = is_quote(text[0]);
    std::optional<String> value = quoted ? take_quoted(text) : take_plain(text, takes_list(key));
    if (!value) return {"a quote is not closed"};
    text = trim(text);
    result.ends_in_comma = text.starts_with(',');
    if (result.ends_in_comma) text.remove_prefix(1);

    bool alone = first && values.empty() && (trim(text).empty() || opens_comment(trim(text)[0]));
    bool split = quoted && alone && is_quoted_list(key, *value);
    for (Text piece : Split(*value, split ? "," : "")) {
      String item = split ? trim(piece) : piece;
      if (item.empty()) continue;
      if (!quoted) result.error = check_typography(item);
      if (result.error.empty()) result.error = check_value(key, item);
      if (!result.error.empty()) return result;
      values.push_back(std::move(item));
    }
  }
}

size_t find_unquoted(Text text, char letter) {
  char previous = '=';
  for (Text rest = text; !rest.empty();) {
    if (rest[0] == letter) return text.size() - rest.size();
    bool opens = is_quote(rest[0]) && (previous == '=' || previous == ',');
    if (rest[0] != ' ') previous = rest[0];
    if (!opens) {
      rest.remove_prefix(1);
    } else if (!take_quoted(rest)) {
      break;
    }
  }
  return text.size();
}

String expand_path(Text path, Text directory, const Environment& environment) {
  if (is_absolute(path) && !contains(path, "$")) return path;
  String result;
  if (path.starts_with('~')) {
    result = environment.get("HOME");
    if (result.empty()) return {};
    path.remove_prefix(1);
  }
  while (contains(path, "$")) {
    result += before(path, "$");
    path = after(path, "$");
    if (path.starts_with('{')) {
      Text name = before(path.substr(1), "}");
      Text value = name == "TRIPLET" ? kTriplet : environment.get(name);
      // A variable that holds a relative path would let the working directory choose libraries.
      if (value.empty() || (result.empty() && !is_absolute(value))) return {};
      result += value;
      path = after(path, "}");
    } else {
      result += '$';
      path.remove_prefix(path.starts_with('$') ? 1 : 0);
    }
  }
  result += path;
  return is_absolute(result) || is_absolute(directory) ? under(directory, result) : String();
}

String policy_quoted(Text value) {
  if (shell_quoted(value).view() == value && !contains(value, ",")) return value;
  String result = "\"";
  for (const char& letter : value) {
    size_t escape = Text("\\\"\n\r").find(letter);
    result += escape == Text::npos ? String(Text(&letter, 1))
                                   : concat("\\", Text("\\\"nr").substr(escape, 1));
  }
  return result += '"';
}

String policy_path(Text path) { return policy_quoted(join(Split(path, "$"), "$$")); }

}  // namespace gpuaudit
