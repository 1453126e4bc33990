// Plays out what ld.so will load next, breadth first as it does, without loading anything.
#pragma once

#include "policy/decide/decision.h"

namespace gpuaudit {

// One DT_NEEDED, resolved.
struct Edge {
  size_t importer = 0;  // an index into Simulation::loaded
  Text name;
  std::optional<size_t> provider;
  // Only if the name was not loaded yet and has a rule.
  const Decision* decision = nullptr;
  // What ld.so would have taken unaided; not looked for if the name was loaded.
  Prediction unaided;
};

class Simulation {
 public:
  // Without a depth, no policy applies.
  Simulation(Engine& engine, const Objects& start, std::optional<Depth> depth);

  // Returns its index, which is an earlier one if the file is loaded already.
  size_t add(const Object& object, Text name);
  // Resolves a request, as a dlopen by `importer` would.
  Edge open(size_t importer, Text name, Decision& decision);
  // Resolves the needs of every object from `first` on, until the visitor returns true.
  bool any_edge(size_t first, Visitor<Edge> visit);

  Objects loaded;

 private:
  Engine& engine_;
  std::optional<Depth> depth_;
  Map<size_t> names_;
};

// A check, as in fitness.h: the copy's dependencies load, and nothing that is about to be loaded
// fails with it that would not have failed without it.
String check_consequences(Lookup& lookup, const Copy& copy);

}  // namespace gpuaudit
