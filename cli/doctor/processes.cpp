// What real processes have loaded, by /proc.
#include <cstring>
#include <fstream>

#include "cli/doctor/checks.h"
#include "cli/doctor/trial.h"
#include "policy/base/install.h"

namespace gpuaudit {
namespace {

void check_process(Subject& subject, Text id, const Vector<String>& paths, Report& report) {
  Engine& engine = subject.engine;
  String who = SENTENCE("process {}", id);
  Vector<LoadedLibrary> libraries;
  for (const String& path : paths) {
    Text name = own_name(engine.disk.map(path).object);
    if (is_gpu_library(engine, name))
      libraries.push_back({name, library_file(engine, path).release.version.text(), path});
  }
  // Shells and other helpers would drown the rest.
  if (!libraries.empty() || report.processes.empty())
    add_process(subject.disk.link_target(concat("/proc/", id, "/exe")), id, libraries, report);
  check_loaded_drivers(subject, who, paths, report);
  for (const Symptom& symptom : mixed_families(engine, paths)) {
    Finding finding = mixing_finding(engine, symptom);
    finding.seen_in = who;
    report.add(finding);
  }
}

Vector<String> with_descendants(Disk& disk, int pid) {
  Map<Vector<String>> children;
  for (const Directory::Entry& entry : disk.list("/proc").entries) {
    if (!is_digit(entry.name[0])) continue;
    // The name in brackets may hold anything; the state and the parent follow the last bracket.
    TextFile status = disk.read(concat("/proc/", entry.name, "/stat"));
    Text rest = status.text.view().substr(status.text.view().rfind(')') + 1);
    children[before(after(trim(rest), " "), " ")].push_back(entry.name);
  }
  Vector<String> ids{decimal(pid)};
  for (size_t i = 0; i < ids.size(); i++) {
    for (const String& child : children[ids[i]]) add_once(ids, child);
  }
  return ids;
}

}  // namespace

void add_process(Text program, Text id, Vector<LoadedLibrary> libraries, Report& report) {
  std::stable_sort(libraries.begin(), libraries.end(),
                   [](const auto& a, const auto& b) { return a.name < b.name; });
  for (ProcessGroup& group : report.processes) {
    if (group.program.view() == program && group.libraries == libraries)
      return group.ids.push_back(id);
  }
  report.processes.push_back({program, {id}, libraries});
}

void inspect_process(Subject& subject, int pid, Report& report) {
  Disk& disk = subject.disk;
  report.active = false;
  for (const String& id : with_descendants(disk, pid)) {
    String folder = under("/proc", id);
    // A large job's list is longer than the engine's limit on text files.
    std::ifstream maps(under(folder, "maps").c_str());
    if (!maps) {
      if (errno == ENOENT) continue;
      report.has_usage_error |= id == decimal(pid);
      report.add({.kind = Finding::unreadable,
                  .subject = under(folder, "maps"),
                  .severity = Severity::warning,
                  .reason = {.kind = Reason::unreadable, .error = errno}});
      continue;
    }
    // In a container, a path means a file under its own root.
    bool shares_root = Disk::identify(under(folder, "root")) == Disk::identify("/");
    Vector<String> paths;
    for (std::string line; std::getline(maps, line);) {
      String path = concat(shares_root ? "" : under(folder, "root").view(), "/", after(line, " /"));
      Text name = before(base_name(path), " (deleted)");
      report.active |= name == kModuleName && id == decimal(pid);
      if (!is_library_name(name) || family_of(subject.engine.policy, name).empty()) continue;
      add_once(paths, path);
      if (name != base_name(path)) {
        report.add({.kind = Finding::replaced_file,
                    .subject = name,
                    .severity = Severity::warning,
                    .seen_in = SENTENCE("process {}", id)});
      }
    }
    check_process(subject, id, paths, report);
  }
}

}  // namespace gpuaudit
