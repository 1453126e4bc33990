#include "policy/decide/unaided.h"

#include "policy/base/paths.h"
#include "policy/decide/consequences.h"
#include "policy/decide/family.h"
#include "policy/decide/fitness.h"
#include "policy/decide/parts.h"
#include "policy/decide/vendor_checks.h"

namespace gpuaudit {
namespace {

// Plays the rest of the load with no policy, and watches the members of the file's family.
Ground how_family_fails(const Lookup& lookup, const MappedFile& file) {
  Engine& engine = lookup.engine;
  Simulation simulation(engine, lookup.request.loaded, std::nullopt);
  size_t own = simulation.add(file.object, lookup.request.name), first = own;
  if (lookup.is_needed) first = std::min(first, simulation.add(lookup.request.requester, {}));

  Ground ground;
  auto mixes = [&](const Edge& edge) {
    Text name = base_name(edge.name);
    if (!edge.provider || edge.provider == own || !edge.unaided.certain || !is_member(lookup, name))
      return false;
    const MappedFile& other =
        engine.disk.map(engine.absolute(simulation.loaded[*edge.provider].path));
    if (is_another_release(engine, file.object, engine.rule_for(name, {}), other))
      ground = {Ground::mixed_family};
    return static_cast<bool>(ground);
  };
  auto fails_or_mixes = [&](const Edge& edge) {
    Reason failure =
        is_member(lookup, base_name(edge.name)) ? failure_at(lookup, simulation, edge) : Reason();
    failure.is_consequence = true;
    if (failure) ground = {Ground::unfit_file, failure};
    return failure || mixes(edge);
  };
  if (simulation.any_edge(first, fails_or_mixes)) return ground;

  // These may never be loaded, so only a mix counts, and not a member that is missing.
  first = simulation.loaded.size();
  for (const String& part : parts_of(engine, file.object)) {
    Decision unused;
    if (mixes(simulation.open(own, part, unused))) return ground;
  }
  for (const Object& neighbour : lookup.neighbours()) {
    if (!may_have_rule(engine.policy, own_name(neighbour))) simulation.add(neighbour, {});
  }
  simulation.any_edge(first, mixes);
  return ground;
}

}  // namespace

Reason check_data_of_family(const Lookup& lookup, const Copy& copy) {
  if (lookup.depth != Depth::with_family || lookup.terms.bound_to || !lookup.is_needed ||
      lookup.rule.last(Key::data_variables) == nullptr ||
      !is_same_file(copy.file, lookup.unaided().file) || lookup.is_own(copy))
    return {};
  Simulation simulation(lookup.engine, lookup.request.loaded, std::nullopt);
  Reason reason;
  simulation.any_edge(simulation.add(lookup.request.requester, {}), [&](const Edge& edge) {
    const MappedFile* file = edge.unaided.file;
    if (file == nullptr || parent(file->object.path) != parent(copy.path()) ||
        !is_member(lookup, edge.name))
      return false;
    Lookup member(lookup.engine,
                  {edge.name, simulation.loaded[edge.importer], lookup.request.loaded},
                  Depth::file_only);
    reason = check_data(member, {file});
    if (reason) reason.member = edge.name;
    return static_cast<bool>(reason);
  });
  return reason;
}

Ground how_loader_fails(const Lookup& lookup) {
  const MappedFile* file = lookup.unaided().file;
  if (file == nullptr || !lookup.unaided().certain) return {};
  bool is_driver = lookup.rule.flag(Key::part_of_driver);
  if (Reason fault = why_unfit(lookup, {file, Source::loader}))
    return {is_driver && !file_problem(*file) ? Ground::wrong_driver : Ground::unfit_file, fault};
  if (lookup.rule.family.empty() || is_driver || lookup.terms.bound_to) return {};
  // The rest of a bundle that is only partly shadowed would be loaded beside ld.so's choice.
  std::optional bundled = first_that_could_answer(lookup, {Source::bundled, {}});
  if (bundled && !is_same_file(bundled->file, file) &&
      !is_same_release(lookup.release(*bundled->file), lookup.release(*file)) &&
      !covers_bundle(lookup, *bundled->file, *file)) {
    return {Ground::mixed_family};
  }
  return how_family_fails(lookup, *file);
}

}  // namespace gpuaudit
