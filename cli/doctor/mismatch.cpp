// Why a library lacks a symbol or a symbol version: its package is too old or too new for the one
// that uses it, or the two were built for different C++ ABIs.
#include "cli/doctor/checks.h"
#include "cli/doctor/providers.h"
#include "cli/doctor/survey.h"

namespace gpuaudit {

Finding cause_of_lack(Survey& survey, const Symptom& symptom) {
  Engine& engine = survey.subject.engine;
  Catalogue& catalogue = survey.catalogue;
  if (symptom.library.view().starts_with("libstdc++")) return {Finding::old_libstdcxx};
  if (is_glibc_library(symptom.library)) return {Finding::old_glibc};

  PackageName user = catalogue.name_of(symptom.importer),
              provider = catalogue.name_of(symptom.file.path);
  Finding finding{.kind = Finding::lacks_symbols, .file = symptom.file};
  if (user.name.empty()) user.name = base_name(symptom.importer);
  finding.subject = concat(user.name, "/", provider.name.empty() ? symptom.library : provider.name);
  finding.packages = {user};
  if (symptom.file.path.empty()) return finding;
  if (!provider.name.empty() && provider != user) finding.packages.push_back(provider);

  finding.mismatch = compare_abi(engine.disk.map(symptom.file.path).elf(), symptom.symbol);
  if (finding.mismatch != Mismatch::unknown) return finding;
  const Installed* declarer = catalogue.owner(symptom.importer);
  const Requirement* declared =
      declarer != nullptr ? declared_range(*declarer, provider.name) : nullptr;
  if (declared != nullptr && allows(declared->range, provider.version) == Truth::no) {
    finding.name = declared->range;
    finding.mismatch = falls_short(declared->range, Version::parse(provider.version))
                           ? Mismatch::too_old
                           : Mismatch::too_new;
  } else {
    // Under one SONAME a vendor only ever adds symbols. A framework changes them both ways.
    finding.mismatch =
        is_gpu_library(engine, symptom.library) ? Mismatch::too_old : Mismatch::release;
  }
  return finding;
}

Remedy remedy_for_lack(Survey& survey, const Finding& finding) {
  Catalogue& catalogue = survey.catalogue;
  const Symptom& symptom = finding.symptoms.front();
  const Installed *user = catalogue.owner(symptom.importer),
                  *provider = catalogue.owner(symptom.file.path);
  if (finding.kind == Finding::old_libstdcxx)
    return provider != nullptr ? catalogue.upgrade(*provider, false) : Remedy();
  if (provider == nullptr || provider == user) return {};
  // The newest release of a vendor's wheel may have another SONAME.
  bool is_vendors = is_gpu_library(survey.subject.engine, symptom.library);
  if (finding.mismatch == Mismatch::too_old) {
    return finding.name.empty() ? catalogue.upgrade(*provider, is_vendors)
                                : catalogue.change(*provider, finding.name);
  }
  if (user == nullptr) return {};
  if (finding.mismatch == Mismatch::too_new) return catalogue.match(*user, *provider);
  if (user->installer == Installer::conda) return {};
  return {.kind = Remedy::rebuild,
          .name = user->id.name,
          .installer = user->installer,
          .add = {concat(user->id.name, "==", before(user->id.version, "+"))}};
}

}  // namespace gpuaudit
