// Where the copies of a library are. Each function reads only as far as its visitor lets it go, and
// returns whether the visitor stopped it.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

// The files in a directory that may answer the request, the likeliest first.
bool any_copy_in(const Lookup& lookup, Text directory, Source source, Visitor<Copy> visit);

// newer-system and newest only order the copies of other sources; here they give those as found.
bool any_copy(const Lookup& lookup, const Preference& preference, Visitor<Copy> visit);

// From the bundle, the wheels, conda and the system, and from any other place that the rule
// prefers.
bool any_copy_anywhere(const Lookup& lookup, Visitor<Copy> visit);

bool is_in_conda_lib(Engine& engine, Text path);

}  // namespace gpuaudit
