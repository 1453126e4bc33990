// The ids that scripts and --ignore know findings and symptoms by. docs/cli.md lists them.
#pragma once

#include "cli/doctor/finding.h"

namespace gpuaudit {

Text id_of(const Finding& finding);
Text id_of(const Symptom& symptom);

// Whether all that comes of a shadowing folder is that a family is mixed.
bool is_only_a_mix(const Finding& finding);

// The values of --ignore: ID, or ID:PACKAGE.
class Ignored {
 public:
  // Throws if an id is unknown.
  explicit Ignored(const Words& values);

  // With packages, a finding is covered if the package to change is named, or every one that it
  // affects is.
  bool covers(const Finding& finding) const;

 private:
  bool has_package(Text id, const PackageName& package) const;

  Vector<std::pair<String, String>> values_;
};

}  // namespace gpuaudit
