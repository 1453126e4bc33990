#include "policy/decide/warnings.h"

#include "policy/base/paths.h"
#include "policy/config/policy_values.h"
#include "policy/decide/family.h"
#include "policy/decide/fitness.h"
#include "policy/decide/sources.h"
#include "policy/decide/vendor_checks.h"
#include "policy/vendors/cuda.h"

namespace gpuaudit {

Warning conflict_warning(const Lookup& lookup, const Copy& stranger) {
  Object bound = lookup.terms.bound_to.value_or(lookup.request.requester);
  const Release& ours = loaded_release(lookup.engine, bound);
  const Release& theirs = lookup.release(*stranger.file);
  Warning warning{.kind = Warning::conflict,
                  .copy = {.path = stranger.path(), .release = theirs},
                  .other = {.path = bound.path, .release = ours}};
  if (lookup.rule.flag(Key::one_major) && ours.known() &&
      theirs.version.major() > ours.version.major()) {
    warning.remedy = {lookup.rule.family, Key::cross_major, "yes"};
  } else {
    warning.remedy = {lookup.rule.family, Key::prefer, policy_path(parent(stranger.path()))};
  }
  return warning;
}

String requirement_for(const Lookup& lookup) {
  if (!lookup.rule.has_check(Check::cuda_major)) return {};
  uint32_t major = cuda_major_of_name(lookup.rule, lookup.name);
  if (major == 0) major = cuda_major_of_user(lookup.engine, lookup.request.requester);
  if (major == 0) major = newest_cuda_in_use(lookup);
  return requirement_for(lookup.rule, lookup.name, lookup.terms.version, major);
}

Warning missing_warning(const Lookup& lookup) {
  constexpr size_t kMostCopiesToName = 3;
  Warning warning{.kind = Warning::missing, .requirement = requirement_for(lookup)};
  if (lookup.rule.flag(Key::part_of_driver))
    warning.driver = lookup.rule.word(Key::title, "the driver");
  // Without a version, the search lists every major.
  any_copy_anywhere(lookup.for_version({}), [&](const Copy& copy) {
    warning.instead.push_back({.path = copy.path(), .reason = why_unfit(lookup, copy)});
    return warning.instead.size() == kMostCopiesToName;
  });
  return warning;
}

Warning overridden_warning(const Lookup& lookup, const Copy& chosen) {
  return {.kind = Warning::overridden,
          .copy = {.path = chosen.path()},
          .other = {.path = lookup.unaided().file->object.path},
          .remedy = {lookup.rule.family, Key::prefer, source_name(Source::loader)}};
}

Warning unusable_warning(const Lookup& lookup, Text path, const Reason& reason) {
  return {.kind = Warning::unusable,
          .copy = {.path = path, .reason = reason},
          .origin = lookup.rule.action->origin(),
          .is_locked = is_locked(*lookup.rule.section)};
}

}  // namespace gpuaudit
