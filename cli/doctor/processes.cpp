// What real processes have loaded: by /proc, or by the module's own record.
#include <cstring>
#include <fstream>

#include "cli/doctor/checks.h"
#include "policy/base/install.h"

namespace gpuaudit {
namespace {

void add_process(Engine& engine, Text program, Text id, const Vector<String>& paths,
                 Report& report) {
  Vector<LoadedLibrary> libraries;
  for (const String& path : paths) {
    const MappedFile& file = engine.disk.map(path);
    Text name = own_name(file.object);
    if (family_of(engine.policy, name).empty()) continue;
    libraries.push_back(
        {name, release_of(engine, engine.rule_for(name, {}), file).version.text(), path});
  }
  std::stable_sort(libraries.begin(), libraries.end(),
                   [](const auto& a, const auto& b) { return a.name < b.name; });
  // Shells and other helpers would drown the rest.
  if (libraries.empty() && !report.processes.empty()) return;
  for (ProcessGroup& group : report.processes) {
    if (group.program.view() == program && group.libraries == libraries)
      return group.ids.push_back(id);
  }
  report.processes.push_back({program, {id}, libraries});
}

void check_loaded(Subject& subject, Text who, const Vector<String>& paths, Report& report) {
  check_loaded_drivers(subject, who, paths, report);
  for (Finding& finding : mixed_families(subject.engine, paths)) {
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
    add_process(subject.engine, disk.link_target(under(folder, "exe")), id, paths, report);
    check_loaded(subject, SENTENCE("process {}", id), paths, report);
  }
}

void inspect_recording(Subject& subject, const Recording& recording, Report& report) {
  auto tidied = [&](const Vector<String>& paths) {
    Vector<String> result;
    for (const String& path : paths) result.push_back(subject.disk.tidy(path));
    return result;
  };
  // One process id may run several programs in turn.
  Vector<String> all;
  for (size_t i = 0; i < recording.loads.size(); i++) {
    const Load& load = recording.loads[i];
    const Load* next = i + 1 < recording.loads.size() ? &recording.loads[i + 1] : nullptr;
    Vector<String> paths = tidied(load.alongside);
    for (const String& path : paths) add_once(all, path);
    // Libraries that were never loaded at the same time are not mixed.
    bool only_grows = next != nullptr && next->process == load.process &&
                      std::ranges::all_of(load.alongside, [&](const String& path) {
                        return has(next->alongside, path);
                      });
    if (!only_grows)
      check_loaded(subject, SENTENCE("{} ({})", base_name(load.program), load.process), paths,
                   report);
    if (next != nullptr && next->process == load.process && next->program == load.program) continue;
    if (std::ranges::any_of(all, [&](const String& path) {
          return !family_of(subject.engine.policy, base_name(path)).empty();
        })) {
      add_process(subject.engine, load.program, load.process, all, report);
    }
    all.clear();
  }
  if (report.processes.empty()) report.add({Finding::nothing_loaded, {}, Severity::note});
  if (recording.status == 0) return;
  report.add({.kind = Finding::command_failed,
              .count = static_cast<size_t>(recording.status),
              .signal = recording.signal});
}

}  // namespace gpuaudit
