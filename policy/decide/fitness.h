// Whether a copy may answer a request. Each check returns the reason why not, or nothing, and the
// first reason decides.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

String why_unfit(Lookup& lookup, const Copy& copy);

// The checks that others need by themselves.
String check_file(Lookup& lookup, const Copy& copy);
bool has_wanted_version(Lookup& lookup, const Copy& copy);
// Both of the above: it loads, and is the library that was asked for.
bool could_answer(Lookup& lookup, const Copy& copy);

// Why ld.so could load the file in no process, or nothing.
Text file_problem(const MappedFile& file);

}  // namespace gpuaudit
