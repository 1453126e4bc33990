#include "policy/decide/simulation.h"

#include "policy/base/paths.h"
#include "policy/decide/imports.h"
#include "policy/files/ld_cache.h"
#include "policy/machine/evidence.h"
#include "policy/machine/packages.h"

namespace gpuaudit {
namespace {

constexpr size_t kMostSimulatedObjects = 4096;

struct Failure {
  String text;
  bool is_the_copys_own = false;
};

String failure_at(Lookup& lookup, const Simulation& simulation, const Edge& edge) {
  const Object& importer = simulation.loaded[edge.importer];
  Text who = base_name(importer.path);
  if (!edge.provider) {
    return edge.unaided.certain ? concat(who, " needs ", edge.name, ", which cannot be loaded")
                                : String();
  }
  const Elf& provider = simulation.loaded[*edge.provider].elf;
  Text missing = missing_version(importer.elf, edge.name, provider);
  // glibc moves symbols between its libraries, and no choice of ours changes the others.
  if (missing.empty() && may_have_rule(lookup.engine.policy, base_name(edge.name))) {
    const MappedFile* witness =
        base_name(edge.name) == lookup.name ? lookup.replaced() : edge.unaided.file;
    missing =
        missing_symbol(importer.elf, edge.name, provider, {&witness, witness != nullptr ? 1U : 0U});
  }
  return missing.empty() ? String()
                         : concat(who, " needs ", missing, ", which ", edge.name, " lacks");
}

// What could be opened later and links to this library: other GPU libraries by their names, and
// packages' own by their paths. A toolkit's cuSPARSE that no wheel replaces still needs the
// toolkit's nvJitLink, and so does an extension that was compiled on this machine.
Vector<String> later_users(Lookup& lookup, const MappedFile& replaced) {
  Engine& engine = lookup.engine;
  Vector<String> directories{parent(replaced.object.path)}, names, paths;
  for (const SearchEntry& entry : library_path(engine)) add_once(directories, entry.directory);
  for (const String& root : wheel_roots(engine, lookup.home, lookup.request.loaded)) {
    for (const String& path : package_libraries(engine, root)) {
      auto is_member = [&](Text name) {
        return family_of(engine.policy, name) == lookup.rule.family;
      };
      if (engine.disk.map(path).elf().any_needed(is_member)) paths.push_back(path);
    }
    for (Text family : family_names(engine.policy)) {
      for (const String& directory :
           wheel_directories(engine, family_rule(engine.policy, family), root)) {
        add_once(directories, directory);
      }
    }
  }
  auto note = [&](Text name, Text path) {
    if (!may_have_rule(engine.policy, name)) return;
    const Elf& elf = engine.disk.map(path).elf();
    if (elf.soname() == name && elf.needs(lookup.name)) add_once(names, String(name));
  };
  for (const String& directory : directories) {
    for (const Directory::Entry& entry : engine.disk.list(directory).entries)
      note(entry.name, under(directory, entry.name));
  }
  for (const CacheEntry& entry : cache_entries(engine.disk.map_data(kLdCachePath), "lib"))
    note(entry.name, entry.path);
  names.insert(names.begin(), paths.begin(), paths.end());
  return names;
}

// With `everything`, that includes the rest of the load in progress and the requester's neighbours.
Vector<Failure> failures_with(Lookup& lookup, const MappedFile& file, bool everything,
                              const Vector<String>& later = {}) {
  const Request& request = lookup.request;
  Simulation simulation(lookup.engine, request.loaded, Depth::shallow);
  size_t first = simulation.add(file.object, request.name);
  Vector<size_t> own{first};
  if (everything && lookup.is_needed)
    first = std::min(first, simulation.add(request.requester, {}));

  Vector<Failure> failures;
  auto note = [&](const Edge& edge) {
    bool is_own = has(own, edge.importer);
    if (is_own && edge.provider >= request.loaded.size()) add_once(own, *edge.provider);
    String text = failure_at(lookup, simulation, edge);
    if (!text.empty()) failures.push_back({text, is_own});
    return false;
  };
  simulation.any_edge(first, note);
  if (!everything) return failures;

  first = simulation.loaded.size();
  for (const Object& neighbour : lookup.neighbours()) {
    if (!may_have_rule(lookup.engine.policy, own_name(neighbour))) simulation.add(neighbour, {});
  }
  simulation.any_edge(first, note);

  for (const String& name : later) {
    Decision decision;
    first = simulation.loaded.size();
    note(simulation.open(0, name, decision));
    simulation.any_edge(first, note);
  }
  return failures;
}

}  // namespace

Simulation::Simulation(Engine& engine, const Objects& start, std::optional<Depth> depth)
    : loaded(start), engine_(engine), depth_(depth) {}

size_t Simulation::add(const Object& object, Text name) {
  size_t index = std::ranges::find(loaded, object.path, &Object::path) - loaded.begin();
  if (index == loaded.size()) loaded.push_back(object);
  if (!name.empty()) names_[String(name)] = index;
  return index;
}

Edge Simulation::open(size_t importer, Text name, Decision& decision) {
  Edge edge{importer, name, {}, nullptr, {}};
  if (auto known = names_.find(name); known != names_.end()) {
    edge.provider = known->second;
    return edge;
  }
  if (const Object* object = find_loaded(loaded, name)) {
    edge.provider = object - loaded.data();
    return edge;
  }
  edge.unaided = predict(engine_, name, loaded[importer], loaded);
  const MappedFile* file = edge.unaided.file;
  if (depth_ && may_have_rule(engine_.policy, base_name(name))) {
    decision = decide_at(engine_, {name, loaded[importer], loaded}, *depth_);
    edge.decision = &decision;
    if (decision.outcome == Outcome::redirect) file = &engine_.disk.map(decision.answer);
    if (decision.outcome == Outcome::refuse) file = nullptr;
  }
  if (file != nullptr && file->elf().is_shared_object()) edge.provider = add(file->object, name);
  return edge;
}

bool Simulation::any_edge(size_t first, Visitor<Edge> visit) {
  for (size_t i = first; i < std::min(loaded.size(), kMostSimulatedObjects); i++) {
    // By value, since `loaded` grows meanwhile.
    Elf elf = loaded[i].elf;
    Decision decision;
    if (elf.any_needed([&](Text name) { return visit(open(i, name, decision)); })) return true;
  }
  return false;
}

String check_consequences(Lookup& lookup, const Copy& copy) {
  if (lookup.depth == Depth::shallow || copy.is_loaded) return {};
  const MappedFile* replaced = lookup.replaced();
  bool is_change = replaced != nullptr && !is_same_file(replaced, copy.file);
  // A package's copy that ld.so takes anyway is what the package was tested with.
  if (replaced != nullptr && !is_change && (copy.source == Source::pypi || lookup.is_own(copy)))
    return {};

  bool everything = is_change && lookup.depth == Depth::whole;
  Engine& engine = lookup.engine;
  auto release = [&](const MappedFile& file) { return release_of(engine, lookup.rule, file); };
  bool may_be_older = everything && lookup.rule.group == "cuda" &&
                      !is_newer(release(*copy.file), release(*replaced)) &&
                      !is_same_release(release(*copy.file), release(*replaced));
  Vector<String> later = may_be_older ? later_users(lookup, *replaced) : Vector<String>();
  Vector<Failure> failures = failures_with(lookup, *copy.file, everything, later);
  // The load in progress may bring a dependency that the copy cannot find by itself.
  if (!failures.empty() && !everything) failures = failures_with(lookup, *copy.file, true);
  std::optional<Vector<Failure>> anyway;
  for (const Failure& failure : failures) {
    if (failure.is_the_copys_own) return failure.text;
    if (!everything) continue;
    const Vector<Failure>& old =
        lazily(anyway, [&] { return failures_with(lookup, *replaced, true, later); });
    if (std::ranges::find(old, failure.text, &Failure::text) == old.end())
      return concat("with it, ", failure.text);
  }
  return {};
}

}  // namespace gpuaudit
