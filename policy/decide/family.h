// Libraries that must come from one release. ld.so never asks again for a SONAME that it has, so a
// family is judged whole at its first member, and later members follow that one.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

// Whether two libraries, by their rules and names, must come from one release.
bool go_together(const Rule& rule, Text name, const Rule& other_rule, Text other_name);

// cuDNN and NVRTC open these themselves, so that no DT_NEEDED shows them.
bool is_opened_by_its_family(const Rule& rule, Text name);

// The loaded library that binds the family of a request.
std::optional<Object> find_binding(Lookup& lookup);
bool is_preloaded(Engine& engine, const Object& object);

// The directories of the install that a library belongs to.
Vector<String> install_directories(Lookup& lookup, Text path);

// Whether a copy from outside the bound install is of another release. Where versions do not tell,
// it is if its own directory holds a second copy of the bound library.
bool is_from_another_release(Lookup& lookup, const Copy& copy);
const Release& bound_release(Lookup& lookup);

// A check, as in fitness.h.
String check_whole_family(Lookup& lookup, const Copy& copy);

}  // namespace gpuaudit
