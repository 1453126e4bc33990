#include "cli/doctor/trial.h"

#include "policy/decide/imports.h"
#include "policy/decide/parts.h"
#include "policy/decide/warnings.h"

namespace gpuaudit {
namespace {

bool is_module(Text path) {
  return contains(base_name(path), ".cpython-") || path.ends_with(".abi3.so");
}

}  // namespace

Trial::Trial(Subject& subject, const Vector<Package>& packages, SymbolTables& symbols, bool aided)
    : subject_(subject),
      packages_(packages),
      symbols_(symbols),
      simulation_(subject.start(aided)),
      opener_(subject.add_opener(simulation_)),
      first_(simulation_.loaded.size()) {}

void Trial::add(Finding finding) {
  if (!has_finding(findings, finding)) findings.push_back(std::move(finding));
}

void Trial::note_missing(const Edge& edge) {
  Engine& engine = subject_.engine;
  const Object& importer = simulation_.loaded[edge.importer];
  Lookup lookup(engine, {edge.name, importer, simulation_.loaded}, Depth::with_family);
  const Rule& rule = lookup.rule;
  // The driver has findings of its own. Optional modules and plug-ins may well lack other
  // libraries.
  bool matters =
      !rule.family.empty() || (entry_is_module_ && is_gpu_library(engine, own_name(importer)));
  if (!edge.unaided.certain || rule.flag(Key::part_of_driver) || !matters) return;
  // A part that is named for an add-on, as CuPy's cudnn module is, is only for those who have it.
  bool is_optional = matches_any(rule.list(Key::optional_for), folded(base_name(entry_)));
  Finding finding{.kind = Finding::missing_library,
                  .subject = edge.name,
                  .severity = is_optional ? Severity::note : Severity::problem,
                  .file = {importer.path}};
  if (edge.decision != nullptr) finding.decision = *edge.decision;
  if (edge.unaided.file != nullptr) finding.decision.unaided = edge.unaided.file->object.path;
  if (edge.decision != nullptr && edge.decision->outcome != Outcome::refuse)
    finding.decision.warning = missing_warning(lookup);
  if (String wheel = requirement_for(lookup); !wheel.empty())
    finding.remedy = {.kind = Remedy::packages, .install = {wheel}};
  add(finding);
}

void Trial::note(const Edge& edge) {
  if (!edge.provider) {
    incomplete_.push_back(edge.importer);
    return note_missing(edge);
  }
  const Object &importer = simulation_.loaded[edge.importer],
               &provider = simulation_.loaded[*edge.provider];
  if (is_gpu_library(subject_.engine, base_name(edge.name)) &&
      !answers.contains(base_name(edge.name))) {
    answers[base_name(edge.name)] = {provider.path, edge.unaided.through};
  }
  if (edge.decision != nullptr && edge.decision->warning.kind == Warning::overridden) {
    add({.kind = Finding::site_overridden,
         .subject = edge.name,
         .severity = Severity::warning,
         .file = {edge.decision->unaided},
         .other = {provider.path},
         .remedy = {Remedy::setting, edge.decision->warning.remedy}});
  }
  Text missing = missing_version(importer.elf, edge.name, provider.elf);
  if (missing.empty()) return;
  incomplete_.push_back(edge.importer);
  if (!entry_is_module_ && !is_glibc_library(edge.name) &&
      !may_have_rule(subject_.engine.policy, edge.name))
    return;
  Finding finding{.kind = Finding::missing_version,
                  .subject = edge.name,
                  .name = missing,
                  .file = {importer.path},
                  .other = library_file(subject_.engine, provider.path)};
  if (edge.name.starts_with("libstdc++")) {
    finding.kind = Finding::old_libstdcxx;
    finding.subject = {};
    finding.remedy = {Remedy::newer_libstdcxx};
  }
  add(finding);
}

void Trial::open(Text name, size_t opener) {
  Decision decision;
  size_t first = simulation_.loaded.size();
  Edge edge = simulation_.open(opener, name, decision);
  // A miss is no failure where a family probes for its parts.
  if (edge.provider) note(edge);
  size_t failures = incomplete_.size();
  simulation_.any_edge(first, [&](const Edge& next) {
    note(next);
    return false;
  });
  for (size_t i = first; i < simulation_.loaded.size(); i++) {
    if (!entry_is_module_ || incomplete_.size() > failures) lenient_.push_back(i);
  }
}

// An extension of torch is imported after torch, and may find its libraries only because of that.
void Trial::import_providers(Text path) {
  const Object& object = subject_.disk.map(path).object;
  object.elf.any_needed([&](Text name) {
    if (is_gpu_library(subject_.engine, name) || find_loaded(simulation_.loaded, name) != nullptr)
      return false;
    const MappedFile* found = predict(subject_.engine, name, object, simulation_.loaded).file;
    auto provides = [&](const String& library) {
      return found != nullptr ? library.view() == found->object.path : base_name(library) == name;
    };
    for (const Package& package : packages_) {
      auto library = std::ranges::find_if(package.libraries, provides);
      if (library == package.libraries.end()) continue;
      import(package);
      entry_is_module_ = false;
      if (found == nullptr) open(*library, opener_);
      break;
    }
    return false;
  });
}

void Trial::open_parts(size_t library) {
  Engine& engine = subject_.engine;
  Object object = simulation_.loaded[library];
  if (engine.rule_for(own_name(object), {}).flag(Key::part_of_driver)) return;
  entry_is_module_ = false;
  for (const String& name : parts_of(engine, object)) open(name, library);
}

void Trial::import(const Package& package) {
  if (has(imported_, &package)) return;
  imported_.push_back(&package);
  size_t first = simulation_.loaded.size();
  Vector<Text> entries;
  // Modules before plug-ins, and the topmost first; a framework's preloader before them all.
  for (const String& path : package.libraries) {
    if (contains(path, "global_deps") || (is_module(path) && !package.users.empty()))
      entries.push_back(path);
  }
  auto rank = [](Text path) {
    return contains(path, "global_deps") ? 0 : std::ranges::count(path, '/');
  };
  std::stable_sort(entries.begin(), entries.end(),
                   [&](Text a, Text b) { return rank(a) < rank(b); });
  for (const String& path : package.is_wheel ? package.gpu_libraries : package.users)
    add_once(entries, path.view());
  for (Text path : entries) {
    // A wheel's parts are left for their family to open, and wheels hold copies in place of links.
    Text name = base_name(path);
    if (package.is_wheel && (is_opened_by_its_family(subject_.engine.rule_for(name, {}), name) ||
                             own_name(subject_.disk.map(path).object) != name ||
                             find_loaded(simulation_.loaded, name) != nullptr)) {
      continue;
    }
    import_providers(path);
    entry_ = path;
    entry_is_module_ = is_module(path);
    open(path, opener_);
  }
  for (size_t i = first, end = simulation_.loaded.size(); i < end; i++) open_parts(i);
}

// A package may have loaded any of its libraries with RTLD_GLOBAL.
bool Trial::is_defined_elsewhere(Text symbol) {
  return std::ranges::any_of(packages_, [&](const Package& package) {
    return std::ranges::any_of(package.libraries, [&](const String& path) {
      return !has(package.gpu_libraries, path) && subject_.disk.map(path).elf().definition(symbol);
    });
  });
}

void Trial::note_unresolved(const Object& object, const Vector<String>& scope) {
  size_t index = &object - simulation_.loaded.data();
  if (has(incomplete_, index)) return;
  std::vector missing = symbols_.unresolved(object.path, scope);
  std::erase_if(missing, [&](const SymbolTables::Import& import) {
    if (!import.version.empty()) return false;
    return has(lenient_, index) ? !is_from_gpu_library(object, import.name)
                                : is_defined_elsewhere(import.name);
  });
  if (missing.empty()) return;
  const Object* provider = find_loaded(simulation_.loaded, missing[0].library);
  bool is_named = !missing[0].library.empty() && provider != nullptr;
  add({.kind = Finding::undefined_symbol,
       .subject = missing[0].name,
       .file = {object.path},
       .other = is_named ? library_file(subject_.engine, provider->path) : LibraryFile(),
       .count = missing.size()});
}

// NCCL and rocBLAS have no symbol versions, but their symbols start with their names.
bool Trial::is_from_gpu_library(const Object& importer, Text symbol) const {
  return importer.elf.any_needed([&](Text name) {
    return is_gpu_library(subject_.engine, name) &&
           symbol.starts_with(after(LibraryName::parse(name).stem, "lib"));
  });
}

Vector<String> Trial::gpu_paths() const {
  Vector<String> paths;
  for (const Object& object : simulation_.loaded) {
    if (is_gpu_library(subject_.engine, own_name(object))) paths.push_back(object.path);
  }
  return paths;
}

void Trial::finish() {
  Vector<String> scope;
  for (const Object& object : simulation_.loaded) scope.push_back(object.path);
  for (size_t i = first_; i < simulation_.loaded.size(); i++)
    note_unresolved(simulation_.loaded[i], scope);
  for (Finding& finding : mixed_families(subject_.engine, gpu_paths())) add(finding);
}

}  // namespace gpuaudit
