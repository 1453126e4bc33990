// Reads the text of one policy layer: a file, or the value of a variable.
#pragma once

#include "policy/config/keys.h"

namespace gpuaudit {

// Where a layer came from. Its texts must outlive the sections that are read from it.
struct Layer {
  Text name;       // a path, a variable's name, or kBuiltIn
  Text directory;  // what relative paths start from
};

inline constexpr Text kBuiltIn = "the built-in policy";

struct Setting {
  Key key = Key::prefer;
  uint32_t line = 0;  // 0 in a variable, and in the built-in policy
  Vector<String> values;
  Layer layer;

  Text value() const { return values.front(); }
  bool is_built_in() const { return layer.name == kBuiltIn; }
  // Such as "/etc/gpuaudit/policy.conf:7".
  String origin() const;
};

struct Section {
  String name;  // folded, unless it is a glob
  bool is_glob = false;
  uint32_t line = 0;
  Vector<Setting> settings;

  // Null if it has no such setting.
  const Setting* last(Key key) const;
  bool flag(Key key) const { return last(key) != nullptr && last(key)->value() == "yes"; }
  bool defines_family() const { return !is_glob && last(Key::libraries) != nullptr; }
};

// Either sections or one error, never some of each.
struct ParsedLayer {
  Vector<Section> sections;
  String error;
};

// `known` has the layers below, whose groups and families this one may name.
ParsedLayer parse_policy(Text text, const Layer& layer, const Vector<Section>& known);
// GPUAUDIT_SET: SECTION.KEY=VALUE;...
ParsedLayer parse_settings(Text text, const Layer& layer, const Vector<Section>& known);
// GPUAUDIT_PREFER: a list of sources, for the sections of `known` that have `takes-preference`.
ParsedLayer parse_preference(Text text, const Layer& layer, const Vector<Section>& known);

}  // namespace gpuaudit
