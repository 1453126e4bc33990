// Whether a copy may answer a request. Each check returns the reason why not, or no reason, and the
// first reason decides. The checks that are not declared here are in vendor_checks.h, imports.h,
// unaided.h, family.h and consequences.h.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

Reason why_unfit(const Lookup& lookup, const Copy& copy);

// ld.so can load the file in this process.
Reason check_file(const Lookup& lookup, const Copy& copy);
// It is the version that was asked for.
Reason check_version(const Lookup& lookup, const Copy& copy);
// A wheel is not older than a toolkit that the requester names by an absolute RPATH or RUNPATH,
// since the requester was built against that toolkit.
Reason check_built_against(const Lookup& lookup, const Copy& copy);
// It has every symbol of a file that was asked for by path. Whoever opens a file by its path may
// look up any of its symbols later.
Reason check_serves_path(const Lookup& lookup, const Copy& copy);

// The first two checks together: it loads, and is the library that was asked for.
bool could_answer(const Lookup& lookup, const Copy& copy);
std::optional<Copy> first_that_could_answer(const Lookup& lookup, const Preference& preference);
// Why ld.so could load the file in no process at all.
Reason file_problem(const MappedFile& file);

}  // namespace gpuaudit
