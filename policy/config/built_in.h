// default.conf, as the build embeds it: in parts, with one plain line to a setting. Every Python
// process may read some of it, so it skips the parser; a test shows that both read it alike.
#pragma once

#include "policy/config/policy_file.h"

namespace gpuaudit {

// The text of the part that has rules for a library, or nothing. Allocates nothing.
Text built_in_part_for(Text library);

void read_built_in_part(Text part, Vector<Section>& sections);
void read_built_in_policy(Vector<Section>& sections);

}  // namespace gpuaudit
