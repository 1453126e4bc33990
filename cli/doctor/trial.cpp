#include "cli/doctor/trial.h"

#include "cli/doctor/checks.h"
#include "cli/doctor/preloads.h"
#include "cli/doctor/providers.h"
#include "policy/decide/fitness.h"
#include "policy/decide/imports.h"
#include "policy/decide/parts.h"
#include "policy/decide/sources.h"
#include "policy/decide/warnings.h"

namespace gpuaudit {
namespace {

// A copy that is the library which was asked for, and lacks a symbol or a library of its own.
const MappedFile* copy_that_falls_short(const Lookup& lookup) {
  const MappedFile* found = nullptr;
  if (!lookup.rule.exists() || !lookup.path.empty()) return found;
  Lookup versioned = lookup.for_version(LibraryName::parse(lookup.name).version);
  any_copy_anywhere(versioned, [&](const Copy& copy) {
    constexpr std::array kFaults{Reason::lacks_import, Reason::lacks_member,
                                 Reason::dependency_missing, Reason::dependency_lacks};
    if (has(kFaults, why_unfit(versioned, copy).kind)) found = copy.file;
    return found != nullptr;
  });
  return found;
}

// LD_LIBRARY_PATH has changed since the scan, if a remedy is being tried.
bool still_preloads(Engine& engine, const Package& package, Text path) {
  return has(opened_from_library_path(engine, under(package.root, package.name)), path);
}

class Runner {
 public:
  Runner(Subject& subject, const Vector<Package>& packages, SymbolTables& symbols, bool aided)
      : subject_(subject),
        packages_(packages),
        symbols_(symbols),
        simulation_(subject.start(aided)),
        opener_(subject.add_opener(simulation_)),
        first_(simulation_.loaded.size()) {}

  // Loads what Python or the package's own code would.
  void import(const Package& package, bool with_plug_ins = true);
  // The program's own libraries, and then each request that a real process made.
  void check_start();
  void replay(const Scenario::Step& step);
  // Adds the symptoms that need everything loaded.
  Trial finish();

 private:
  // How much it means that a file which is being opened cannot be loaded.
  enum class Role : uint8_t {
    module,   // Python imports it, binding every symbol
    plug_in,  // the package opens it, perhaps only if it is asked to
    part,     // a library probes for it
  };

  void open(Text name, size_t opener);
  void open_entry(Text path, Role role);
  void import_requirements(const Package& package);
  void import_providers(Text path);
  void open_parts(size_t library);
  void note(const Edge& edge);
  void note_missing(const Edge& edge);
  void note_stack(size_t index);
  void note_range(const Object& importer, Text name, const Object& provider);
  void note_unresolved(size_t index, const Vector<String>& scope);
  bool is_defined_elsewhere(Text symbol);
  bool is_binding_for(Text library) const;
  void add(Symptom symptom);

