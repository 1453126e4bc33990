// Errors in the user's input, as one line each.
#pragma once

#include "cli/common.h"

namespace gpuaudit {

// For `throw refusal("{} is missing", path)`. A newline in a path does not start a new line.
template <typename... Values>
UsageError refusal(fmt::format_string<Values...> sentence, Values&&... values) {
  return UsageError(printable(fmt::format(sentence, std::forward<Values>(values)...)));
}

}  // namespace gpuaudit
