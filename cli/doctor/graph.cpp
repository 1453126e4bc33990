// Imports each package that uses a GPU, in simulation, with the policy and without. What goes wrong
// only without it is what gpuaudit fixes.
#include "cli/doctor/checks.h"
#include "cli/doctor/survey.h"

namespace gpuaudit {
namespace {

// The folders that a run takes each family from.
Map<Vector<String>> folders_by_family(const Engine& engine, const Trial& trial) {
  Map<Vector<String>> folders;
  for (const auto& [name, answer] : trial.answers) {
    Rule rule = engine.rule_for(name, {});
    if (!rule.flag(Key::part_of_driver) && rule.word(Key::binding) != "none")
      add_once(folders[rule.family], String(parent(answer.path)));
  }
  return folders;
}

// The folders of `first` that `second` would not have taken the same families from.
Vector<String> imposed_folders(const Engine& engine, const Trial& first, const Trial& second) {
  Vector<String> imposed;
  Map<Vector<String>> own = folders_by_family(engine, second);
  for (const auto& [family, folders] : folders_by_family(engine, first)) {
    for (const String& folder : own.contains(family) ? folders : Vector<String>()) {
      if (!has(own[family], folder)) add_once(imposed, folder);
    }
  }
  return imposed;
}

// A process has one library of each name, so a package gets the copies of whichever was imported
// before it. Each is tried after one package for every other set of copies.
Vector<Scenario> pairs_that_differ(const Survey& survey) {
  const Engine& engine = survey.subject.engine;
  Vector<Scenario> pairs;
  for (const Survey::Run& second : survey.runs) {
    Vector<String> tried;
    for (const Survey::Run& first : survey.runs) {
      size_t known = tried.size();
      for (const String& folder : imposed_folders(engine, first.aided, second.aided))
        add_once(tried, concat("+", folder));
      for (const String& folder : imposed_folders(engine, first.unaided, second.unaided))
        add_once(tried, concat("-", folder));
      if (tried.size() == known) continue;
      const Package* earlier = first.scenario.packages[0];
      pairs.push_back({{earlier, second.scenario.packages[0]}});
      if (std::ranges::any_of(earlier->libraries, is_module) &&
          !std::ranges::all_of(earlier->users, is_module))
        pairs.push_back({.packages = pairs.back().packages, .first_is_only_imported = true});
    }
  }
  return pairs;
}

// A wheel that is too old for an installed package is not one that a framework would open.
Vector<Package> wheels_in_use(const Vector<Package>& packages, Catalogue& catalogue) {
  auto is_too_old = [&](const String& path) {
    const Installed* wheel = catalogue.owner(path);
    return wheel != nullptr && std::ranges::any_of(catalogue.all(), [&](const Installed& user) {
             const Requirement* declared = declared_range(user, wheel->id.name);
             return declared != nullptr &&
                    falls_short(declared->range, Version::parse(wheel->id.version));
           });
  };
  Vector<Package> wheels;
  for (const Package& package : packages) {
    if (!package.is_wheel) continue;
    Vector<String>& files = wheels.emplace_back(package).gpu_libraries;
    files.erase(std::remove_if(files.begin(), files.end(), is_too_old), files.end());
  }
  return wheels;
}

}  // namespace

void check_graph(Subject& subject, const Vector<Package>& packages, Catalogue& catalogue,
                 Progress& progress, Report& report) {
  Survey survey(subject, packages, catalogue, report.active);
  bool any_user = std::ranges::any_of(packages, &Package::uses_gpu);
  // On their own, wheels are tried as a framework would load them: by path.
  const Vector<Package> wheels = any_user ? Vector<Package>() : wheels_in_use(packages, catalogue);
  for (const Package& package : any_user ? packages : wheels) {
    if (any_user && !package.uses_gpu()) continue;
    progress.show(under(package.root, package.name));
    survey.add({{&package}});
  }
  for (const Scenario& pair : any_user ? pairs_that_differ(survey) : Vector<Scenario>())
    survey.add(pair);

  Vector<Symptom> remaining;
  for (const Survey::Run& run : survey.runs) {
    for (Symptom symptom : run.aided.symptoms) {
      // A package that opens the wheel's copy itself would never have got the site's.
      if (symptom.kind == Symptom::site_overridden && has_same(run.unaided.symptoms, symptom))
        continue;
      if (run.scenario.packages.size() > 1 && symptom.after.empty())
        symptom.after = run.scenario.packages[0]->libraries.front();
      add_unless_same(remaining, symptom);
    }
  }
  for (const Survey::Run& run : survey.runs) {
    Vector<Symptom> mended;
    for (const Symptom& symptom : run.unaided.symptoms) {
      // A file that fails either way is not fixed by failing later.
      bool still_fails = std::ranges::any_of(run.aided.symptoms, [&](const Symptom& other) {
        return other.entry == symptom.entry && other.kind != Symptom::site_overridden &&
               other.kind != Symptom::mixed_family;
      });
      if (!still_fails && symptom.kind != Symptom::site_overridden && !has_same(remaining, symptom))
        mended.push_back(symptom);
    }
    report_mended(survey, run, mended, report);
  }
  report_causes(survey, remaining, report);
}

}  // namespace gpuaudit
