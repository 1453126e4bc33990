// The fitness checks that draw on a vendor's knowledge, from policy/vendors/. A key in the rule
// switches each of them on, so a group of the user's own can have them too.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

// `stub-without` or `stub-directory`: the copy is not a stub, which is only for linking.
Reason check_stub(const Lookup& lookup, const Copy& copy);

// `checks = kernel-module`: the copy matches the kernel module, or is a forward-compatibility
// driver that can run on it.
Reason check_driver(const Lookup& lookup, const Copy& copy);

// `checks = cuda-major`: the copy is for the right CUDA major.
//
// Most names settle that by themselves: libcublas.so.12 is for CUDA 12. But libcusparse.so.12 and
// libnccl.so.2 each exist for CUDA 12 and for CUDA 13. Say that an extension needs libcudart.so.12
// and libnccl.so.2. Its first need shows that it is for CUDA 12, so the NCCL in nvidia-nccl-cu13 is
// unfit for it. If the requester gives no such sign, as with a script's ctypes call, the copy that
// ld.so would have taken stands in for it, unless the candidate's major is loaded already.
Reason check_cuda_major(const Lookup& lookup, const Copy& copy);

// `checks = driver-knows-release`: an upgrade is not from a newer CUDA than the driver knows. Such
// a library would load, but the driver could not compile the PTX that it holds or emits.
Reason check_upgrade_runs(const Lookup& lookup, const Copy& copy);

// `packaged-with`: a Python package's copy has that library beside it.
Reason check_companion(const Lookup& lookup, const Copy& copy);

// `data`: the copy has its data directory, with kernels for every GPU here that the copy which it
// replaces has kernels for. With `needs-data`, it must have that directory if any other copy does.
Reason check_data(const Lookup& lookup, const Copy& copy);

// Whether the machine has a forward-compatibility driver that could answer the request.
bool has_compat_driver(const Lookup& lookup);
// Whether forward-compatibility drivers come first for this request.
bool wants_compat(const Lookup& lookup);

uint32_t newest_cuda_in_use(const Lookup& lookup);

}  // namespace gpuaudit
