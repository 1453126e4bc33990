// Findings on the C and C++ runtimes that the interpreter gets.
#include "cli/doctor/checks.h"
#include "policy/base/install.h"
#include "policy/decide/imports.h"
#include "policy/decide/sources.h"

namespace gpuaudit {
namespace {

constexpr Text kLibstdcxx = "libstdc++.so.6";

// An environment's own old copy gets loaded first, and the system's ROCm then needs a newer one.
void check_libstdcxx(Subject& subject, Report& report) {
  Engine& engine = subject.engine;
  Simulation simulation = subject.start(false);
  Object opener = simulation.loaded[subject.add_opener(simulation)];
  Decision decision =
      decide_at(engine, {kLibstdcxx, opener, simulation.loaded}, Depth::with_family);
  const Elf& old = subject.disk.map(decision.unaided).elf();
  if (!old.is_shared_object()) return;
  for (Text name : {"libamdhip64.so", "libhsa-runtime64.so"}) {
    Lookup lookup(engine, {name, opener, simulation.loaded}, Depth::file_only);
    any_copy(lookup, {Source::system, {}}, [&](const Copy& copy) {
      Text missing = missing_version(copy.elf(), kLibstdcxx, old);
      if (missing.empty()) return false;
      bool mended =
          decision.chosen() != nullptr &&
          missing_version(copy.elf(), kLibstdcxx, subject.disk.map(decision.chosen()->path).elf())
              .empty();
      report.add({"old-libstdcxx", Severity::problem, kOldLibstdcxx,
                  concat(copy.path(), " needs ", missing, ", which ",
                         copy_text(engine, decision.unaided), " lacks."),
                  mended, mended ? Text() : kNewerLibstdcxx});
      return true;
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
  report.add(
      {"old-loader", has_other_auditor ? Severity::warning : Severity::note,
       "This glibc slows programs down under any audit module",
       concat(loader.object.path,
              " is from before 2.35, and then sends each call between libraries through its "
              "profiler. gpuaudit cures that where it is the only module in LD_AUDIT.",
              has_other_auditor ? " Here it is not; LD_BIND_NOW cures the programs whose symbols "
                                  "all resolve."
                                : ""),
       false, has_other_auditor ? "export LD_BIND_NOW=1" : ""});
}

}  // namespace

void check_runtime(Subject& subject, Report& report) {
  if (!subject.engine.interpreter.is_python) return;
  check_libstdcxx(subject, report);
  check_loader(subject, report);
}

}  // namespace gpuaudit
