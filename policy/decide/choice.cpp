#include "policy/decide/choice.h"

#include "policy/base/paths.h"
#include "policy/decide/family.h"
#include "policy/decide/fitness.h"
#include "policy/decide/sources.h"
#include "policy/decide/vendor_checks.h"
#include "policy/vendors/driver.h"

namespace gpuaudit {

Choice::Choice(const Lookup& lookup)
    : lookup_(lookup), preferences_(lookup.rule.preferences(lookup.engine.process.environment)) {}

Choice::~Choice() = default;

Choice::Verdict* Choice::verdict_on(const Copy& copy) {
  for (Verdict& verdict : verdicts) {
    if (is_same_file(verdict.copy.file, copy.file)) return &verdict;
  }
  return nullptr;
}

void Choice::record(const Copy& copy, Standing standing, const Reason& reason) {
  if (standing == Standing::chosen) winner = copy;
  Verdict* earlier = verdict_on(copy);
  if (earlier == nullptr) {
    verdicts.push_back({copy, standing, reason});
  } else if (standing == Standing::chosen) {
    *earlier = {copy, standing, reason};
  }
}

bool Choice::consider(const Lookup& lookup, const Copy& copy, bool is_users) {
  if (Reason reason = why_unfit(lookup, copy)) {
    record(copy, Standing::unfit, reason);
    return false;
  }
  Proof proof = burden_.prove(lookup, copy, is_users);
  ground = proof.ground;
  record(copy, ground ? Standing::chosen : Standing::passed_over, proof.objection);
  return winner.has_value();
}

Vector<Copy> Choice::newest_first(Source source) {
  Vector<Copy> copies;
  any_copy(lookup_, {source, {}}, [&](const Copy& copy) {
    auto same = [&](const Copy& other) { return is_same_file(other.file, copy.file); };
    if (std::ranges::any_of(copies, same)) return false;
    const Release& release = lookup_.release(*copy.file);
    auto older = std::ranges::find_if(copies, [&](const Copy& other) {
      const Release& theirs = lookup_.release(*other.file);
      return is_newer(release, theirs) || (release.known() && !theirs.known());
    });
    copies.insert(older, copy);
    return false;
  });
  return copies;
}

bool Choice::consider_upgrade(const Preference& next, bool is_users) {
  Engine& engine = lookup_.engine;
  std::optional<Copy> current = first_that_could_answer(lookup_, next);
  // conda's solver put that copy there to go with everything else in the prefix.
  if (!current || is_in_conda_lib(engine, current->path())) return false;
  Vector<Copy> copies = newest_first(Source::system);
  if (copies.empty()) return false;
  const Release& old = lookup_.release(*current->file);
  Lookup upgrade = lookup_.as_upgrade_of(current->file);
  for (Copy copy : copies) {
    if (is_newer(lookup_.release(*copy.file), old)) {
      copy.source = Source::newer_system;
      if (consider(upgrade, copy, is_users)) break;
    } else if (!is_same_file(copy.file, current->file) && could_answer(lookup_, copy)) {
      record(copy, Standing::passed_over, {Reason::not_an_upgrade, source_name(current->source)});
    }
  }
  return winner.has_value();
}

bool Choice::consider_newest(bool is_users) {
  const MappedFile* unaided = lookup_.unaided().file;
  left_to_loader = !lookup_.unaided().certain;
  bool loader_tried = unaided == nullptr;
  for (const Copy& copy : left_to_loader ? Vector<Copy>() : newest_first(Source::newest)) {
    if (!loader_tried && (is_same_file(copy.file, unaided) ||
                          !is_newer(lookup_.release(*copy.file), lookup_.release(*unaided)))) {
      loader_tried = true;
      if (consider({unaided, Source::loader})) return true;
    }
    if (!is_same_file(copy.file, unaided) &&
        consider(lookup_.as_upgrade_of(unaided), copy, is_users))
      return true;
  }
  return left_to_loader;
}

void Choice::by_preference() {
  bool is_users = false;
  auto fit = [&](const Copy& copy) { return consider(lookup_, copy, is_users); };
  if (wants_compat(lookup_)) {
    for (const String& directory : compat_directories(lookup_.engine, lookup_.rule)) {
      if (any_copy(lookup_, {Source::compat, directory}, fit)) return;
    }
  }
  for (size_t i = 0; i < preferences_.size(); i++) {
    Source source = preferences_[i].source;
    is_users = preferences_[i].is_users;
    if (source == Source::newer_system) {
      if (i + 1 < preferences_.size() && consider_upgrade(preferences_[i + 1], is_users)) return;
    } else if (source == Source::newest) {
      if (consider_newest(is_users)) return;
    } else {
      left_to_loader = source == Source::loader && !lookup_.unaided().certain;
      if (left_to_loader || any_copy(lookup_, preferences_[i], fit)) return;
    }
  }
}

// The library itself may be loaded, under another name or from another path.
bool Choice::consider_loaded() {
  return std::ranges::any_of(lookup_.request.loaded, [&](const Object& object) {
    if (LibraryName::parse(own_name(object)).stem != lookup_.stem) return false;
    const MappedFile& file = lookup_.engine.disk.map(lookup_.engine.absolute(object.path));
    return file.elf().soname() == object.elf.soname() && file.elf().is_shared_object() &&
           consider({&file, Source::family, true});
  });
}

std::optional<Copy> Choice::by_family() {
  if (!lookup_.terms.bound_to || consider_loaded()) return {};
  const Object& bound = *lookup_.terms.bound_to;
  bool loader_is_inside = false;
  for (const String& directory : install_directories(lookup_, bound.path)) {
    if (any_copy_in(lookup_, directory, Source::family, [&](const Copy& copy) {
          loader_is_inside |= is_same_file(copy.file, lookup_.unaided().file);
          return verdict_on(copy) == nullptr && consider(copy);
        })) {
      return {};
    }
  }
  if (loader_is_inside) return {};

  // One release may be spread over several directories.
  std::optional<Copy> stranger;
  auto of_the_same_release = [&](const Copy& copy) {
    if (verdict_on(copy) != nullptr) return false;
    if (!could_answer(lookup_, copy)) return consider(copy);
    if (is_from_another_release(lookup_, copy)) {
      if (!stranger) stranger = copy;
      record(copy, Standing::unfit, {.kind = Reason::another_release, .who = own_name(bound)});
      return false;
    }
    bool proven =
        is_same_release(loaded_release(lookup_.engine, bound), lookup_.release(*copy.file));
    return (proven || copy.source == Source::loader || lookup_.unaided().file == nullptr) &&
           consider(copy);
  };
  if (any_copy(lookup_, {Source::loader, {}}, of_the_same_release)) return {};
  for (const Preference& preference : preferences_) {
    if (preference.source != Source::newer_system &&
        any_copy(lookup_, preference, of_the_same_release))
      return {};
  }
  return stranger;
}

Reason Choice::why_passed_over(const Copy& copy) const {
  if (winner && has_source(Source::newest)) return {Reason::not_the_newest};
  if (winner && winner->source == copy.source) return {Reason::later_in_source};
  if (const std::optional<Object>& bound = lookup_.terms.bound_to)
    return {.kind = Reason::outside_install, .who = own_name(*bound)};
  if (winner) return {Reason::less_preferred, source_name(winner->source)};
  return {Reason::not_preferred};
}

void Choice::list_the_rest() {
  any_copy_anywhere(lookup_, [&](const Copy& copy) {
    if (verdict_on(copy) != nullptr) return false;
    if (Reason reason = why_unfit(lookup_, copy)) {
      record(copy, Standing::unfit, reason);
    } else {
      record(copy, Standing::passed_over, why_passed_over(copy));
    }
    return false;
  });
}

bool Choice::has_source(Source source) const {
  return std::ranges::find(preferences_, source, &Preference::source) != preferences_.end();
}

}  // namespace gpuaudit
