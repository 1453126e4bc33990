// The right-hand side of a setting: lists, quotes, trailing comments, and what paths expand to.
#pragma once

#include "policy/base/process.h"
#include "policy/config/keys.h"

namespace gpuaudit {

struct Values {
  String error;
  bool ends_in_comma = false;
};

// Appends the checked values of one line to `values`.
Values read_values(Key key, Text text, Vector<String>& values);

// The size of `text` if `letter` stands nowhere outside a quoted value.
size_t find_unquoted(Text text, char letter);

// Expands `~`, `${NAME}` and `$$`, and makes the result absolute. Empty if a variable is unset.
String expand_path(Text path, Text directory, const Environment& environment);

// A value as a policy must spell it for it to be read back unchanged.
String policy_quoted(Text value);
// The same for a path, in which nothing is then expanded.
String policy_path(Text path);

}  // namespace gpuaudit
