// Whether this machine's driver and GPU can run a copy. That has three answers, and the grounds in
// ground.h differ in what they make of "unknown".
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

// A reason only if it provably cannot run.
Reason why_it_cannot_run(const Lookup& lookup, const Copy& copy);

// For an upgrade: a reason unless it provably can run wherever the old copy can. On a machine
// without a GPU nothing runs either way, so there is none.
Reason why_not_known_to_run(const Lookup& lookup, const Copy& copy);

// Why a dlopen that ld.so would answer with "not found" should not get this copy.
//
// cuda-pathfinder asks for libnvrtc.so.13 and then for libnvrtc.so.12. With CUDA_HOME at a 12.4
// toolkit, it works because the first request fails. A 13.0 toolkit that is merely installed must
// not answer it.
Reason why_not_for_a_probe(const Lookup& lookup, const Copy& copy);

}  // namespace gpuaudit
