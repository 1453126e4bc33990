// The ways to learn a library's release without loading it, as far as they serve every vendor.
// policy/vendors/release.h picks among them.
#pragma once

#include "policy/base/version.h"
#include "policy/files/disk.h"

namespace gpuaudit {

// Where a release was read.
enum class Evidence : uint8_t {
  none,
  file_name,
  dist_info,
  package_version,
  version_json,
  info_version,
  runtime_beside,
  symbols,
  symbol_versions,
  string,
};

struct Release {
  Version version;
  Evidence evidence = Evidence::none;
  bool is_lower_bound = false;

  bool known() const { return version.known(); }
};

// Both are false unless the evidence proves them.
bool is_newer(const Release& a, const Release& b);
bool is_same_release(const Release& a, const Release& b);

// The SONAME, or the file's name if it has none.
Text own_name(const Object& object);
// The version in the file's real name, if that says more than its SONAME.
Version version_in_name(Disk& disk, const Object& object);
// The highest number among the version nodes that start with `prefix`.
Version highest_node(const Elf& elf, Text prefix);
// The same among exported symbols: nvJitLink has __nvJitLinkComplete_12_0 up to its own minor.
Version highest_symbol(const Elf& elf, Text prefix);
// The version that follows `prefix` in the library's constant data.
Version after_string(const Elf& elf, Text prefix);

// The value that a list of KEY:VALUE pairs has for `key`. With `or_below`, the greatest key that is
// not above it counts.
Version paired_value(std::span<const String> pairs, uint32_t key, bool or_below = false);

}  // namespace gpuaudit
