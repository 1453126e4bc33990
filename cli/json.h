// JSON output. docs/cli.md has its shape; fields may be added, and none is removed or changed
// without a new version.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/common.h"

namespace gpuaudit {

using Json = nlohmann::ordered_json;

inline constexpr int kJsonVersion = 1;

// What is unknown or absent is null.
inline Json json_text(Text text) { return text.empty() ? Json() : Json(std::string(text)); }

inline Json json_list(const Vector<String>& texts) {
  Json list = Json::array();
  for (const String& text : texts) list.push_back(json_text(text));
  return list;
}

// A file's name need not be UTF-8, and JSON must be.
inline void print_json(const Json& json) {
  print(json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n");
}

}  // namespace gpuaudit
