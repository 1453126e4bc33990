// Whether the file that ld.so would take, left alone, makes the program fail.
#pragma once

#include "policy/decide/decision.h"

namespace gpuaudit {

// The ground that its failure gives for taking any fit copy. There is none if it would work, if it
// finds no file, or if its choice cannot be predicted.
Ground how_loader_fails(const Lookup& lookup);

// A fitness check for ld.so's own choice of a family's first member. Taking it would bind the
// family to its directory, so no other member that the load needs from there may be without its
// data.
Reason check_data_of_family(const Lookup& lookup, const Copy& copy);

}  // namespace gpuaudit
