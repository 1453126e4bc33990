// One simulated import of some packages, with the policy or without, and what goes wrong in it.
#pragma once

#include "cli/doctor/checks.h"
#include "cli/doctor/symbols.h"

namespace gpuaudit {

class Trial {
 public:
  Trial(Subject& subject, const Vector<Package>& packages, SymbolTables& symbols, bool aided);

  // Loads what Python or the package's own code would.
  void import(const Package& package);
  // Adds the findings that need everything loaded.
  void finish();

  Vector<String> gpu_paths() const;

  Vector<Finding> findings;
  // For each GPU library that was asked for: the file that it got, and by which route.
  struct Answer {
    String path;
    Route through;
  };
  Map<Answer> answers;

 private:
  void open(Text name, size_t opener);
  void import_providers(Text path);
  void open_parts(size_t library);
  void note(const Edge& edge);
  void note_missing(const Edge& edge);
  void note_unresolved(const Object& object, const Vector<String>& scope);
  bool is_defined_elsewhere(Text symbol);
  bool is_from_gpu_library(const Object& importer, Text symbol) const;
  void add(Finding finding);

  Subject& subject_;
  const Vector<Package>& packages_;
  SymbolTables& symbols_;
  Simulation simulation_;
  size_t opener_, first_;
  Vector<const Package*> imported_;
  // The file that is being opened, and whether Python itself does that, binding every symbol.
  Text entry_;
  bool entry_is_module_ = false;
  // Objects whose unversioned symbols need not resolve, and those for which none need.
  Vector<size_t> lenient_, incomplete_;
};

}  // namespace gpuaudit
