// The words of warnings and of the log. The engine prints none of them.
#pragma once

#include "policy/decide/decision.h"

namespace gpuaudit {

inline constexpr Text kLockAgain = "; the installation has changed, so run gpuaudit lock again";

String conflict_message(Lookup& lookup, const Copy& stranger);
String what_exists_instead(Lookup& lookup);
String missing_message(Lookup& lookup);
String overridden_message(Lookup& lookup, const Copy& chosen);
String unusable_message(const Lookup& lookup, Text path, Text reason);

// The command that installs the wheel with the library, or nothing.
String install_command(Lookup& lookup);
// A shell command that adds one setting to GPUAUDIT_SET.
String set_command(const Environment& environment, Text section, Text key, Text value);

Text standing_name(Standing standing);
// Such as "12.4.127", ">= 6.0" or "unknown".
String release_text(const Release& release);
// Such as "12.4.127 at /path".
String copy_text(const Release& release, Text path);
// One line on what was loaded for a decision.
String loaded_message(const Decision& decision, Text loaded_path);
// One line for the rule, and one for each candidate.
Vector<String> debug_messages(const Decision& decision, Text requester);

}  // namespace gpuaudit
