// The burden of proof: when a fit copy may be named in place of what ld.so would do.
//
// Fitness says only that nothing is known against a copy. That is not enough to disturb a program
// that works, because the engine does not know every layout, GPU and release. So every redirect
// needs a ground, and which grounds there are depends on what ld.so would do alone:
//
//   It would fail, with no file, an unfit file or a mixed family. Any fit copy is better.
//   It would answer a dlopen with "not found". The program may be probing, and may work by what it
//     tries next. So the copy must not be one that is known not to run here; see runs_here.h.
//   It would succeed. Its choice stands unless the user says otherwise, the driver is provably
//     wrong, the copy is a provable upgrade of a bundle, or it is a wheel that is not older or was
//     asked for.
//
// For example, the cuDNN 9.1 wheel is installed and LD_LIBRARY_PATH leads to 9.10. Both are fit.
// torch requires that very wheel, and gets it. TensorFlow requires 9.10 or later, so for it there
// is no ground, and it keeps the copy that ld.so finds.
#pragma once

#include "policy/decide/decision.h"

namespace gpuaudit {

// Either the ground on which a copy may be taken, or the reason why there is none.
struct Proof {
  Ground ground;
  Reason objection;
};

// Weighs the fit copies of one request.
class Burden {
 public:
  explicit Burden(const Lookup& lookup) : lookup_(lookup) {}

  // `judged` is the lookup on whose terms the copy was found fit, and `is_users` says whether the
  // user's own preference led to it.
  Proof prove(const Lookup& judged, const Copy& copy, bool is_users);

 private:
  Proof against_a_working_choice(const Lookup& judged, const Copy& copy) const;

  const Lookup& lookup_;
  std::optional<Ground> loaders_failure_;
};

}  // namespace gpuaudit
