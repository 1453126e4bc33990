// What pip's records say: which distribution a file belongs to, and what that distribution
// requires. Records that are missing, damaged or huge give no answer, and never an error.
#pragma once

#include "policy/machine/packages.h"

namespace gpuaudit {

// Every distribution in an import root.
Vector<Distribution> distributions_in(Engine& engine, Text root);
// The first in these roots that has this normalised name.
std::optional<Distribution> find_distribution(Engine& engine, const Vector<String>& roots,
                                              Text name);

// The distribution whose RECORD lists a file.
std::optional<Distribution> owner_of(Engine& engine, Text path);

// Its Requires-Dist lines, whatever their markers. Nothing if its METADATA cannot be understood.
const std::optional<Vector<Requirement>>& requirements_of(Engine& engine,
                                                          const Distribution& distribution);

}  // namespace gpuaudit
