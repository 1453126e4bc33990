// Findings on the C and C++ runtimes that the interpreter gets.
#include "cli/doctor/checks.h"
#include "policy/base/install.h"
#include "policy/decide/imports.h"
#include "policy/decide/sources.h"

namespace gpuaudit {
namespace {

constexpr Text kLibstdcxx = "libstdc++.so.6";

// The `runtime` of each family that has one, such as ROCm's libamdhip64.so.
Vector<Text> stack_runtimes(const Engine& engine) {
  Vector<Text> names;
  for (Text family : family_names(engine.policy)) {
    if (Text name = family_rule(engine.policy, family).word(Key::runtime); !name.empty())
      add_once(names, name);
  }
  return names;
}

// An environment's own old copy gets loaded first, and the system's ROCm then needs a newer one.
void check_libstdcxx(Subject& subject, Catalogue& catalogue, Report& report) {
  Engine& engine = subject.engine;
  Simulation simulation = subject.start(false);
  Object opener = simulation.loaded[subject.add_opener(simulation)];
  Decision decision =
      decide_at(engine, {kLibstdcxx, opener, simulation.loaded}, Depth::with_family);
  const Elf& old = subject.disk.map(decision.unaided).elf();
  if (!old.is_shared_object()) return;
  for (Text name : stack_runtimes(engine)) {
    Lookup lookup(engine, {name, opener, simulation.loaded}, Depth::file_only);
    any_copy(lookup, {Source::system, {}}, [&](const Copy& copy) {
      // The runtime, or anything that it loads, may be the one that needs more.
      Simulation stack = simulation;
      size_t first = stack.add(copy.file->object, {});
      return stack.any_edge(first, [&](const Edge& edge) {
        const Object& importer = stack.loaded[edge.importer];
        Text missing =
            edge.name == kLibstdcxx ? missing_version(importer.elf, kLibstdcxx, old) : "";
        if (missing.empty()) return false;
        bool mended = decision.chosen() != nullptr &&
                      missing_version(importer.elf, kLibstdcxx,
                                      subject.disk.map(decision.chosen()->path).elf())
                          .empty();
        const Installed* owner = catalogue.owner(decision.unaided);
        report.add({.kind = Finding::old_libstdcxx,
                    .mended = mended,
                    .symptoms = {{Symptom::missing_version, kLibstdcxx, importer.path, missing,
                                  library_file(engine, decision.unaided)}},
                    .remedy = owner != nullptr ? catalogue.upgrade(*owner, false) : Remedy()});
        return true;
      });
    });
  }
}

// Loaders got this entry point together with the cure, in backports too.
void check_loader(Subject& subject, Report& report) {
  const MappedFile& program = subject.disk.map(subject.process.executable);
  const MappedFile& loader = subject.disk.map(program.elf().interpreter());
  if (loader.elf().problem() != ElfProblem::none || loader.elf().definition("_dl_audit_preinit"))
    return;
  bool has_other_auditor = lists_another_auditor(subject.process.environment.get("LD_AUDIT"));
  Finding finding{
      .kind = Finding::old_loader, .severity = Severity::note, .file = {loader.object.path}};
  if (has_other_auditor) {
    finding.severity = Severity::warning;
    finding.remedy = {.kind = Remedy::variable, .name = "LD_BIND_NOW", .value = "1"};
  }
  report.add(finding);
}

}  // namespace

void check_runtime(Subject& subject, Catalogue& catalogue, Report& report) {
  if (!subject.engine.interpreter.is_python) return;
  check_libstdcxx(subject, catalogue, report);
  check_loader(subject, report);
}

}  // namespace gpuaudit
