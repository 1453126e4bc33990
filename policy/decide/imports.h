// Whether a copy has the symbols that others will want from it.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

// The first symbol version that `importer` needs from its DT_NEEDED `name` and `provider` lacks.
Text missing_version(const Elf& importer, Text name, const Elf& provider);

// The same for symbols. An import without a version does not say which library it is from, so it
// counts only if one of the `witnesses`, other copies of that library, defines it. With
// `only_witnessed`, that goes for every import.
Text missing_symbol(const Elf& importer, Text name, const Elf& provider,
                    std::span<const MappedFile* const> witnesses, bool only_witnessed = false);

// The copy has what the requester, the libraries that wait for the same name, and the requester's
// neighbours import from it.
Reason check_imports(const Lookup& lookup, const Copy& copy);
// A library that is versioned by its symbol versions, as libstdc++ is, serves every later requester
// too. So the copy must have all the versions of the one that it replaces.
Reason check_covers_replaced(const Lookup& lookup, const Copy& copy);

}  // namespace gpuaudit
