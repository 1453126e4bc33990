#include "policy/machine/toolkit.h"

#include "policy/base/paths.h"

namespace gpuaudit {

String toolkit_root(Engine& engine, const Rule& rule, Text directory) {
  String found;
  for (Text pattern : rule.all(Key::root_directories)) {
    Text root = directory;
    for ([[maybe_unused]] Text component : Split(pattern, "/")) root = parent(root);
    if (!is_inside(directory, root) || !matches_glob(pattern, directory.substr(root.size() + 1)))
      continue;
    auto is_there = [&](Text marker) {
      return engine.disk.holds(root, before(marker, "/")) && Disk::exists(under(root, marker));
    };
    // Nothing else has a targets/ARCH/lib; a plain lib needs a marker.
    if (contains(pattern, "*") || before(base_name(root), "-") == rule.group ||
        std::ranges::any_of(rule.all(Key::root_markers), is_there)) {
      found = root;
    }
  }
  return found;
}

Version component_version(Text json, Text component) {
  Text entry = before(after(json, concat("\"", component, "\"")), "}");
  return Version::parse(after(after(entry, "\"version\""), "\""));
}

Version cuda_toolkit_release(Engine& engine, const Rule& rule, Text directory) {
  Disk& disk = engine.disk;
  String root = toolkit_root(engine, rule, directory);
  if (root.empty()) return {};
  Version release = component_version(disk.read(under(root, "version.json")).text, "cuda");
  if (!release.known()) release = Version::parse(after(base_name(disk.follow(root)), "cuda-"));
  if (release.count < 2) {
    for (const Directory::Entry& entry : disk.list(directory).starting_with("libcudart.so.")) {
      Version runtime = LibraryName::parse(entry.name).version;
      if (runtime.count > 2) release = runtime;
    }
  }
  return release.first(2);
}

}  // namespace gpuaudit
