// Imports each package that uses a GPU, in simulation, with the policy and without. What goes wrong
// only without it is what gpuaudit mends.
#include "cli/doctor/trial.h"

namespace gpuaudit {
namespace {

// cuda-pathfinder loads the wheels by path before the modules that link to them, which no file
// shows.
bool preloads_wheels(Subject& subject, const Package& package) {
  Text first_word = before(package.name, "_");
  return std::ranges::any_of(
      subject.disk.list(package.root).starting_with(first_word),
      [&](const Directory::Entry& entry) {
        TextFile metadata = subject.disk.read(concat(package.root, "/", entry.name, "/METADATA"));
        return contains(metadata.text, "Requires-Dist: cuda-pathfinder") ||
               contains(metadata.text, "Requires-Dist: cuda_pathfinder");
      });
}

void compare_answers(Engine& engine, const Trial& unaided, const Trial& aided, Report& report) {
  for (const auto& [name, ours] : aided.answers) {
    auto found = unaided.answers.find(name);
    if (found == unaided.answers.end()) continue;
    const Trial::Answer& theirs = found->second;
    Rule rule = engine.rule_for(name, {});
    const MappedFile &right = engine.disk.map(ours.path), &wrong = engine.disk.map(theirs.path);
    if (right.id == wrong.id || rule.flag(Key::part_of_driver)) continue;
    const Release &wanted = release_of(engine, rule, right), &got = release_of(engine, rule, wrong);
    Finding finding{.kind = Finding::shadowed_family,
                    .subject = rule.family,
                    .mended = true,
                    .file = {theirs.path, got},
                    .other = {ours.path, wanted},
                    .through = theirs.through};
    if (rule.word(Key::binding) == "apart") {
      finding.kind = Finding::bundle_cannot_reach_gpu;
      finding.subject = name;
    } else if (!package_root(engine, parent(theirs.path)).empty() &&
               package_root(engine, parent(ours.path)).empty()) {
      finding.kind = Finding::system_preferred;
      finding.severity = Severity::note;
    } else if (is_same_release(wanted, got)) {
      continue;
    } else if (is_newer(got, wanted)) {
      // A newer copy usually works, though it is not what the package was tested with.
      finding.severity = Severity::warning;
    }
    report.add(finding);
  }
}

void compare_findings(Engine& engine, const Trial& unaided, const Trial& aided, Report& report) {
  for (const Finding& finding : aided.findings) report.add(finding);
  for (Finding finding : unaided.findings) {
    if (has_finding(aided.findings, finding)) continue;
    auto answer = aided.answers.find(finding.subject);
    if (finding.kind == Finding::missing_library && answer != aided.answers.end())
      finding.other = library_file(engine, answer->second.path);
    finding.mended = true;
    report.add(finding);
  }
}

}  // namespace

void check_graph(Subject& subject, const Vector<Package>& packages, Progress& progress,
                 Report& report) {
  SymbolTables symbols;
  bool any_user = std::ranges::any_of(
      packages, [](const Package& package) { return !package.is_wheel && !package.users.empty(); });
  Vector<const Package*> together;
  for (const Package& package : packages) {
    // On their own, wheels are tried as a framework would load them: by path.
    if (package.is_wheel ? any_user : package.users.empty()) continue;
    progress.show(under(package.root, package.name));
    Trial aided(subject, packages, symbols, true),
        unaided(subject, packages, symbols, preloads_wheels(subject, package));
    for (Trial* trial : {&aided, &unaided}) {
      trial->import(package);
      trial->finish();
    }
    compare_findings(subject.engine, unaided, aided, report);
    compare_answers(subject.engine, unaided, aided, report);
    if (std::ranges::any_of(aided.answers, [&](const auto& answer) {
          return subject.engine.rule_for(answer.first, {}).flag(Key::one_major);
        })) {
      together.insert(package.gpu_libraries.empty() ? together.end() : together.begin(), &package);
    }
  }
  if (together.size() < 2) return;

  // ROCm's releases cannot share a process, so its users are also tried together, bundles first.
  Trial aided(subject, packages, symbols, true), unaided(subject, packages, symbols, false);
  for (Trial* trial : {&aided, &unaided}) {
    for (const Package* package : together) trial->import(*package);
    trial->finish();
  }
  compare_findings(subject.engine, unaided, aided, report);
}

}  // namespace gpuaudit
