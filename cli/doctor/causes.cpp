// Sorts symptoms by their causes, and finds a remedy for each cause.
#include "cli/doctor/checks.h"
#include "cli/doctor/survey.h"

namespace gpuaudit {
namespace {

Finding with_symptom(Survey& survey, Finding finding, Symptom symptom) {
  symptom.package = survey.catalogue.name_of(symptom.entry);
  symptom.imported_first = survey.catalogue.name_of(symptom.after);
  if (symptom.is_optional) finding.severity = Severity::note;
  if (finding.packages.empty() && !symptom.package.name.empty())
    finding.packages = {symptom.package};
  finding.symptoms = {symptom};
  return finding;
}

Finding shadowing(Route through, Text path) {
  return {.kind = Finding::shadowed,
          .subject = decimal(static_cast<size_t>(through)),
          .names = {parent(path)},
          .through = through};
}

// A library leads to its neighbours by its own RUNPATH. What brought in the first is then the cause
// of them all.
Route first_route(const Trial& trial, const Trial::Answer& answer) {
  const Trial::Answer* first = &answer;
  for (size_t steps = 0; steps < trial.answers.size(); steps++) {
    auto importer = std::ranges::find_if(trial.answers, [&](const auto& other) {
      return other.second.path == first->importer && parent(first->importer) == parent(first->path);
    });
    if (importer == trial.answers.end()) break;
    if (first->through != Route::rpath && first->through != Route::runpath) break;
    first = &importer->second;
  }
  return first->through;
}

// What it means that ld.so takes another copy than gpuaudit does. Nothing, if it means nothing.
std::optional<Finding> cause_of_other_copy(Engine& engine, const Symptom& symptom, Route route) {
  Rule rule = engine.rule_for(symptom.library, {});
  if (rule.word(Key::binding) == "apart")
    return Finding{Finding::bundle_cannot_reach_gpu, symptom.library};
  if (!package_root(engine, parent(symptom.file.path)).empty() &&
      package_root(engine, parent(symptom.other.path)).empty())
    return Finding{Finding::system_preferred, rule.family, Severity::note};
  if (is_same_release(symptom.other.release, symptom.file.release)) return {};
  Finding finding = shadowing(route, symptom.file.path);
  // A newer copy usually works, though it is not what the package was tested with.
  if (is_newer(symptom.file.release, symptom.other.release)) finding.severity = Severity::warning;
  return finding;
}

Finding cause_of_mix(Survey& survey, const Symptom& symptom) {
  Finding finding = mixing_finding(survey.subject.engine, symptom);
  for (const String& entry : {symptom.after, symptom.entry}) {
    PackageName package = survey.catalogue.name_of(entry);
    if (!package.name.empty()) add_once(finding.packages, package);
  }
  return finding;
}

Finding cause_of(Survey& survey, const Symptom& symptom) {
  switch (symptom.kind) {
    case Symptom::missing_library: return cause_of_missing(survey, symptom);
    case Symptom::mixed_family: return cause_of_mix(survey, symptom);
    case Symptom::site_overridden:
      return {Finding::site_overridden, symptom.library, Severity::warning};
    case Symptom::executable_stack: {
      PackageName owner = survey.catalogue.name_of(symptom.file.path);
      Finding finding{Finding::executable_stack, owner.name.empty() ? symptom.library : owner.name};
      if (!owner.name.empty()) finding.packages = {owner};
      return finding;
    }
    default: return cause_of_lack(survey, symptom);
  }
}

Remedy remedy_for_stack(Survey& survey, const Finding& finding) {
  constexpr Text kTunables = "GLIBC_TUNABLES";
  Remedy remedy{.kind = Remedy::variable,
                .name = kTunables,
                .value = with_entry(survey.subject.process.environment.get(kTunables),
                                    "glibc.rtld.execstack=2", ":")};
  return survey.proves(remedy, finding.symptoms) ? remedy : Remedy();
}

Remedy remedy_for(Survey& survey, const Finding& finding) {
  const Vector<Symptom>& symptoms = finding.symptoms;
  if (finding.kind == Finding::executable_stack) return remedy_for_stack(survey, finding);
  if (finding.kind == Finding::site_overridden) {
    Remedy remedy{Remedy::setting, symptoms[0].decision.warning.remedy};
    return survey.proves(remedy, symptoms) ? remedy : Remedy();
  }
  // A setting installs nothing and is undone by closing the shell, so it comes first.
  if (finding.severity != Severity::note && finding.kind != Finding::wrong_build) {
    if (Remedy setting = survey.find_setting(symptoms); setting.kind != Remedy::none)
      return setting;
  }
  if (symptoms[0].kind == Symptom::mixed_family) return {};
  return symptoms[0].kind == Symptom::missing_library ? remedy_for_missing(survey, finding)
                                                      : remedy_for_lack(survey, finding);
}

// If one of a symptom's files lies on LD_LIBRARY_PATH, every folder there that has a file of that
// name, since the next would take the place of the first.
Vector<String> folders_behind(Engine& engine, const Symptom& symptom) {
  Vector<SearchEntry> listed = library_path(engine);
  Vector<String> folders;
  for (const String& path : {symptom.file.path, symptom.other.path}) {
    if (symptom.kind == Symptom::site_overridden || path.empty() ||
        std::ranges::count(listed, String(parent(path)), &SearchEntry::directory) == 0)
      continue;
    for (const SearchEntry& entry : listed) {
      if (engine.disk.holds(entry.directory, base_name(path))) add_once(folders, entry.directory);
    }
  }
  return folders;
}

// A package may open a copy on LD_LIBRARY_PATH by its path, which gpuaudit leaves alone. If taking
// that folder off the list ends the symptom, the folder is the cause. It is then also the remedy
// for whatever else the list shadows, so the two are one finding.
void report_library_path(Survey& survey, Vector<Symptom>& symptoms, Report& report) {
  Finding finding = shadowing(Route::library_path, {});
  Vector<String> folders;
  Vector<Symptom> others;
  for (const Symptom& symptom : symptoms) {
    Vector<String> holders = folders_behind(survey.subject.engine, symptom);
    if (holders.empty() || !survey.proves(survey.without_folders(holders), {symptom})) {
      others.push_back(symptom);
      continue;
    }
    finding.absorb(with_symptom(survey, {Finding::shadowed}, symptom));
    for (const String& folder : holders) add_once(folders, folder);
  }
  if (finding.symptoms.empty()) return;
  finding.names = folders;
  finding.remedy = survey.without_folders(finding.names);
  if (!survey.proves(finding.remedy, finding.symptoms)) return;
  symptoms = others;
  auto mended = std::ranges::find_if(report.findings, [](const Finding& other) {
    return other.kind == Finding::shadowed && other.through == Route::library_path;
  });
  if (mended != report.findings.end()) {
    Finding whole = finding;
    whole.absorb(*mended);
    whole.remedy = survey.without_folders(whole.names);
    if (survey.proves(whole.remedy, whole.symptoms)) {
      finding = whole;
      report.findings.erase(mended);
    }
  }
  report.add(finding);
}

// A file that is gone or damaged has its finding already, and explains whatever needs that file.
Finding* broken_file_behind(const Symptom& symptom, Report& report) {
  for (Finding& finding : report.findings) {
    auto is_needed = [&](const String& path) {
      return base_name(path) == base_name(symptom.library);
    };
    if (symptom.kind == Symptom::missing_library &&
        (finding.kind == Finding::missing_file || finding.kind == Finding::damaged_file) &&
        std::ranges::any_of(finding.names, is_needed))
      return &finding;
  }
  return nullptr;
}

}  // namespace

void report_mended(Survey& survey, const Survey::Run& run, const Vector<Symptom>& symptoms,
                   Report& report) {
  Engine& engine = survey.subject.engine;
  auto add = [&](Finding finding, const Symptom& symptom) {
    finding.mended = true;
    report.add(with_symptom(survey, finding, symptom));
  };
  // The files that ld.so takes in place of others, each with its cause.
  Map<Finding> wrong;
  for (const auto& [name, ours] : run.aided.answers) {
    auto found = run.unaided.answers.find(name);
    if (found == run.unaided.answers.end()) continue;
    const Trial::Answer& theirs = found->second;
    if (Disk::identify(ours.path) == Disk::identify(theirs.path) ||
        engine.rule_for(name, {}).flag(Key::part_of_driver))
      continue;
    Symptom symptom{.kind = Symptom::other_copy,
                    .library = name,
                    .file = library_file(engine, theirs.path),
                    .other = library_file(engine, ours.path),
                    .through = theirs.through,
                    .entry = theirs.entry};
    Route route = first_route(run.unaided, theirs);
    std::optional cause = cause_of_other_copy(engine, symptom, route);
    // That gpuaudit passes over a site's newer copy has a finding of its own.
    bool is_told = cause && cause->severity == Severity::warning &&
                   has_same(run.aided.symptoms, {Symptom::site_overridden, name});
    if (cause && !is_told) add(*cause, symptom);
    if (cause && cause->kind == Finding::shadowed)
      wrong.emplace(theirs.path, shadowing(route, theirs.path));
  }
  for (Symptom symptom : symptoms) {
    auto culprit = wrong.end();
    for (const String& path : {symptom.file.path, symptom.other.path, symptom.importer}) {
      if (culprit == wrong.end()) culprit = wrong.find(path);
    }
    auto answer = run.aided.answers.find(symptom.library);
    if (culprit != wrong.end()) {
      add(culprit->second, symptom);
    } else if (symptom.kind == Symptom::missing_library && answer != run.aided.answers.end()) {
      symptom.other = library_file(engine, answer->second.path);
      add({Finding::not_searched}, symptom);
    } else {
      add(cause_of(survey, symptom), symptom);
    }
  }
}

void report_causes(Survey& survey, const Vector<Symptom>& symptoms, Report& report) {
  Vector<Symptom> unexplained = symptoms;
  report_library_path(survey, unexplained, report);
  Report causes;
  for (const Symptom& symptom : unexplained) {
    if (Finding* broken = broken_file_behind(symptom, report)) {
      broken->absorb(with_symptom(survey, *broken, symptom));
    } else {
      causes.add(with_symptom(survey, cause_of(survey, symptom), symptom));
    }
  }
  // A stack that is not installed, or a build for another one, lacks its helper libraries too.
  for (Finding& lesser : causes.findings) {
    for (Finding& greater : causes.findings) {
      bool is_whole =
          greater.kind == Finding::missing_stack || greater.kind == Finding::wrong_build;
      bool is_part =
          lesser.kind == Finding::missing_ordinary ||
          (lesser.kind == Finding::missing_library && greater.kind == Finding::wrong_build);
      if (!is_whole || !is_part || lesser.symptoms.empty() ||
          lesser.symptoms[0].package != greater.symptoms[0].package)
        continue;
      greater.absorb(lesser);
      lesser.symptoms.clear();
    }
  }
  for (Finding& finding : causes.findings) {
    if (finding.symptoms.empty()) continue;
    finding.remedy = remedy_for(survey, finding);
    report.add(finding);
  }
}

}  // namespace gpuaudit
