// Which of the places that copies come from are only guesses. policy/files/trust.h says what such a
// place has to pass.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

// Whether the file at `path` may be a candidate, coming from this source.
bool may_take_from(const Lookup& lookup, Text path, Source source);

}  // namespace gpuaudit
