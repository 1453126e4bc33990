// Findings on NVIDIA's driver.
#include "policy/vendors/driver.h"

#include "cli/doctor/checks.h"
#include "policy/decide/vendor_checks.h"
#include "policy/launch/launch.h"

namespace gpuaudit {
namespace {

constexpr Text kNvmlName = "libnvidia-ml.so.1";

Finding::Kind kind_of_wrong_driver(Engine& engine, Text name, const MappedFile& file) {
  if (!file.elf().is_shared_object()) return Finding::damaged_driver;
  return is_stub(engine, engine.rule_for(name, {}), file) ? Finding::stub_driver
                                                          : Finding::mismatched_driver;
}

// Login nodes and image builds have no use for a driver.
Severity driver_severity(Engine& engine) {
  return has_nvidia_gpu(engine) ? Severity::problem : Severity::warning;
}

struct DriverCheck {
  Subject& subject;
  Report& report;
  Engine& engine = subject.engine;
  Severity severity = driver_severity(engine);

  Decision decide_for(Text name) {
    Simulation simulation = subject.start(true);
    size_t opener = subject.add_opener(simulation);
    return decide_at(engine, {name, simulation.loaded[opener], simulation.loaded},
                     Depth::with_family, Detail::all_copies);
  }

  // Returns whether it found something.
  bool check_choice(const Decision& decision) {
    const Candidate* chosen = decision.chosen();
    if (chosen == nullptr && (severity != Severity::problem || decision.outcome == Outcome::refuse))
      return false;
    std::optional unaided_id = Disk::identify(decision.unaided);
    if (!decision.unaided_is_certain || (chosen != nullptr && unaided_id == chosen->id))
      return false;
    auto unaided = std::ranges::find(decision.candidates, unaided_id, &Candidate::id);
    Finding finding{Finding::driver_not_found, decision.name, severity, chosen != nullptr};
    if (chosen != nullptr) finding.other = {chosen->path};
    if (unaided == decision.candidates.end()) {
      if (chosen == nullptr && decision.name != kDriverName) return false;
      finding.decision = decision;
      report.add(finding);
      return true;
    }
    if (chosen != nullptr && chosen->source == Source::compat &&
        unaided->standing != Standing::unfit)
      return false;
    finding.kind = kind_of_wrong_driver(engine, decision.name, subject.disk.map(unaided->path));
    finding.file = {unaided->path};
    finding.through = decision.unaided_through;
    if (unaided->standing == Standing::unfit) finding.reason = unaided->reason;
    report.add(finding);
    return true;
  }

  void check_age(const Decision& decision, const Vector<Package>& packages) {
    uint32_t needed = 0;
    Text user;
    for (const Package& package : packages) {
      for (const String& path : package.gpu_libraries) {
        Text name = own_name(subject.disk.map(path).object);
        Rule rule = engine.rule_for(name, {});
        uint32_t major = is_numbered_as_cuda(rule) ? cuda_major_of_name(rule, name) : 0;
        if (major > needed) user = path;
        needed = std::max(needed, major);
      }
    }
    Version kernel = Version::parse(kernel_driver(engine));
    Version known = cuda_known_to(engine, kernel);
    if (!known.known() || known.major() >= needed) return;
    const Candidate* chosen = decision.chosen();
    bool mended =
        chosen != nullptr && cuda_known_to(engine, chosen->release.version).major() >= needed;
    if (mended && Disk::identify(decision.unaided) == chosen->id) return;
    report.add({.kind = Finding::driver_too_old,
                .severity = severity,
                .mended = mended,
                .name = kernel_driver(engine),
                .file = {user},
                .other = {mended ? chosen->path : String()},
                .found = known,
                .wanted = Version::of_major(needed)});
  }
};

}  // namespace

void check_loaded_drivers(Subject& subject, Text who, const Vector<String>& paths, Report& report) {
  Engine& engine = subject.engine;
  for (const String& path : paths) {
    const MappedFile& file = subject.disk.map(path);
    Text name = own_name(file.object);
    if ((name != kDriverName && name != kNvmlName) || !file.elf().is_shared_object()) continue;
    // By its path, so that it is judged as ld.so's own choice, which it may have been.
    Objects loaded{subject.disk.map(subject.process.executable).object};
    Lookup by_path(engine, {path, loaded[0], loaded}, Depth::file_only);
    Reason reason = check_stub(by_path, {&file});
    if (!reason) reason = check_driver(by_path.for_version({}), {&file});
    if (!reason) continue;
    report.add({.kind = kind_of_wrong_driver(engine, name, file),
                .subject = name,
                .severity = driver_severity(engine),
                .file = {path},
                .reason = reason,
                .seen_in = who});
  }
}

void check_drivers(Subject& subject, const Vector<Package>& packages, Report& report) {
  DriverCheck check{subject, report};
  Decision decision = check.decide_for(kDriverName);
  if (!check.check_choice(decision)) check.check_choice(check.decide_for(kNvmlName));
  check.check_age(decision, packages);

  // ld.so.cache leading to the host's driver is enough to link against, even beside a compat one.
  const Candidate* chosen = decision.chosen();
  if (chosen != nullptr && !ldconfig_leads_to(subject.disk, chosen->path) &&
      !ldconfig_leads_to(subject.disk, decision.unaided)) {
    bool has_triton = std::ranges::find(packages, "triton", &Package::name) != packages.end();
    report.add({.kind = Finding::driver_not_in_ldconfig,
                .severity = has_triton ? check.severity : Severity::warning,
                .mended = true,
                .file = {chosen->path}});
  }
  if (!has_nvidia_gpu(subject.engine) && !Disk::exists("/dev/kfd") && !Disk::exists("/dev/dxg")) {
    report.add({Finding::no_gpu, {}, Severity::note});
  }
}

}  // namespace gpuaudit
