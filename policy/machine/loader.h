// Predicts the file that ld.so would load unaided.
#pragma once

#include "policy/machine/engine.h"

namespace gpuaudit {

// In the order in which ld.so loaded them, the program first.
using Objects = Vector<Object>;

inline constexpr Text kLibraryPath = "LD_LIBRARY_PATH";

// The step of ld.so's search that found a file.
enum class Route : uint8_t { none, path, rpath, library_path, runpath, cache, default_directories };

struct Prediction {
  const MappedFile* file = nullptr;
  Route through = Route::none;
  // False where the answer depends on what only ld.so knows, such as $LIB or glibc-hwcaps.
  bool certain = true;
};

Prediction predict(Engine& engine, Text name, const Object& requester, const Objects& loaded);

struct SearchEntry {
  enum Kind : uint8_t { absolute, from_origin, relative, unknown };
  String directory;  // empty if it is unknown
  Kind kind = absolute;
};

// One entry of a search path, or a path that is asked for, with $ORIGIN expanded.
SearchEntry expand_entry(Engine& engine, Text entry, const Object& owner);
// An object's RUNPATH or RPATH, without what it inherits.
Vector<SearchEntry> own_search_path(Engine& engine, const Object& object);
Vector<SearchEntry> library_path(Engine& engine);
const Vector<String>& default_directories(Engine& engine);

// The loaded object that ld.so would take for `name` without asking an auditor.
const Object* find_loaded(const Objects& loaded, Text name);

}  // namespace gpuaudit
