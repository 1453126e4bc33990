// What the module notes for the command. The format is private to one release of gpuaudit.
//
// A process appends to a file of its own, named HOST-PID. An entry is a row of NUL-ended fields:
// the program, the name that was asked for, the path that was loaded, and then every library with a
// rule that is loaded at that moment. An empty field ends it.
#pragma once

#include "policy/base/text.h"

namespace gpuaudit {

inline constexpr Text kRecordVariable = "GPUAUDIT_RECORD";
inline constexpr Text kFieldEnd{"\0", 1};

}  // namespace gpuaudit
