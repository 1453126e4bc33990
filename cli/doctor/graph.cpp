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
    String copies =
        concat("ld.so takes ", copy_text(engine, theirs.path),
               theirs.through == Route::none ? "" : ", through ", route_name(theirs.through),
               ". gpuaudit takes ", copy_text(engine, ours.path), ".");
    if (rule.word(Key::binding) == "apart") {
      report.add({"shadowed-family", Severity::problem,
                  concat("The bundled ", name, " cannot reach the GPU on this platform"), copies,
                  true});
    } else if (!package_root(engine, parent(theirs.path)).empty() &&
               package_root(engine, parent(ours.path)).empty()) {
      report.add({"system-preferred", Severity::note,
                  concat("gpuaudit takes ", rule.family, " from the system"), copies, true});
    } else if (!is_same_release(wanted, got)) {
      // A newer copy usually works, though it is not what the package was tested with.
      report.add({"shadowed-family", is_newer(got, wanted) ? Severity::warning : Severity::problem,
                  concat(rule.family, " is shadowed by another copy"), copies, true});
    }
  }
}

void compare_findings(Engine& engine, const Trial& unaided, const Trial& aided, Report& report) {
  for (const Finding& finding : aided.findings) report.add(finding);
  for (Finding finding : unaided.findings) {
    if (std::ranges::find(aided.findings, finding.title, &Finding::title) != aided.findings.end())
      continue;
    auto answer = aided.answers.find(before(finding.title, " "));
    if (finding.id == "missing-library" && answer != aided.answers.end()) {
      finding.cause += concat(" It is installed where ld.so does not look: ",
                              copy_text(engine, answer->second.path), ".");
    }
    finding.mended = true;
    finding.fix = {};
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
