// What a name without a version means.
//
// "libcudart.so.12" says which major it wants, and "libamdhip64.so" does not. Code that was built
// for HIP 5 loads on HIP 6 without a word, and then misreads its structures, so the major has to be
// settled before any copy is compared. The first of these that applies settles it:
//
//  1. The requester's bundle has a file of that very name, and the requester links to it or no
//     major is loaded yet. torch's ROCm build needs "libamdhip64.so", and its bundled file of that
//     name has the SONAME libamdhip64.so.6. So it means 6.
//  2. A major of that library is loaded already.
//  3. ld.so would find a file. The program may work today with that major.
//  4. The first source in the rule's list that has the library has only one major of it.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

// The version in the name, or else the major that the name means, which is unknown if no copy is
// installed. Nothing if it could mean several.
std::optional<Version> version_meant(const Lookup& lookup);

}  // namespace gpuaudit
