// The part of a lock file that `lock --all` adds. policy/decide/locked_searches.h has the format.
#pragma once

#include "cli/child.h"

namespace gpuaudit {

struct SearchSections {
  String text;
  size_t searches = 0;
};

SearchSections search_sections(const Recording& recording);

// A line for each lock file in effect that has searches whose files have gone or changed.
Vector<String> stale_search_warnings(const Policy& policy);

}  // namespace gpuaudit
