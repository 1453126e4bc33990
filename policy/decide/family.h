// Libraries that must come from one release.
//
// libcublas.so.12 calls private functions of libcublasLt.so.12, and the two work together only if
// they were built together. Such libraries form a family. ld.so asks for them one at a time, and it
// never asks again for a name that it has loaded, so the first answer cannot be taken back.
//
// A family is therefore judged whole at its first member. Say that torch bundles cuBLAS 12.1 and
// the system has libcublas 12.4 but no libcublasLt. When torch asks for libcublas.so.12, the
// system's copy is newer and has every symbol, but it is unfit, because the rest of the family
// could not follow it.
//
// Once a member is loaded, it binds the family: later members come from its install, or from
// another place that has the same release. Nothing records that. It is read off the list of loaded
// libraries each time, so dlclose, a failed dlopen or a fork cannot leave it wrong.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

// Whether two libraries, by their rules and names, must come from one release.
bool go_together(const Rule& rule, Text name, const Rule& other_rule, Text other_name);

// The loaded library that binds the family of a request.
std::optional<Object> find_binding(const Lookup& lookup);
bool is_preloaded(Engine& engine, const Object& object);

// The directories of the install that a library belongs to.
Vector<String> install_directories(const Lookup& lookup, Text path);

// Whether `other` is of another release than `first`, of the same family. Where their versions do
// not tell, it is if its own directory holds a second copy of `first`. `rule` is that of `other`.
bool is_another_release(Engine& engine, const Object& first, const Rule& rule,
                        const MappedFile& other);
// The same for a copy and the library that binds the lookup's family, if one does.
bool is_from_another_release(const Lookup& lookup, const Copy& copy);
// For a loaded library, whose path may be relative.
const Release& loaded_release(Engine& engine, const Object& object);

// Whether a library must come from the release that answers the lookup.
bool is_member(const Lookup& lookup, Text name);
// Whether the install of `other` has all that the requester uses of the family in a bundle.
bool covers_bundle(const Lookup& lookup, const MappedFile& bundled, const MappedFile& other);

// The install of a family's first member has a fit copy of every other member that will be needed.
Reason check_whole_family(const Lookup& lookup, const Copy& copy);

}  // namespace gpuaudit
