#include "cli/doctor/survey.h"

#include "cli/doctor/checks.h"
#include "policy/config/policy_values.h"
#include "policy/decide/fitness.h"
#include "policy/decide/sources.h"
#include "policy/launch/launch.h"
#include "policy/words/messages.h"

namespace gpuaudit {

// cuda-pathfinder loads the wheels by path before the modules that link to them, which no file
// shows. Such a package gets much what the policy would give it.
static bool preloads_wheels(Engine& engine, const Package* package) {
  std::optional owner = owner_of(engine, package->libraries.front());
  if (!owner) return false;
  const auto& wanted = requirements_of(engine, *owner);
  return wanted && std::ranges::count(*wanted, "cuda-pathfinder", &Requirement::name) > 0;
}

Trial Survey::try_in(Subject& where, const Scenario& scenario, bool aided) {
  aided |= std::ranges::any_of(scenario.packages, [&](const Package* package) {
    return preloads_wheels(subject.engine, package);
  });
  return run_trial(where, packages, symbols_, scenario, aided);
}

const Survey::Run& Survey::add(const Scenario& scenario) {
  runs.push_back({scenario, try_in(subject, scenario, true), try_in(subject, scenario, false)});
  return runs.back();
}

bool Survey::proves(const Remedy& remedy, const Vector<Symptom>& symptoms) {
  Process process = subject.process;
  if (remedy.kind == Remedy::setting) {
    process.environment.set("GPUAUDIT_SET", with_setting(process.environment, remedy.assignment));
  } else {
    process.environment.set(remedy.name, remedy.value);
  }
  if (process.environment == subject.process.environment) return false;
  Subject changed(process);
  if (changed.engine.policy.errors.size() > subject.engine.policy.errors.size()) return false;
  bool aided = is_active_ || remedy.kind == Remedy::setting;
  auto driver_of = [&](Subject& where) {
    Objects loaded = where.start(aided).loaded;
    if (aided) return chosen_driver(where.engine, loaded);
    const MappedFile* file = predict(where.engine, kDriverName, loaded[0], loaded).file;
    return String(file != nullptr ? file->object.path : Text());
  };
  if (Disk::identify(driver_of(changed)) != Disk::identify(driver_of(subject))) return false;

  auto is_target = [&](const Symptom& symptom) { return has_same(symptoms, symptom); };
  bool was_reproduced = false;
  // The runs that showed the symptoms come first, since most remedies fail on those.
  for (bool showed_them : {true, false}) {
    for (const Run& run : runs) {
      const Vector<Symptom>& before = (aided ? run.aided : run.unaided).symptoms;
      if (std::ranges::any_of(run.aided.symptoms, is_target) != showed_them) continue;
      was_reproduced |= showed_them;
      for (const Symptom& symptom : try_in(changed, run.scenario, aided).symptoms) {
        bool is_harm = !symptom.is_optional && symptom.kind != Symptom::site_overridden;
        if (is_target(symptom) || (is_harm && !has_same(before, symptom))) return false;
      }
    }
    if (!was_reproduced) return false;
  }
  return true;
}

Remedy Survey::without_folders(const Vector<String>& folders) const {
  return {.kind = Remedy::variable,
          .name = kLibraryPath,
          .value = library_path_without(subject.process.environment, folders)};
}

Remedy Survey::with_folder(Text folder) const {
  return {.kind = Remedy::variable,
          .name = kLibraryPath,
          .value = with_entry(subject.process.environment.get(kLibraryPath), folder, ":")};
}

Vector<Remedy> Survey::settings_for(const Symptom& symptom) {
  Engine& engine = subject.engine;
  bool is_mix = symptom.kind == Symptom::mixed_family;
  Text name =
      is_mix ? own_name(subject.disk.map(symptom.other.path).object) : symptom.library.view();
  Objects loaded = subject.start(true).loaded;
  Lookup lookup(engine, {base_name(name), loaded[0], loaded}, Depth::file_only);
  Vector<Remedy> remedies;
  auto suggest = [&](Text section, Key key, Text value) {
    remedies.push_back({Remedy::setting, {section, key, value}});
  };
  if (!lookup.rule.exists()) {
    // The library may lie in another package, or in the conda environment.
    Vector<String> copies{concat(engine.conda_prefix(), "/lib/", name)};
    for (const Package& package : packages)
      copies.insert(copies.end(), package.libraries.begin(), package.libraries.end());
    for (const String& path : copies) {
      if (base_name(path) == name && !path.view().starts_with("/lib/") && Disk::exists(path))
        remedies.push_back(with_folder(parent(path)));
    }
    return remedies;
  }
  Text section = lookup.rule.family.empty() ? base_name(name) : lookup.rule.family;
  if (is_mix && lookup.rule.flag(Key::one_major)) suggest(section, Key::cross_major, "yes");
  Vector<String> folders;
  if (is_mix) folders = {parent(symptom.other.path), parent(symptom.file.path)};
  Version wanted = LibraryName::parse(base_name(name)).version;
  any_copy_anywhere(lookup.for_version(wanted), [&](const Copy& copy) {
    if (!could_answer(lookup.for_version(wanted), copy)) return false;
    // A request by path is redirected only by `use`.
    if (is_absolute(name)) suggest(base_name(name), Key::use, policy_path(copy.path()));
    add_once(folders, String(parent(copy.path())));
    return false;
  });
  // The interpreter's search does not lead into the importer's own bundle.
  if (!symptom.importer.empty() && subject.disk.holds(parent(symptom.importer), base_name(name)))
    add_once(folders, subject.disk.tidy(parent(symptom.importer)));
  for (const String& folder : folders) suggest(section, Key::prefer, policy_path(folder));
  return remedies;
}

Remedy Survey::find_setting(const Vector<Symptom>& symptoms) {
  // Each try reads the environment again.
  constexpr size_t kMostTries = 8;
  Vector<Remedy> remedies = settings_for(symptoms.front());
  remedies.resize(std::min(remedies.size(), kMostTries));
  for (const Remedy& remedy : remedies) {
    if (proves(remedy, symptoms)) return remedy;
  }
  return {};
}

}  // namespace gpuaudit
