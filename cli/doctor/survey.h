// Everything that was tried in one environment, kept so that a remedy can be tried on all of it.
#pragma once

#include "cli/doctor/catalogue.h"
#include "cli/doctor/trial.h"

namespace gpuaudit {

class Survey {
 public:
  struct Run {
    Scenario scenario;
    Trial aided, unaided;
  };

  Survey(Subject& subject, const Vector<Package>& packages, Catalogue& catalogue, bool is_active)
      : subject(subject), packages(packages), catalogue(catalogue), is_active_(is_active) {}

  // Tries it with the policy and without. The result is valid until the next call.
  const Run& add(const Scenario& scenario);

  // Whether a setting or a variable ends all of these symptoms, and brings no new one anywhere.
  bool proves(const Remedy& remedy, const Vector<Symptom>& symptoms);
  // The first setting that does so, of those that the machine's other copies suggest.
  Remedy find_setting(const Vector<Symptom>& symptoms);
  // LD_LIBRARY_PATH without these folders, or with one more at its end.
  Remedy without_folders(const Vector<String>& folders) const;
  Remedy with_folder(Text folder) const;

  Subject& subject;
  const Vector<Package>& packages;
  Catalogue& catalogue;
  Vector<Run> runs;

 private:
  Trial try_in(Subject& where, const Scenario& scenario, bool aided);
  Vector<Remedy> settings_for(const Symptom& symptom);

  bool is_active_;
  SymbolTables symbols_;
};

// ---- causes.cpp

// Adds a finding for each cause of the symptoms that remain under the policy, with its remedy.
void report_causes(Survey& survey, const Vector<Symptom>& symptoms, Report& report);
// The same for symptoms of one run that appear only without the policy, and for the copies in which
// the two differ.
void report_mended(Survey& survey, const Survey::Run& run, const Vector<Symptom>& symptoms,
                   Report& report);

// ---- missing.cpp and mismatch.cpp

// Each names the cause of one symptom. The remedies for it come when all its symptoms are known.
Finding cause_of_missing(Survey& survey, const Symptom& symptom);
Remedy remedy_for_missing(Survey& survey, const Finding& finding);
Finding cause_of_lack(Survey& survey, const Symptom& symptom);
Remedy remedy_for_lack(Survey& survey, const Finding& finding);

}  // namespace gpuaudit