  Subject& subject_;
  Engine& engine_ = subject_.engine;
  const Vector<Package>& packages_;
  SymbolTables& symbols_;
  Simulation simulation_;
  size_t opener_, first_;
  Trial trial_;
  Vector<const Package*> imported_;
  // The file that is being opened, and for each loaded object the one that brought it in.
  String entry_;
  Role role_ = Role::part;
  Map<String> entries_;
  // Files that were opened by their paths, whatever a package would have got by name.
  Vector<String> forced_;
  // Libraries that are not found, and for which a copy that falls short was loaded all the same.
  Vector<Symptom> stood_in_for_;
  // Objects whose unversioned symbols need not resolve, and those for which none need.
  Vector<size_t> lenient_, incomplete_;
  // Of the former, the plug-ins that have all their libraries. Whatever else their host may supply,
  // they do need the symbols of a framework that they link to.
  Vector<size_t> whole_plug_ins_;
};

void Runner::add(Symptom symptom) {
  if (symptom.entry.empty()) symptom.entry = entry_;
  symptom.is_optional |= std::ranges::any_of(
      imported_, [&](const Package* package) { return has(package->optional, symptom.entry); });
  add_unless_same(trial_.symptoms, symptom);
}

// Whether the module that is being opened is named for a library, as torch's _nccl_ep is for
// libnccl_ep.so, in a package that has other files for the GPU. It is for those who have that
// library.
bool Runner::is_binding_for(Text library) const {
  Text stem = LibraryName::parse(base_name(library)).stem, name = before(base_name(entry_), ".");
  if (!is_module(entry_) || !stem.starts_with("lib") ||
      name.substr(name.starts_with('_')) != stem.substr(3))
    return false;
  return std::ranges::any_of(imported_, [&](const Package* package) {
    return has(package->users, entry_) && package->users.size() > 1;
  });
}

void Runner::note_missing(const Edge& edge) {
  const Object& importer = simulation_.loaded[edge.importer];
  Lookup lookup(engine_, {edge.name, importer, simulation_.loaded}, Depth::with_family);
  const Rule& rule = lookup.rule;
  // The driver has findings of its own. Plug-ins for MPI, InfiniBand or FFmpeg lack their libraries
  // on most machines.
  if (!edge.unaided.certain || rule.flag(Key::part_of_driver) ||
      ((rule.family.empty() || rule.flag(Key::optional)) && role_ != Role::module))
    return incomplete_.push_back(edge.importer);
  Symptom symptom{Symptom::missing_library, edge.name, importer.path};
  if (!rule.family.empty()) {
    // A part that is named for an add-on, as CuPy's cudnn module is, is only for those who have it.
    // A private copy of the add-on itself is no such part.
    symptom.is_optional = !is_hashed_name(base_name(entry_)) &&
                          matches_any(rule.list(Key::optional_for), folded(base_name(entry_)));
    symptom.decision.warning = missing_warning(lookup);
  } else {
    symptom.is_optional = is_binding_for(edge.name);
  }
  if (edge.decision != nullptr && edge.decision->outcome == Outcome::refuse) {
    symptom.decision = *edge.decision;
  } else if (edge.unaided.file != nullptr && edge.unaided.file->error != ENOENT) {
    symptom.file = {edge.unaided.file->object.path};
  }
  // The policy takes no copy that would fail later. Loading that copy shows what the real fault is.
  const MappedFile* rejected = edge.decision != nullptr && edge.decision->outcome == Outcome::pass
                                   ? copy_that_falls_short(lookup)
                                   : nullptr;
  if (rejected == nullptr) {
    incomplete_.push_back(edge.importer);
    return add(symptom);
  }
  symptom.entry = entry_;
  stood_in_for_.push_back(symptom);
  note({edge.importer, edge.name, simulation_.add(rejected->object, edge.name)});
}

// The package declares a range for the library's wheel, and another has opened an older copy.
void Runner::note_range(const Object& importer, Text name, const Object& provider) {
  std::optional owner = owner_of(engine_, importer.path);
  if (!owner) return;
  LibraryFile file = library_file(engine_, provider.path);
  for (const Requirement& wanted :
       requirements_of(engine_, *owner).value_or(Vector<Requirement>())) {
    for (const String& wheel : engine_.rule_for(name, {}).list(Key::package)) {
      if (without_major(folded(wheel)) == without_major(wanted.name) &&
          !file.release.is_lower_bound && falls_short(wanted.range, file.release.version))
        add({Symptom::below_range, name, importer.path, wanted.range, file});
    }
  }
}

void Runner::note(const Edge& edge) {
  if (!edge.provider) return note_missing(edge);
  const Object &importer = simulation_.loaded[edge.importer],
               &provider = simulation_.loaded[*edge.provider];
  Text name = base_name(edge.name);
  if (is_gpu_library(engine_, name) && !trial_.answers.contains(name))
    trial_.answers[name] = {provider.path, importer.path, entry_, edge.unaided.through};
  if (has(forced_, provider.path)) note_range(importer, name, provider);
  if (edge.decision != nullptr && edge.decision->warning.kind == Warning::overridden) {
    add({.kind = Symptom::site_overridden,
         .library = name,
         .file = library_file(engine_, edge.decision->warning.other.path),
         .other = library_file(engine_, provider.path),
         .decision = *edge.decision});
  }
  Text missing = missing_version(importer.elf, edge.name, provider.elf);
  if (missing.empty()) return;
  incomplete_.push_back(edge.importer);
  if (role_ == Role::module || is_glibc_library(name) || may_have_rule(engine_.policy, name))
    add({Symptom::missing_version, name, importer.path, missing,
         library_file(engine_, provider.path)});
}

void Runner::note_stack(size_t index) {
  const Object& object = simulation_.loaded[index];
  std::optional stack = object.elf.segment(PT_GNU_STACK);
  if (stack && (stack->p_flags & PF_X) == 0) return;
  Lookup lookup(engine_, {object.path, simulation_.loaded[opener_], simulation_.loaded},
                Depth::file_only);
  if (check_file(lookup, {&subject_.disk.map(object.path)}).kind == Reason::executable_stack)
    add({.kind = Symptom::executable_stack, .library = own_name(object), .file = {object.path}});
}

void Runner::open(Text name, size_t opener) {
  Decision decision;
  size_t first = simulation_.loaded.size(), failures = incomplete_.size();
  Edge edge = simulation_.open(opener, name, decision);
  // A miss is no failure where a family probes for its parts.
  if (edge.provider || role_ != Role::part) note(edge);
  simulation_.any_edge(first, [&](const Edge& next) {
    note(next);
    return false;
  });
  for (size_t i = first; i < simulation_.loaded.size(); i++) {
    entries_[simulation_.loaded[i].path] = entry_;
    note_stack(i);
    if (role_ != Role::module || incomplete_.size() > failures) lenient_.push_back(i);
    if (role_ == Role::plug_in && incomplete_.size() == failures) whole_plug_ins_.push_back(i);
  }
}

void Runner::open_entry(Text path, Role role) {
  entry_ = path;
  role_ = role;
  open(path, opener_);
}

// A package that requires a framework imports it first, and then gets the framework's libraries.
void Runner::import_requirements(const Package& package) {
  std::optional owner = owner_of(engine_, package.libraries.front());
  if (!owner) return;
  MarkerFacts facts{Version::parse(engine_.interpreter.version)};
  for (const Requirement& wanted :
       requirements_of(engine_, *owner).value_or(Vector<Requirement>())) {
    for (const Package& other : packages_) {
      if (other.uses_gpu() && normalised(other.name) == wanted.name &&
          (other.knows_wheels || !other.gpu_libraries.empty()) &&
          holds(wanted.marker, facts) == Truth::yes)
        import(other);
    }
  }
}

// An extension of torch is imported after torch, and may find its libraries only because of that.
void Runner::import_providers(Text path) {
  const Object& object = subject_.disk.map(path).object;
  object.elf.any_needed([&](Text name) {
    if (is_gpu_library(engine_, name) || find_loaded(simulation_.loaded, name) != nullptr)
      return false;
    const MappedFile* found = predict(engine_, name, object, simulation_.loaded).file;
    auto provides = [&](const String& library) {
      return found != nullptr ? library.view() == found->object.path : base_name(library) == name;
    };
    for (const Package& package : packages_) {
      auto library = std::ranges::find_if(package.libraries, provides);
      if (library == package.libraries.end()) continue;
      import(package);
      if (found == nullptr) open_entry(*library, Role::plug_in);
      break;
    }
    return false;
  });
}

void Runner::open_parts(size_t library) {
  Object object = simulation_.loaded[library];
  if (engine_.rule_for(own_name(object), {}).flag(Key::part_of_driver)) return;
  entry_ = entries_[object.path];
  role_ = Role::part;
  for (const String& name : parts_of(engine_, object)) open(name, library);
  // A private copy has no parts beside it, and is of no use without them.
  Vector<String> names = parts_named_in_private_copy(engine_, object);
  for (const String& name : names) open(name, library);
  if (!names.empty() && std::ranges::none_of(names, [&](const String& name) {
        return trial_.answers.contains(name);
      })) {
    role_ = Role::plug_in;
    open(names.front(), library);
  }
}

void Runner::import(const Package& package, bool with_plug_ins) {
  if (has(imported_, &package)) return;
  imported_.push_back(&package);
  if (package.uses_gpu()) import_requirements(package);
  size_t first = simulation_.loaded.size();
  for (const String& path : package.preloads) {
    if (!still_preloads(engine_, package, path)) continue;
    entry_ = package.libraries.front();
    role_ = Role::plug_in;
    forced_.push_back(path);
    open(path, opener_);
  }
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
  for (const String& path : package.is_wheel ? package.gpu_libraries : package.users) {
    if (with_plug_ins) add_once(entries, path.view());
  }
  for (Text path : entries) {
    // A wheel's parts are left for their family to open, and wheels hold copies in place of links.
    Text name = base_name(path);
    if (package.is_wheel && (is_opened_by_its_family(engine_.rule_for(name, {}), name) ||
                             own_name(subject_.disk.map(path).object) != name ||
                             find_loaded(simulation_.loaded, name) != nullptr)) {
      continue;
    }
    import_providers(path);
    // A package's only library is no mere plug-in, whatever it is called.
    bool is_main = is_module(path) || (!package.is_wheel && package.libraries.size() == 1);
    open_entry(path, is_main ? Role::module : Role::plug_in);
  }
  for (size_t i = first, end = simulation_.loaded.size(); i < end; i++) open_parts(i);
}

void Runner::check_start() {
  entry_ = simulation_.loaded[0].path;
  role_ = Role::module;
  first_ = 0;
  simulation_.any_edge(0, [&](const Edge& edge) {
    note(edge);
    return false;
  });
}

void Runner::replay(const Scenario::Step& step) {
  // A package that found this path on LD_LIBRARY_PATH does not once a remedy has changed the list.
  for (const Package& package : packages_) {
    if (has(package.preloads, step.name) && !still_preloads(engine_, package, step.name)) return;
  }
  const MappedFile& requester = subject_.disk.map(step.requester);
  // Where another copy of a GPU library is loaded this time, that copy's requests are not made.
  auto is_requester = [&](const Object& object) {
    return subject_.disk.map(object.path).id == requester.id;
  };
  if (is_gpu_library(engine_, own_name(requester.object)) &&
      std::ranges::none_of(simulation_.loaded, is_requester))
    return;
  bool is_known = requester.elf().problem() == ElfProblem::none;
  entry_ = is_absolute(step.name) && Disk::exists(step.name) ? step.name : step.requester;
  role_ = Role::module;
  if (is_absolute(step.name) && is_gpu_library(engine_, base_name(step.name)))
    forced_.push_back(step.name);
  auto loaded = std::ranges::find_if(simulation_.loaded, is_requester);
  size_t index = loaded - simulation_.loaded.begin();
  if (loaded == simulation_.loaded.end())
    index = is_known ? simulation_.add(requester.object, {}) : opener_;
  open(step.name, index);
}

// A package may have loaded any of its libraries with RTLD_GLOBAL.
bool Runner::is_defined_elsewhere(Text symbol) {
  return std::ranges::any_of(packages_, [&](const Package& package) {
    return std::ranges::any_of(package.libraries, [&](const String& path) {
      return !has(package.gpu_libraries, path) && subject_.disk.map(path).elf().definition(symbol);
    });
  });
}

void Runner::note_unresolved(size_t index, const Vector<String>& scope) {
  if (has(incomplete_, index)) return;
  const Object& object = simulation_.loaded[index];
  std::vector missing = symbols_.unresolved(object.path, scope);
  bool is_whole = !missing.empty() && has(whole_plug_ins_, index) &&
                  !is_one_of_a_series(packages_, entries_[object.path]);
  std::erase_if(missing, [&](const SymbolTables::Import& import) {
    if (!import.version.empty()) return false;
    if (!has(lenient_, index)) return is_defined_elsewhere(import.name);
    if (gpu_provider(engine_, simulation_.loaded, object, import.name) != nullptr) return false;
    return !is_whole || !is_a_frameworks(engine_, simulation_.loaded, object, import.name) ||
           is_defined_elsewhere(import.name);
  });
  if (missing.empty()) return;
  const Object* provider =
      missing[0].library.empty()
          ? likely_provider(engine_, simulation_.loaded, object, missing[0].name)
          : find_loaded(simulation_.loaded, missing[0].library);
  add({.kind = Symptom::undefined_symbol,
       .library = provider != nullptr ? own_name(*provider) : Text(),
       .importer = object.path,
       .symbol = missing[0].name,
       .file = provider != nullptr ? library_file(engine_, provider->path) : LibraryFile(),
       .count = missing.size(),
       .entry = entries_[object.path]});
}

Trial Runner::finish() {
  Vector<String> scope, gpu_paths;
  for (const Object& object : simulation_.loaded) {
    scope.push_back(object.path);
    if (is_gpu_library(engine_, own_name(object))) gpu_paths.push_back(object.path);
  }
  for (size_t i = first_; i < simulation_.loaded.size(); i++) note_unresolved(i, scope);
  for (const Symptom& symptom : stood_in_for_) {
    if (std::ranges::count(trial_.symptoms, symptom.entry, &Symptom::entry) == 0) add(symptom);
  }
  for (Symptom& symptom : mixed_families(engine_, gpu_paths)) {
    symptom.entry = entries_[symptom.other.path];
    symptom.after = entries_[symptom.file.path];
    add(symptom);
  }
  return trial_;
}

}  // namespace

Trial run_trial(Subject& subject, const Vector<Package>& packages, SymbolTables& symbols,
                const Scenario& scenario, bool aided) {
  Runner runner(subject, packages, symbols, aided);
  for (const Package* package : scenario.packages)
    runner.import(*package, !scenario.first_is_only_imported || package != scenario.packages[0]);
  if (scenario.packages.empty()) runner.check_start();
  for (const Scenario::Step& step : scenario.steps) runner.replay(step);
  return runner.finish();
}

}  // namespace gpuaudit
