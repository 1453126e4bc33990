// A finding is a kind and its facts. Code looks only at those; words.h turns them into sentences.
#pragma once

#include "cli/common.h"
#include "policy/decide/decision.h"

namespace gpuaudit {

// Only a problem changes the exit status.
enum class Severity : uint8_t { problem, warning, note };

// One file of a library.
struct LibraryFile {
  String path;
  Release release;
};

// What would end a finding.
struct Remedy {
  enum Kind : uint8_t { none, setting, variable, packages, newer_libstdcxx, check_policy };
  Kind kind = none;
  Assignment assignment;
  String name, value;  // of a variable
  Vector<String> remove, install;
};

struct Finding {
  // The comment on a kind names the facts that it has.
  enum Kind : uint8_t {
    // subject: the library. file: its importer; other: the copy that gpuaudit finds; decision
    missing_library,
    missing_version,   // subject: the library; name: the version; file: the importer; other
    undefined_symbol,  // subject: the symbol; file: the importer; other: the provider; count
    old_libstdcxx,     // name: the version; file: the importer; other: the libstdc++
    // subject: the family. file: what ld.so takes, by `through`; other: what gpuaudit takes
    shadowed_family,
    bundle_cannot_reach_gpu,
    system_preferred,
    split_family,       // subject: the family; file; other; seen_in
    two_majors,         // the same, and name: the family's title
    site_overridden,    // subject: the library; file: the site's; other: what gpuaudit takes
    unseen_wheel,       // names: libraries
    overwritten_wheel,  // names: the wheels; file; name: the wheel whose file is on disk

    // subject: the library. file: the wrong copy, with `reason`; other: the right one
    driver_not_found,  // and decision
    stub_driver,
    damaged_driver,
    mismatched_driver,
    driver_too_old,          // name: the driver; found, wanted: CUDA; file; other: a compat driver
    driver_not_in_ldconfig,  // file
    no_gpu,

    old_loader,       // file; a warning beside another audit module
    damaged_file,     // subject: the path; reason
    unreadable,       // subject: the path; reason
    replaced_file,    // subject: the library; seen_in
    untrusted_place,  // subject: the place; skipped
    command_failed,   // count: the exit status; signal
    nothing_loaded,
    no_python_on_path,
    // subject: the error, as it was told on standard error
    bad_policy,
    no_interpreter,
    no_process,
  };

  Kind kind;
  // With the kind, this tells one finding from another.
  String subject;
  Severity severity = Severity::problem;
  // Whether running under gpuaudit ends it.
  bool mended = false;
  String name;
  Vector<String> names;
  LibraryFile file, other;
  Route through = Route::none;
  Reason reason;
  Version found, wanted;
  size_t count = 0;
  int signal = 0;
  Decision decision;
  // The real process that showed it.
  String seen_in;
  Remedy remedy;
  SkippedPlace skipped;

  bool is_same_as(const Finding& finding) const {
    return kind == finding.kind && subject == finding.subject;
  }
};

inline bool has_finding(const Vector<Finding>& findings, const Finding& finding) {
  return std::ranges::any_of(findings, [&](const Finding& one) { return one.is_same_as(finding); });
}

}  // namespace gpuaudit
