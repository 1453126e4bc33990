// The words of doctor's findings. They are made last, and only here.
#pragma once

#include "cli/doctor/ids.h"

namespace gpuaudit {

// ---- words.cpp

struct Wording {
  String title, cause;
};

Wording words_for(const Finding& finding);
// `environment` is that of the user's shell.
String symptom_text(const Symptom& symptom, const Environment& environment);
Text severity_name(Severity severity);

// ---- fixes.cpp

// The command to paste, or nothing. `engine` is that of the interpreter that was looked at.
String fix_text(const Finding& finding, Engine& engine, bool is_active);

}  // namespace gpuaudit
