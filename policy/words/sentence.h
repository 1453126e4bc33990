// SENTENCE("lacks {}, which {} imports", symbol, importer) formats texts with fmt. The format is
// compiled, because the module has no C++ library for fmt to parse one with at run time.
#pragma once

#include "policy/base/text.h"

#define SENTENCE(text, ...) ::gpuaudit::format_texts(FMT_COMPILE(text), __VA_ARGS__)

namespace gpuaudit {

template <typename Format, typename... Texts>
String format_texts(const Format& compiled, const Texts&... texts) {
  return format(compiled, Text(texts)...);
}

}  // namespace gpuaudit
