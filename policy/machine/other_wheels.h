// Libraries in the vendors' wheels that the policy does not list.
//
// NVIDIA publishes new wheels several times a year, and now and then moves an old library to a new
// folder. All of them lie under a few top folders, which a group names in `other-wheels`. These are
// searched only for a name that ld.so would not find.
#pragma once

#include "policy/machine/packages.h"

namespace gpuaudit {

// The directories under `root` that the rule's `other-wheels` cover and that hold a file of exactly
// this name.
Vector<String> other_wheels_with(Engine& engine, const Rule& rule, Text root, Text name);

// For a name without a rule of its own, in a Python process: the rule of the group whose wheels
// have it, if ld.so would find no file. Otherwise a rule that does not exist. It may load the whole
// policy, which leaves no earlier Rule valid.
Rule rule_for_unlisted(Engine& engine, Text name, const Object& requester, const Objects& loaded);

}  // namespace gpuaudit
