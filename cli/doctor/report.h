// What doctor has found, before it is printed as text or as JSON.
#pragma once

#include "cli/subject.h"
#include "cli/terminal.h"

namespace gpuaudit {

// Only a problem changes the exit status.
enum class Severity : uint8_t { problem, warning, note };

struct Finding {
  Text id;  // docs/cli.md lists them
  Severity severity = Severity::problem;
  String title, cause;
  bool mended = false;
  String fix;  // a command to paste
};

// One installed thing.
struct Item {
  Text kind;
  String name, version, path;
};

struct LoadedLibrary {
  String name, version, path;
  bool operator==(const LoadedLibrary&) const = default;
};

// Processes of one program that have the same libraries.
struct ProcessGroup {
  String program;
  Vector<String> ids;
  Vector<LoadedLibrary> libraries;
};

struct Report {
  bool active = false;
  // A bad argument or policy, which the findings also name.
  bool has_usage_error = false;
  Vector<Item> inventory;
  Vector<ProcessGroup> processes;
  Vector<Finding> findings;

  // Unless one with the same title is there.
  void add(Finding finding);
  // Worst first. What gpuaudit mends is no problem while it is active.
  bool counts(const Finding& finding) const {
    return finding.severity == Severity::problem && !(finding.mended && active);
  }
  void sort();
};

// The fix for whatever gpuaudit mends.
inline constexpr Text kSwitchOn = "eval \"$(gpuaudit env)\"";

Text severity_name(Severity severity);
void print_report(const Report& report);
void print_report_json(const Report& report, int status);

}  // namespace gpuaudit
