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
    if (contains(pattern, "*") || before(base_name(root), "-") == rule.word(Key::root_name, "/") ||
        std::ranges::any_of(rule.all(Key::root_markers), is_there)) {
      found = root;
    }
  }
  return found;
}

}  // namespace gpuaudit
