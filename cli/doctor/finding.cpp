#include "cli/doctor/finding.h"

namespace gpuaudit {

void Finding::absorb(const Finding& finding) {
  severity = std::min(severity, finding.severity);
  for (const String& one : finding.names) add_once(names, one);
  for (const PackageName& package : finding.packages) add_once(packages, package);
  for (const Symptom& symptom : finding.symptoms) {
    if (!has_same(symptoms, symptom)) symptoms.push_back(symptom);
  }
  // What fails comes before what merely differs.
  std::stable_partition(symptoms.begin(), symptoms.end(),
                        [](const Symptom& symptom) { return symptom.kind != Symptom::other_copy; });
}

}  // namespace gpuaudit
