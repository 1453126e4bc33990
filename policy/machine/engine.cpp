#include "policy/machine/engine.h"

#include "policy/base/paths.h"
#include "policy/files/trust.h"

namespace gpuaudit {

Engine::Engine(const Process& process, Disk& disk, Policy::Loading loading)
    : process(process),
      disk(disk),
      options(Options::read(process.environment)),
      interpreter(find_interpreter(disk, process)),
      policy(loading) {
  Text prefix = interpreter.virtual_environment;
  if (prefix.empty() && interpreter.is_python) prefix = conda_prefix();
  policy.add_standard_files(disk, process, prefix, interpreter.path);
  policy.add_variables(disk, process);
}

Engine::~Engine() = default;

void Engine::refresh(Disk::Afresh which) {
  disk.look_afresh(which);
  learnt = {};
}

Rule Engine::rule_for(Text library, Text requester) const {
  return find_rule(policy, library, {process, requester, &existing_paths_});
}

Rule Engine::rule_of_group(Text group, Text requester) const {
  return group_rule(policy, group, {process, requester, &existing_paths_});
}

const Vector<String>& Engine::roots_on_path() {
  return lazily(learnt.roots_on_path, [&] {
    return interpreter.is_python ? Vector<String>() : import_roots_on_path(disk, process);
  });
}

const Vector<String>& Engine::roots() {
  return lazily(learnt.roots, [&] { return import_roots(disk, process, interpreter); });
}

// CONDA_PREFIX may describe another environment than the program's.
Text Engine::conda_prefix() {
  return lazily(learnt.conda_prefix, [&]() -> String {
    Text prefix = parent(parent(process.executable));
    String marker = under(prefix, "conda-meta");
    return is_trusted(disk, {marker, {process.executable}, marker}) ? prefix : Text();
  });
}

String Engine::absolute(Text path) {
  if (is_absolute(path)) return disk.tidy(path);
  String directory = current_directory();
  return directory.empty() ? String() : disk.tidy(under(directory, path));
}

}  // namespace gpuaudit
