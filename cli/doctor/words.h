// The words of doctor's findings. They are made last, and only here.
#pragma once

#include "cli/doctor/finding.h"

namespace gpuaudit {

// Scripts filter on it. docs/cli.md lists them all.
Text id_of(const Finding& finding);
Text severity_name(Severity severity);

struct Wording {
  String title, cause;
  String fix;  // a command to paste
};

// `process` is the interpreter that was looked at, in the user's environment.
Wording words_for(const Finding& finding, const Process& process);

}  // namespace gpuaudit
