// Findings on NVIDIA's driver.
#include "policy/vendors/driver.h"

#include "cli/doctor/checks.h"
#include "policy/decide/vendor_checks.h"
#include "policy/launch/launch.h"

namespace gpuaudit {
namespace {

constexpr Text kFindDrivers = "find / -xdev -name 'libcuda.so*' -ls 2>/dev/null";
constexpr Text kNvmlName = "libnvidia-ml.so.1";

Text kind_of_wrong_driver(Engine& engine, Text name, const MappedFile& file) {
  if (!file.elf().is_shared_object()) return "damaged-driver";
  return is_stub(engine, engine.rule_for(name, {}), file) ? "stub-driver" : "mismatched-driver";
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
    String right = chosen != nullptr
                       ? concat("The right one is ", chosen->path, ".")
                       : String("No copy that fits is in any directory that gpuaudit knows.");
    String fix = chosen != nullptr ? Text() : kFindDrivers;
    if (unaided == decision.candidates.end()) {
      if (chosen == nullptr && decision.name != kDriverName) return false;
      for (const Candidate& other : decision.candidates) {
        if (chosen == nullptr)
          right += concat(" ", other.path, ": ", reason_text(other.reason), ".");
      }
      report.add({"driver-not-found", severity, concat("ld.so does not find ", decision.name),
                  right, chosen != nullptr, fix});
      return true;
    }
    if (chosen != nullptr && chosen->source == Source::compat &&
        unaided->standing != Standing::unfit)
      return false;
    Text id = kind_of_wrong_driver(engine, decision.name, subject.disk.map(unaided->path));
    report.add(
        {id, severity, concat("ld.so takes the wrong ", decision.name),
         concat("Through ", route_name(decision.unaided_through), " it finds ", unaided->path, ": ",
                unaided->standing == Standing::unfit ? reason_text(unaided->reason)
                                                     : String("not the driver for this machine"),
                ". ", right),
         chosen != nullptr, fix});
    return true;
  }

  void check_age(const Decision& decision, const Vector<Package>& packages) {
    uint32_t needed = 0;
    Text user;
    for (const Package& package : packages) {
      for (const String& path : package.gpu_libraries) {
        Text name = own_name(subject.disk.map(path).object);
        uint32_t major = name.starts_with("libcudart.")
                             ? cuda_major_of_name(engine.rule_for(name, {}), name)
                             : 0;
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
    String cause = concat("Driver ", kernel_driver(engine), " knows CUDA up to ", known.text(),
                          ", and ", user, " is for ", decimal(needed), ". ");
    cause += mended ? concat("The forward-compatibility driver ", chosen->path, " can run it.")
                    : concat("Have the driver upgraded, or install the packages' builds for CUDA ",
                             decimal(known.major()), "; the command lists what is there now.");
    report.add(
        {"driver-too-old", severity, concat("The driver is too old for CUDA ", decimal(needed)),
         cause, mended,
         mended ? String() : concat(pip_command(subject), " list | grep -iE 'nvidia|cuda|torch'")});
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
    report.add({kind_of_wrong_driver(engine, name, file), driver_severity(engine),
                concat("The wrong ", name, " was loaded"),
                concat(path, ": ", reason_text(reason), ". Seen in ", who, "."), false,
                concat("gpuaudit explain ", name)});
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
    report.add({"driver-not-in-ldconfig", has_triton ? check.severity : Severity::warning,
                "ldconfig does not lead to the driver",
                concat("Triton (\"libcuda.so cannot found!\"), find_library and -lcuda need "
                       "`ldconfig -p` to list ",
                       chosen->path, ", with a libcuda.so beside it."),
                true});
  }
  if (!has_nvidia_gpu(subject.engine) && !Disk::exists("/dev/kfd") && !Disk::exists("/dev/dxg")) {
    report.add({"no-gpu", Severity::note,
                "This machine has no GPU, which is normal for a login node or an image build."});
  }
}

}  // namespace gpuaudit
