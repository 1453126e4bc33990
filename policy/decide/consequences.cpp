#include "policy/decide/consequences.h"

#include "policy/base/paths.h"
#include "policy/decide/imports.h"
#include "policy/decide/parts.h"
#include "policy/machine/packages.h"

namespace gpuaudit {
namespace {

// What could be opened later and links to this library: other GPU libraries by their names, and
// packages' own by their paths. A toolkit's cuSPARSE that no wheel replaces still needs the
// toolkit's nvJitLink, and so does an extension that was compiled on this machine.
Vector<String> later_users(const Lookup& lookup, const MappedFile& replaced) {
  Engine& engine = lookup.engine;
  Vector<String> directories{parent(replaced.object.path)}, users;
  for (const SearchEntry& entry : library_path(engine)) add_once(directories, entry.directory);
  auto is_member = [&](Text name) { return family_of(engine.policy, name) == lookup.rule.family; };
  for (const String& root : wheel_roots(engine, lookup.home, lookup.request.loaded)) {
    for (const String& path : package_libraries(engine, root)) {
      if (engine.disk.map(path).elf().any_needed(is_member)) users.push_back(path);
    }
    for (Text family : family_names(engine.policy)) {
      for (const String& directory :
           wheel_directories(engine, family_rule(engine.policy, family), root)) {
        add_once(directories, directory);
      }
    }
  }
  auto links_to_it = [&](const Object& object) { return object.elf.needs(lookup.name); };
  for (const String& name : sonames_in(engine, directories, "", links_to_it)) users.push_back(name);
  return users;
}

enum class Reach : uint8_t {
  own_dependencies,
  // Also the rest of the load in progress, the requester's neighbours, and the later users.
  whole_program,
};

Vector<Reason> failures_with(const Lookup& lookup, const MappedFile& file, Reach reach,
                             const Vector<String>& later = {}) {
  const Request& request = lookup.request;
  Simulation simulation(lookup.engine, request.loaded, Depth::file_only);
  Vector<size_t> own{simulation.add(file.object, request.name)};
  // A file that is loaded already has made its own requests.
  size_t first = request.loaded.size();
  if (reach == Reach::whole_program && lookup.is_needed)
    first = std::min(first, simulation.add(request.requester, {}));

  Vector<Reason> failures;
  auto note = [&](const Edge& edge) {
    bool is_own = has(own, edge.importer);
    if (is_own && edge.provider >= request.loaded.size()) add_once(own, *edge.provider);
    if (Reason failure = failure_at(lookup, simulation, edge)) {
      failure.is_consequence = !is_own;
      failures.push_back(failure);
    }
    return false;
  };
  simulation.any_edge(first, note);
  if (reach == Reach::own_dependencies) return failures;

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

bool is_same_failure(const Reason& a, const Reason& b) {
  return a.kind == b.kind && a.name == b.name && a.who == b.who && a.library == b.library;
}

}  // namespace

Reason failure_at(const Lookup& lookup, const Simulation& simulation, const Edge& edge) {
  const Object& importer = simulation.loaded[edge.importer];
  Text who = base_name(importer.path);
  if (!edge.provider)
    return edge.unaided.certain ? Reason{Reason::dependency_missing, edge.name, who} : Reason();
  const Elf& provider = simulation.loaded[*edge.provider].elf;
  Text missing = missing_version(importer.elf, edge.name, provider);
  // glibc moves symbols between its libraries, and no choice of ours changes the others.
  if (missing.empty() && may_have_rule(lookup.engine.policy, base_name(edge.name))) {
    const MappedFile* witness =
        base_name(edge.name) == lookup.name ? lookup.replaced() : edge.unaided.file;
    missing =
        missing_symbol(importer.elf, edge.name, provider, {&witness, witness != nullptr ? 1U : 0U});
  }
  if (missing.empty()) return {};
  return {.kind = Reason::dependency_lacks, .name = missing, .who = who, .library = edge.name};
}

Reason check_consequences(const Lookup& lookup, const Copy& copy) {
  if (lookup.depth == Depth::file_only) return {};
  const MappedFile* replaced = lookup.replaced();
  bool is_change = replaced != nullptr && !is_same_file(replaced, copy.file);
  // A loaded copy has its dependencies, but may lack what the rest of this load needs from it.
  if (copy.is_loaded && (!is_change || lookup.depth != Depth::with_family)) return {};
  // A package's copy that ld.so takes anyway is what the package was tested with.
  if (replaced != nullptr && !is_change && (copy.source == Source::pypi || lookup.is_own(copy)))
    return {};

  if (!is_change || lookup.depth != Depth::with_family) {
    if (failures_with(lookup, *copy.file, Reach::own_dependencies).empty()) return {};
    // The load in progress may bring a dependency that the copy cannot find by itself.
    for (const Reason& failure : failures_with(lookup, *copy.file, Reach::whole_program)) {
      if (!failure.is_consequence) return failure;
    }
    return {};
  }

  bool may_be_older = !copy.is_loaded && !lookup.rule.family.empty() &&
                      !lookup.rule.flag(Key::part_of_driver) &&
                      !is_newer(lookup.release(*copy.file), lookup.release(*replaced)) &&
                      !is_same_release(lookup.release(*copy.file), lookup.release(*replaced));
  Vector<String> later = may_be_older ? later_users(lookup, *replaced) : Vector<String>();
  std::optional<Vector<Reason>> failures_without_it;
  for (const Reason& failure : failures_with(lookup, *copy.file, Reach::whole_program, later)) {
    if (!failure.is_consequence) return failure;
    const Vector<Reason>& old = lazily(failures_without_it, [&] {
      return failures_with(lookup, *replaced, Reach::whole_program, later);
    });
    if (std::ranges::none_of(old, [&](const Reason& one) { return is_same_failure(one, failure); }))
      return failure;
  }
  return {};
}

}  // namespace gpuaudit
