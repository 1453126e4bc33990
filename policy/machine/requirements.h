// Python's requirement lines, such as
//
//   nvidia-cudnn-cu12<10,>=9.10.2.21; platform_system == "Linux" and extra == "and-cuda"
//
// with their version ranges (PEP 440) and markers (PEP 508). The forms that GPU packages use are
// understood. Any other form gives Truth::unknown, and is never guessed at.
#pragma once

#include "policy/base/version.h"

namespace gpuaudit {

enum class Truth : uint8_t { no, yes, unknown };

struct Requirement {
  String name;            // normalised
  Vector<String> extras;  // normalised: those of `name` that are wanted
  String range;           // such as "<10,>=9.10.2.21"; empty for any version
  String marker;          // empty if it always applies
};

// The form in which names are compared: lower case, with `-` for `_` and `.`.
String normalised(Text name);

// Nothing if the line does not start with a name.
std::optional<Requirement> parse_requirement(Text line);
// The Requires-Dist lines in the text of a METADATA file. Nothing if that is not such a file, or if
// one of those lines is damaged.
std::optional<Vector<Requirement>> parse_metadata(Text text);

// Whether a distribution's version, such as "9.1.0.70" or "2.5.1+cu124", lies in a range.
Truth allows(Text range, Text version);
// Whether a release is provably too old for a range. Fields that `release` lacks could be anything,
// since a file's name says 9.10.2 where its wheel says 9.10.2.21.
bool falls_short(Text range, const Version& release);

// What a marker is evaluated for, besides this kind of machine.
struct MarkerFacts {
  Version python;  // major and minor; may be unknown
  std::span<const String> extras;
  // Instead of `extras`. pip does not record which extras of a package the user asked for.
  bool with_any_extra = false;
};

Truth holds(Text marker, const MarkerFacts& facts);

}  // namespace gpuaudit
