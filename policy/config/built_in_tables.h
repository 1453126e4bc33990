// The form in which default.conf is compiled in. policy/indexer/ reads the file with the ordinary
// parser during the build and writes these tables, so that no process has to parse it. They hold
// offsets, because ld.so would have to relocate pointers at the start of every process.
#pragma once

#include "policy/config/keys.h"

namespace gpuaudit::tables {

// A stretch of the one string that holds every name and value, or of another table.
struct Range {
  uint16_t first, count;
};

struct SettingRow {
  Key key;
  Range values;
};

struct SectionRow {
  Range name;
  bool is_glob;
  Range settings;
};

// One glob of library names, and the sections that a rule for those libraries is merged from.
struct GlobRow {
  Range glob;
  Range sections;
  uint16_t hash;  // of every name that it matches; kHashes if they differ
};

// The two letters after "lib" rule out most names, without trying any glob.
inline constexpr size_t kHashes = 1024;
constexpr size_t hash_of(Text name) {
  return name.size() < 5 ? 0 : (name[3] & 31) * 32 + (name[4] & 31);
}

}  // namespace gpuaudit::tables
