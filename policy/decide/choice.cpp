#include "policy/decide/choice.h"

#include "policy/base/paths.h"
#include "policy/decide/family.h"
#include "policy/decide/fitness.h"
#include "policy/decide/sources.h"
#include "policy/machine/evidence.h"
#include "policy/vendors/driver.h"

namespace gpuaudit {
namespace {

Version major_of(const Object& object) {
  return LibraryName::parse(own_name(object)).version.first(1);
}

std::optional<Copy> first_that_could_answer(Lookup& lookup, const Preference& preference) {
  std::optional<Copy> found;
  any_copy(lookup, preference, [&](const Copy& copy) {
    if (could_answer(lookup, copy)) found = copy;
    return found.has_value();
  });
  return found;
}

const Object* loaded_with_stem(const Lookup& lookup) {
  for (const Object& object : lookup.request.loaded) {
    if (LibraryName::parse(own_name(object)).stem == lookup.wanted.stem) return &object;
  }
  return nullptr;
}

}  // namespace

Choice::Choice(Lookup& lookup)
    : lookup_(lookup), preferences_(lookup.rule.preferences(lookup.engine.process.environment)) {}

Choice::~Choice() = default;

Choice::Verdict* Choice::verdict_on(const Copy& copy) {
  for (Verdict& verdict : verdicts) {
    if (is_same_file(verdict.copy.file, copy.file)) return &verdict;
  }
  return nullptr;
}

void Choice::record(const Copy& copy, Standing standing, Text reason) {
  if (standing == Standing::chosen) winner = copy;
  Verdict* earlier = verdict_on(copy);
  if (earlier == nullptr) {
    verdicts.push_back({copy, standing, reason});
  } else if (standing == Standing::chosen) {
    *earlier = {copy, standing, reason};
  }
}

bool Choice::consider(const Copy& copy) {
  String reason = why_unfit(lookup_, copy);
  record(copy, reason.empty() ? Standing::chosen : Standing::unfit, reason);
  return reason.empty();
}

bool Choice::settle_major() {
  Version& version = lookup_.wanted.version;
  if (!lookup_.wanted.suffix.empty()) return true;
  const Object* loaded = loaded_with_stem(lookup_);
  // What a library links to or names by path, it was built against, whatever else is loaded.
  bool knows_its_own = lookup_.is_needed || !lookup_.path.empty();
  std::optional<Copy> bundled;
  if (loaded == nullptr || knows_its_own)
    bundled = first_that_could_answer(lookup_, {Source::bundled, {}});
  if (bundled && base_name(bundled->path()) == lookup_.name) {
    version = major_of(bundled->file->object);
  } else if (loaded != nullptr && lookup_.path.empty()) {
    version = major_of(*loaded);
  } else if (lookup_.replaced() != nullptr) {
    // The program may work today with the major that ld.so finds.
    version = major_of(lookup_.replaced()->object);
  } else {
    Vector<Version> majors;
    uint32_t cuda = lookup_.rule.group == "cuda"
                        ? cuda_major_of_user(lookup_.engine, lookup_.request.requester)
                        : 0;
    auto note = [&](const Copy& copy) {
      uint32_t its = cuda_major_of_name(lookup_.rule, own_name(copy.file->object));
      if (could_answer(lookup_, copy) && (cuda == 0 || its == 0 || its == cuda)) {
        add_once(majors, major_of(copy.file->object));
      }
      return false;
    };
    for (const Preference& preference : preferences_) {
      if (majors.empty() && preference.source != Source::newer_system)
        any_copy(lookup_, preference, note);
    }
    if (majors.size() > 1) return false;
    if (!majors.empty()) version = majors[0];
  }
  return true;
}

Vector<Copy> Choice::newest_first(Source source) {
  Vector<Copy> copies;
  any_copy(lookup_, {source, {}}, [&](const Copy& copy) {
    auto same = [&](const Copy& other) { return is_same_file(other.file, copy.file); };
    if (std::ranges::any_of(copies, same)) return false;
    const Release& release = release_of(lookup_.engine, lookup_.rule, *copy.file);
    auto older = std::ranges::find_if(copies, [&](const Copy& other) {
      const Release& theirs = release_of(lookup_.engine, lookup_.rule, *other.file);
      return is_newer(release, theirs) || (release.known() && !theirs.known());
    });
    copies.insert(older, copy);
    return false;
  });
  return copies;
}

bool Choice::consider_upgrade(const Preference& next) {
  Engine& engine = lookup_.engine;
  std::optional<Copy> current = first_that_could_answer(lookup_, next);
  // conda's solver put that copy there to go with everything else in the prefix.
  if (!current || is_in_conda_lib(engine, current->path())) return false;
  Vector<Copy> copies = newest_first(Source::system);
  if (copies.empty()) return false;
  const Release& old = release_of(engine, lookup_.rule, *current->file);
  lookup_.upgrade_of = current->file;
  for (Copy copy : copies) {
    if (is_newer(release_of(engine, lookup_.rule, *copy.file), old)) {
      copy.source = Source::newer_system;
      if (consider(copy)) break;
    } else if (!is_same_file(copy.file, current->file) && could_answer(lookup_, copy)) {
      record(copy, Standing::passed_over,
             concat("not known to be newer than the ", source_name(current->source), " copy"));
    }
  }
  lookup_.upgrade_of = nullptr;
  return winner.has_value();
}

bool Choice::consider_newest() {
  Engine& engine = lookup_.engine;
  const MappedFile* unaided = lookup_.unaided().file;
  left_to_loader = !lookup_.unaided().certain;
  bool loader_tried = unaided == nullptr;
  for (const Copy& copy : left_to_loader ? Vector<Copy>() : newest_first(Source::newest)) {
    if (!loader_tried && (is_same_file(copy.file, unaided) ||
                          !is_newer(release_of(engine, lookup_.rule, *copy.file),
                                    release_of(engine, lookup_.rule, *unaided)))) {
      loader_tried = true;
      if (consider({unaided, Source::loader})) return true;
    }
    if (!is_same_file(copy.file, unaided) && consider(copy)) return true;
  }
  return left_to_loader;
}

void Choice::by_preference() {
  auto fit = [&](const Copy& copy) { return consider(copy); };
  if (wants_compat(lookup_)) {
    for (const String& directory : compat_directories(lookup_)) {
      if (any_copy(lookup_, {Source::compat, directory}, fit)) return;
    }
  }
  for (size_t i = 0; i < preferences_.size(); i++) {
    Source source = preferences_[i].source;
    if (source == Source::newer_system) {
      if (i + 1 < preferences_.size() && consider_upgrade(preferences_[i + 1])) return;
    } else if (source == Source::newest) {
      if (consider_newest()) return;
    } else {
      left_to_loader = source == Source::loader && !lookup_.unaided().certain;
      if (left_to_loader || any_copy(lookup_, preferences_[i], fit)) return;
    }
  }
}

// The library itself may be loaded, under another name or from another path.
bool Choice::consider_loaded() {
  return std::ranges::any_of(lookup_.request.loaded, [&](const Object& object) {
    if (LibraryName::parse(own_name(object)).stem != lookup_.wanted.stem) return false;
    const MappedFile& file = lookup_.engine.disk.map(lookup_.engine.absolute(object.path));
    return file.elf().soname() == object.elf.soname() && file.elf().is_shared_object() &&
           consider({&file, Source::family, true});
  });
}

std::optional<Copy> Choice::by_family() {
  if (!lookup_.bound_to || consider_loaded()) return {};
  bool loader_is_inside = false;
  for (const String& directory : install_directories(lookup_, lookup_.bound_to->path)) {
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
      record(copy, Standing::unfit,
             concat("from another release than the loaded ", own_name(*lookup_.bound_to)));
      return false;
    }
    bool proven = is_same_release(bound_release(lookup_),
                                  release_of(lookup_.engine, lookup_.rule, *copy.file));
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

void Choice::list_the_rest() {
  String later = lookup_.bound_to
                     ? concat("outside the install of the loaded ", own_name(*lookup_.bound_to))
                 : winner ? concat(source_name(winner->source), " is preferred")
                          : String("not among the preferred sources");
  if (winner && has_source(Source::newest)) later = "not newer than the chosen copy";
  any_copy_anywhere(lookup_, [&](const Copy& copy) {
    if (verdict_on(copy) != nullptr) return false;
    String reason = why_unfit(lookup_, copy);
    bool same_source = winner && winner->source == copy.source && !has_source(Source::newest);
    record(copy, reason.empty() ? Standing::passed_over : Standing::unfit,
           !reason.empty() ? reason.view()
           : same_source   ? "comes later in its source"
                           : later.view());
    return false;
  });
}

bool Choice::has_source(Source source) const {
  return std::ranges::find(preferences_, source, &Preference::source) != preferences_.end();
}

}  // namespace gpuaudit
