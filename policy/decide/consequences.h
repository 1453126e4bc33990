// What else would fail if a copy were taken.
//
// A copy can suit its requester and still break the program. Say that a wheel has nvJitLink 12.1,
// that a toolkit on LD_LIBRARY_PATH has 12.4, and that the program loads nvJitLink first. The
// wheel's copy has all that the program imports. But the program will go on to load cuSPARSE, which
// only the toolkit has, and which needs __nvJitLinkComplete_12_4. So the rest of the load is
// simulated twice, with the candidate and with the copy that it would replace. A failure that
// happens either way is not the candidate's fault; any other makes it unfit.
#pragma once

#include "policy/decide/simulation.h"

namespace gpuaudit {

// What is wrong with one DT_NEEDED of a simulation, if anything is.
Reason failure_at(const Lookup& lookup, const Simulation& simulation, const Edge& edge);

Reason check_consequences(const Lookup& lookup, const Copy& copy);

}  // namespace gpuaudit
