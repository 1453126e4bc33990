#include "policy/decide/unversioned.h"

#include "policy/base/paths.h"
#include "policy/decide/family.h"
#include "policy/decide/fitness.h"
#include "policy/decide/sources.h"
#include "policy/decide/unaided.h"
#include "policy/vendors/cuda.h"

namespace gpuaudit {
namespace {

Version major_of(const Object& object) {
  return LibraryName::parse(own_name(object)).version.first(1);
}

const Object* loaded_with_stem(const Lookup& lookup) {
  for (const Object& object : lookup.request.loaded) {
    if (LibraryName::parse(own_name(object)).stem == lookup.stem) return &object;
  }
  return nullptr;
}

Vector<Version> majors_in_first_source(const Lookup& lookup) {
  Vector<Version> majors;
  uint32_t cuda = lookup.rule.has_check(Check::cuda_major)
                      ? cuda_major_of_user(lookup.engine, lookup.request.requester)
                      : 0;
  auto note = [&](const Copy& copy) {
    uint32_t its = cuda_major_of_name(lookup.rule, own_name(copy.file->object));
    if (could_answer(lookup, copy) && (cuda == 0 || its == 0 || its == cuda))
      add_once(majors, major_of(copy.file->object));
    return false;
  };
  for (const Preference& preference : lookup.rule.preferences(lookup.engine.process.environment)) {
    if (majors.empty() && preference.source != Source::newer_system)
      any_copy(lookup, preference, note);
  }
  return majors;
}

// Whoever puts a whole release of another major in front of a bundle means it, if it loads.
Version major_for_bundle(const Lookup& lookup, const MappedFile& bundled) {
  Version own = major_of(bundled.object);
  const MappedFile* theirs = lookup.unaided().certain ? lookup.replaced() : nullptr;
  if (theirs == nullptr || lookup.unaided().through != Route::library_path) return own;
  Version other = major_of(theirs->object);
  if (!other.known() || compare(other, own) == 0) return own;
  Lookup as_other = lookup.for_version(other);
  return covers_bundle(as_other, bundled, *theirs) && !how_loader_fails(as_other) ? other : own;
}

}  // namespace

std::optional<Version> version_meant(const Lookup& lookup) {
  if (!LibraryName::parse(lookup.name).suffix.empty()) return lookup.terms.version;
  const Object* loaded = loaded_with_stem(lookup);
  if (loaded == nullptr || lookup.is_needed || !lookup.path.empty()) {
    std::optional bundled = first_that_could_answer(lookup, {Source::bundled, {}});
    if (bundled && base_name(bundled->path()) == lookup.name)
      return loaded == nullptr ? major_for_bundle(lookup, *bundled->file)
                               : major_of(bundled->file->object);
  }
  if (loaded != nullptr && lookup.path.empty()) return major_of(*loaded);
  if (lookup.replaced() != nullptr) return major_of(lookup.replaced()->object);
  Vector<Version> majors = majors_in_first_source(lookup);
  if (majors.size() > 1) return {};
  return majors.empty() ? Version() : majors[0];
}

}  // namespace gpuaudit
