// Paths as text. What needs the file system is in disk.h.
#pragma once

#include "policy/base/text.h"

namespace gpuaudit {

// In one path. Each multiplies the directories to be listed.
inline constexpr int kMostStars = 4;

inline bool is_absolute(Text path) { return path.starts_with('/'); }

inline Text base_name(Text path) { return path.substr(path.rfind('/') + 1); }

inline Text parent(Text path) {
  size_t slash = path.rfind('/');
  return slash == Text::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

// `path` itself if it is absolute.
inline String under(Text directory, Text path) {
  if (is_absolute(path)) return path;
  return concat(directory, directory.ends_with('/') ? "" : "/", path);
}

// Whether ld.so would replace a part of the path.
inline bool has_loader_token(Text path) {
  for (Text rest = after(path, "$"); !rest.empty(); rest = after(rest, "$")) {
    Text name = rest.starts_with('{') ? rest.substr(1) : rest;
    if (name.starts_with("ORIGIN") || name.starts_with("LIB") || name.starts_with("PLATFORM"))
      return true;
  }
  return false;
}

inline bool is_inside(Text path, Text directory) {
  return path.size() > directory.size() && path.starts_with(directory) &&
         path[directory.size()] == '/';
}

}  // namespace gpuaudit
