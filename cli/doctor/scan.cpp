// Finds the shared objects of a Python environment, and those that have to do with GPUs.
#include <cstring>
#include <filesystem>

#include "cli/doctor/checks.h"
#include "cli/doctor/preloads.h"
#include "policy/decide/fitness.h"

namespace gpuaudit {
namespace {

namespace fs = std::filesystem;

// Where packages keep most of their files, and no library.
bool is_worth_entering(Text name) {
  return name != "__pycache__" && name != "include" && name != "node_modules" && name != ".git" &&
         !name.ends_with("-info");
}

struct Scanner {
  Subject& subject;
  Catalogue& catalogue;
  Progress& progress;
  Report& report;
  // Its own, so that files that turn out not to matter do not stay mapped.
  Disk disk;

  void report_unreadable(Text path, int error) {
    report.add(
        {.kind = Finding::unreadable,
         .subject = path,
         .severity = Severity::warning,
         .reason = {.kind = error != 0 ? Reason::unreadable : Reason::none, .error = error}});
  }

  bool is_for_this_python(Text name) const {
    Text version = subject.engine.interpreter.version;
    return !contains(name, ".cpython-") || version.empty() ||
           after(name, ".cpython-").starts_with(join(Split(version, "."), "").view());
  }

  void add_library(Package& package, Text path) {
    Engine& engine = subject.engine;
    const MappedFile& file = disk.map(path);
    bool is_gpu = is_gpu_library(engine, base_name(path));
    if (file.error == EACCES) return report_unreadable(path, file.error);
    if (Reason problem = file_problem(file)) {
      // Packages ship linker scripts and other machines' libraries on purpose.
      if (!is_gpu && file.elf().problem() != ElfProblem::truncated) return;
      Finding finding{.kind = Finding::damaged_file,
                      .subject = path,
                      .severity = is_gpu ? Severity::problem : Severity::warning,
                      .names = {path},
                      .reason = problem};
      if (const Installed* owner = catalogue.owner(path)) {
        finding.packages = {owner->id};
        finding.remedy = catalogue.reinstall(*owner);
      }
      return report.add(finding);
    }
    package.libraries.push_back(path);
    if (is_gpu) {
      package.gpu_libraries.push_back(path);
      package.is_wheel |=
          is_wheel_directory(engine, engine.rule_for(base_name(path), {}), parent(path));
      return;
    }
    if (file.elf().any_needed([&](Text name) {
          return is_gpu_library(engine, name) || is_gpu_library(engine, name_before_copying(name));
        }))
      package.users.push_back(path);
    package.knows_wheels |=
        contains(file.elf().rpath(), "/nvidia/") || contains(file.elf().runpath(), "/nvidia/");
  }

  void add(Package& package, const fs::directory_entry& entry, int depth) {
    std::error_code error;
    const std::string& path = entry.path().native();
    Text name = base_name(path);
    // A package's own folder may be a link, as under Bazel; deeper links could lead in circles.
    if (!entry.is_directory(error)) {
      if (is_library_name(name) && is_for_this_python(name) && !contains(path, "/gpuaudit/link/"))
        add_library(package, path);
      return disk.release();
    }
    if (!is_worth_entering(name) || depth > 8 || (depth > 0 && entry.is_symlink(error))) return;
    progress.show(path);
    for (fs::directory_iterator child(entry, error); !error && child != fs::directory_iterator();
         child.increment(error)) {
      add(package, *child, depth + 1);
    }
    if (error) report_unreadable(path, error.value());
  }
};

}  // namespace

bool is_gpu_library(const Engine& engine, Text name) {
  return !family_of(engine.policy, name).empty();
}

String name_before_copying(Text name) {
  Text stem = before(name, ".");
  return is_hashed_name(name) ? concat(stem.substr(0, stem.rfind('-')), ".so") : String();
}

bool is_module(Text path) {
  return contains(base_name(path), ".cpython-") || path.ends_with(".abi3.so");
}

LibraryFile library_file(Engine& engine, Text path) {
  const MappedFile& file = engine.disk.map(path);
  return {path, release_of(engine, engine.rule_for(own_name(file.object), {}), file)};
}

Vector<Package> scan_packages(Subject& subject, Catalogue& catalogue, Progress& progress,
                              Report& report) {
  Scanner scanner{subject, catalogue, progress, report, {}};
  Vector<Package> packages;
  for (const String& root : subject.engine.roots()) {
    // A virtual environment's lib64 is a link to its lib.
    String real = subject.disk.real_path(root);
    if (real != root && has(subject.engine.roots(), real)) continue;
    const Directory& listing = subject.disk.list(root);
    if (!listing.complete) scanner.report_unreadable(root, 0);
    bool is_site = !site_packages_of(concat(root, "/")).empty();
    for (const Directory::Entry& entry : listing.entries) {
      String path = under(root, entry.name);
      // PYTHONPATH may name a whole home directory, of which little is a package.
      if (!is_site && !is_library_name(entry.name) &&
          package_root(subject.engine, path) != root.view())
        continue;
      Package package{before(entry.name, "."), root};
      std::error_code error;
      scanner.add(package, fs::directory_entry(path.view(), error), 0);
      for (Vector<String>* list : {&package.libraries, &package.users, &package.gpu_libraries})
        std::sort(list->begin(), list->end());
      if (package.libraries.empty()) continue;
      package.preloads = opened_from_library_path(subject.engine, path);
      packages.push_back(package);
    }
  }
  choose_variants(subject, packages);
  return packages;
}

}  // namespace gpuaudit
