// The words of doctor's findings. They are made last, and only here.
#pragma once

#include "cli/doctor/ids.h"

namespace gpuaudit {

// ---- words.cpp

struct Wording {
  String title, cause;
};

Wording words_for(const Finding& finding);
Text severity_name(Severity severity);

// ---- symptom_words.cpp

// `environment` is that of the user's shell.
String symptom_text(const Symptom& symptom, const Environment& environment);
// Such as "12.4.127 at /path".
String file_text(const LibraryFile& file);
// "a", "a and b", "a, b and c", or "a, b, c and 4 more".
String list_text(Vector<String> items);

// ---- fixes.cpp

// The command to paste, or nothing. `engine` is that of the interpreter that was looked at.
String fix_text(const Finding& finding, Engine& engine, bool is_active);

}  // namespace gpuaudit
