// What the packages that are in use have declared about a vendor's wheel.
//
// torch 2.5.1 requires nvidia-cublas-cu12==12.4.5.8 directly. torch 2.14 requires
// cuda-toolkit[cublas], whose extra requires nvidia-cublas. TensorFlow names cuDNN only under an
// extra of its own, and with a range. All three have asked for the wheel, as has a library whose
// RPATH names the wheel's directory. None of this is read unless the wheel may be older than the
// copy that ld.so would take, or a package's dlopen would otherwise find nothing.
#pragma once

#include "policy/decide/ground.h"

namespace gpuaudit {

// The ground for a wheel's copy, if somebody asks for that wheel and nobody's range excludes it.
Proof who_asks_for(const Lookup& lookup, const Copy& copy);

// Whether the family is bound to a wheel that is too old for a package in use (or, if none of those
// names it, for any installed package), while ld.so would
// find a member that may be newer.
//
// JAX opens the wheel's libcudnn.so.9 by its path, even if that is torch's 9.1 and JAX
// requires 9.8. That file only forwards to cuDNN's parts, which it opens by name. With 9.10 on
// LD_LIBRARY_PATH, JAX gets the parts of 9.10 and works. Keeping the family together would stop it.
bool is_bound_to_a_wheel_that_is_too_old(const Lookup& lookup);

// A reason if the copy is provably older than the requester's package requires.
Reason check_declared_floor(const Lookup& lookup, const Copy& copy);

}  // namespace gpuaudit
