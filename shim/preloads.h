// The policy for a process that is already running without the module. Nothing can redirect its
// lookups, but ld.so never searches for a SONAME that it has, so the right files are loaded first.
#pragma once

#include "policy/decide/simulation.h"

namespace gpuaudit {

struct OpenPlan {
  // By path, dependencies first. Some are opened by their family, and so come after the library.
  Vector<String> preloads;
  // What to open in place of the name that was asked for.
  String name;
  Vector<String> warnings;
};

OpenPlan plan_open(Engine& engine, const Objects& loaded, size_t opener, Text name);

struct WrongLibrary {
  String loaded, right;
};

// The GPU libraries that are loaded, and that the policy would not have chosen.
Vector<WrongLibrary> wrongly_loaded(Engine& engine, const Objects& loaded);

}  // namespace gpuaudit
