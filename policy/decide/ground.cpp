#include "policy/decide/ground.h"

#include "policy/base/paths.h"
#include "policy/decide/asked_for.h"
#include "policy/decide/family.h"
#include "policy/decide/runs_here.h"
#include "policy/decide/unaided.h"
#include "policy/decide/vendor_checks.h"
#include "policy/machine/packages.h"
#include "policy/vendors/driver.h"

namespace gpuaudit {
namespace {

Proof granted(Ground::Kind kind) { return {{kind}, {}}; }
Proof objected(const Reason& reason) { return {{}, reason}; }

bool is_set_by_user(const Rule& rule, Key key) {
  return rule.flag(key) && !rule.last(key)->is_built_in();
}

// A variable that names a library's data is meant for the copy that ld.so takes, unless it points
// into the install of the new one.
Reason check_data_variables(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  for (Text variable : lookup.rule.all(Key::data_variables)) {
    Text value = engine.process.environment.get(variable);
    if (value.empty()) continue;
    String install = parent(parent(engine.disk.real_path(copy.path())));
    if (!is_inside(engine.disk.real_path(engine.absolute(value)), install) ||
        is_inside(engine.disk.real_path(lookup.replaced()->object.path), install)) {
      return {Reason::tied_to_data, variable};
    }
  }
  return {};
}

Proof as_upgrade(const Lookup& lookup, const Copy& copy) {
  const MappedFile* old = lookup.unaided().file;
  // Whoever puts another release in front of a bundle means it.
  if (!lookup.unaided().certain || !is_same_file(lookup.replaced(), old)) return {};
  const Release &from = lookup.release(*old), &to = lookup.release(*copy.file);
  if (!is_newer(to, from)) return {};
  // libstdc++ belongs to no family and runs on no GPU, and check_covers_replaced has vouched for
  // it.
  if (lookup.rule.family.empty()) return granted(Ground::upgrade);
  bool crosses_major = from.version.major() != to.version.major();
  if (crosses_major && !lookup.terms.any_major)
    return objected(
        {Reason::other_release_major, {}, {}, to.version.first(1), from.version.first(1)});
  if (Reason reason = check_data_variables(lookup, copy)) return objected(reason);
  if (Reason reason = why_not_known_to_run(lookup, copy)) return objected(reason);
  return granted(crosses_major ? Ground::user : Ground::upgrade);
}

Proof as_wheel(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  const MappedFile* theirs = lookup.unaided().certain ? lookup.replaced() : nullptr;
  if (theirs != nullptr) {
    Text directory = parent(theirs->object.path);
    // ld.so has found one of the same set of wheels.
    if (is_wheel_directory(engine, lookup.rule, directory) &&
        package_root(engine, directory) == package_root(engine, parent(copy.path())))
      return {};
    if (Reason reason = check_data_variables(lookup, copy)) return objected(reason);
  }
  if (Reason reason = why_it_cannot_run(lookup, copy)) return objected(reason);
  if (theirs != nullptr) {
    const Release &wheel = lookup.release(*copy.file), &other = lookup.release(*theirs);
    if (is_newer(wheel, other) || is_same_release(wheel, other))
      return granted(Ground::wheel_not_older);
  }
  return who_asks_for(lookup, copy);
}

// ld.so's driver passed its own checks, so only a comparison with this copy can show it wrong.
Proof as_driver(const Lookup& lookup, const Copy& copy) {
  const MappedFile* theirs = lookup.unaided().certain ? lookup.replaced() : nullptr;
  if (copy.source == Source::compat && is_set_by_user(lookup.rule, Key::compat))
    return granted(Ground::user);
  if (theirs == nullptr) return {};
  const Version& version = lookup.release(*theirs).version;
  if (is_wsl(copy.path()) && !is_wsl(theirs->object.path) && is_driver_version(version))
    return {{Ground::wrong_driver, {Reason::linux_driver_on_wsl}}, {}};
  uint32_t needed = copy.source == Source::compat ? newest_cuda_in_use(lookup) : 0;
  if (!is_too_old_for(lookup.engine, version, needed)) return {};
  return {{Ground::wrong_driver,
           {.kind = Reason::too_old_for_cuda, .wanted = Version::of_major(needed)}},
          {}};
}

// ld.so's choice mixes the family, unless it is a part of the very release that is loaded, and not
// of a second install that has the loaded library too.
Proof as_member(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  const MappedFile* theirs = lookup.unaided().certain ? lookup.replaced() : nullptr;
  const Object& bound = *lookup.terms.bound_to;
  String twin = concat(LibraryName::parse(own_name(bound)).stem, ".so");
  if (copy.is_loaded || theirs == nullptr ||
      !is_same_release(loaded_release(engine, bound), lookup.release(*theirs)) ||
      !engine.disk.list(parent(theirs->object.path)).starting_with(twin).empty())
    return granted(Ground::mixed_family);
  if (!lookup.rule.has_built_in_preference()) return granted(Ground::user);
  return is_wheel_directory(engine, lookup.rule, parent(copy.path())) ? as_wheel(lookup, copy)
                                                                      : Proof();
}

}  // namespace

Proof Burden::against_a_working_choice(const Lookup& judged, const Copy& copy) const {
  if (lookup_.terms.bound_to) return as_member(judged, copy);
  if (judged.terms.upgrade_of != nullptr) return as_upgrade(judged, copy);
  if (copy.source == Source::pypi) return as_wheel(judged, copy);
  if (lookup_.rule.has_check(Check::kernel_module)) return as_driver(judged, copy);
  return {};
}

Proof Burden::prove(const Lookup& judged, const Copy& copy, bool is_users) {
  const Prediction& unaided = lookup_.unaided();
  if (copy.source == Source::loader || (unaided.certain && is_same_file(copy.file, unaided.file)))
    return granted(Ground::same_file);
  if (is_users) return granted(Ground::user);
  if (unaided.certain && unaided.file == nullptr) {
    if (lookup_.is_needed) return granted(Ground::no_file);
    Reason reason = lookup_.terms.bound_to ? Reason() : why_not_for_a_probe(lookup_, copy);
    return reason ? objected(reason) : granted(Ground::probe);
  }
  Proof proof = against_a_working_choice(judged, copy);
  if (proof.ground) return proof;
  const Ground& failure = lazily(loaders_failure_, [&] { return how_loader_fails(lookup_); });
  if (!failure) return proof.objection ? proof : objected({Reason::no_ground});
  // A mix may happen to work, which a copy that is known to fail cannot improve on.
  if (failure.kind == Ground::mixed_family) {
    if (Reason reason = check_declared_floor(lookup_, copy)) return objected(reason);
    if (Reason reason = why_it_cannot_run(lookup_, copy)) return objected(reason);
  }
  return {failure, {}};
}

}  // namespace gpuaudit
