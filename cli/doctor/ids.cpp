#include "cli/doctor/ids.h"

#include "cli/refusal.h"
#include "policy/machine/requirements.h"

namespace gpuaudit {

static Text id_of_kind(Finding::Kind kind) {
  switch (kind) {
    case Finding::missing_library:
    case Finding::missing_stack:
    case Finding::missing_ordinary:
    case Finding::not_searched: return "missing-library";
    case Finding::wrong_build: return "wrong-build";
    case Finding::lacks_symbols: return "undefined-symbol";
    case Finding::old_libstdcxx: return "old-libstdcxx";
    case Finding::old_glibc: return "missing-version";
    case Finding::executable_stack: return "executable-stack";
    case Finding::version_conflict: return "version-conflict";
    case Finding::shadowed:
    case Finding::bundle_cannot_reach_gpu: return "shadowed-family";
    case Finding::system_preferred: return "system-preferred";
    case Finding::split_family: return "split-family";
    case Finding::two_majors: return "two-rocm-majors";
    case Finding::site_overridden: return "site-library-overridden";
    case Finding::unseen_wheel: return "unseen-wheel";
    case Finding::unseen_plugin: return "unseen-plugin";
    case Finding::overwritten_wheel: return "overwritten-wheel";
    case Finding::leftover_wheel: return "leftover-wheel";
    case Finding::missing_file: return "missing-file";
    case Finding::damaged_file: return "damaged-file";
    case Finding::driver_not_found: return "driver-not-found";
    case Finding::stub_driver: return "stub-driver";
    case Finding::damaged_driver: return "damaged-driver";
    case Finding::mismatched_driver:
    case Finding::driver_awaits_reboot: return "mismatched-driver";
    case Finding::driver_too_old: return "driver-too-old";
    case Finding::driver_not_in_ldconfig: return "driver-not-in-ldconfig";
    case Finding::gpu_too_old:
    case Finding::gpu_too_new: return "unsupported-gpu";
    case Finding::missing_icd: return "missing-icd";
    case Finding::missing_capability: return "missing-capability";
    case Finding::no_gpu: return "no-gpu";
    case Finding::old_loader: return "old-loader";
    case Finding::unreadable:
    case Finding::incomplete_record: return "unreadable";
    case Finding::replaced_file: return "replaced-file";
    case Finding::untrusted_place: return "untrusted-place";
    case Finding::command_failed: return "command-failed";
    case Finding::nothing_loaded: return "nothing-loaded";
    case Finding::no_python_on_path:
    case Finding::no_interpreter: return "no-interpreter";
    case Finding::bad_policy: return "bad-policy";
    case Finding::no_process: return "no-process";
  }
  return {};
}

Text id_of(const Symptom& symptom) {
  switch (symptom.kind) {
    case Symptom::missing_library: return "missing-library";
    case Symptom::executable_stack: return "executable-stack";
    case Symptom::missing_version: return "missing-version";
    case Symptom::undefined_symbol: return "undefined-symbol";
    case Symptom::below_range: return "version-conflict";
    case Symptom::mixed_family: return "split-family";
    case Symptom::other_copy: return "shadowed-family";
    case Symptom::site_overridden: return "site-library-overridden";
    case Symptom::other_major: return "leftover-wheel";
  }
  return {};
}

bool is_only_a_mix(const Finding& finding) {
  const Vector<Symptom>& all = finding.symptoms;
  auto count = [&](Symptom::Kind kind) { return std::ranges::count(all, kind, &Symptom::kind); };
  return count(Symptom::mixed_family) == 1 && 1 + count(Symptom::other_copy) == std::ssize(all);
}

Text id_of(const Finding& finding) {
  if (finding.kind == Finding::shadowed && is_only_a_mix(finding)) return "split-family";
  if (finding.kind == Finding::lacks_symbols) return id_of(finding.symptoms.front());
  return id_of_kind(finding.kind);
}

Ignored::Ignored(const Words& values) {
  Vector<Text> known;
  for (int kind = 0; kind <= Finding::no_process; kind++)
    add_once(known, id_of_kind(static_cast<Finding::Kind>(kind)));
  for (Text value : values) {
    String id = folded(trim(before(value, ":"))), package = normalised(trim(after(value, ":")));
    if (!has(known, id.view()))
      throw refusal("--ignore: {}",
                    unknown_word("finding", id, {known.data(), known.size()}).view());
    if (contains(value, ":") && package.empty())
      throw refusal("--ignore {}: a package's name has to follow the colon", value);
    values_.emplace_back(id, package);
  }
}

bool Ignored::has_package(Text id, const PackageName& package) const {
  return has(values_, std::pair<String, String>(id, normalised(package.name)));
}

bool Ignored::covers(const Finding& finding) const {
  Text id = id_of(finding);
  if (has_package(id, {})) return true;
  auto is_named = [&](const PackageName& package) { return has_package(id, package); };
  bool has_culprit =
      finding.kind == Finding::wrong_build || finding.kind == Finding::lacks_symbols ||
      finding.kind == Finding::version_conflict || finding.kind == Finding::leftover_wheel;
  return !finding.packages.empty() &&
         (has_culprit ? is_named(finding.packages[0])
                      : std::ranges::all_of(finding.packages, is_named));
}

}  // namespace gpuaudit
