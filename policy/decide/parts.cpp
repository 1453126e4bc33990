#include "policy/decide/parts.h"

#include "policy/base/paths.h"
#include "policy/decide/family.h"
#include "policy/files/ld_cache.h"

namespace gpuaudit {

bool is_opened_by_its_family(const Rule& rule, Text name) {
  return std::ranges::any_of(rule.all(Key::opened_by_family),
                             [&](Text glob) { return matches_glob(glob, name); });
}

Vector<String> sonames_in(Engine& engine, Vector<String> directories, Text prefix,
                          Visitor<Object> accept) {
  Vector<String> names;
  auto note = [&](Text name, Text path) {
    if (!may_have_rule(engine.policy, name)) return;
    const Object& object = engine.disk.map(path).object;
    if (object.elf.soname() == name && accept(object)) add_once(names, String(name));
  };
  for (const SearchEntry& entry : library_path(engine)) add_once(directories, entry.directory);
  for (const String& directory : directories) {
    for (const Directory::Entry& entry : engine.disk.list(directory).starting_with(prefix))
      note(entry.name, under(directory, entry.name));
  }
  for (const CacheEntry& entry : cache_entries(engine.disk.map_data(kLdCachePath), prefix))
    note(entry.name, entry.path);
  return names;
}

Vector<String> parts_of(Engine& engine, const Object& library) {
  Text name = own_name(library);
  Rule rule = engine.rule_for(name, {});
  if (is_opened_by_its_family(rule, name)) return {};
  Vector<String> own{parent(engine.disk.follow(library.path))};
  add_once(own, String(parent(library.path)));
  Vector<String> directories = own, parts;
  for (const String& directory : system_directories(engine)) directories.push_back(directory);
  // cuDNN 9 asks for each part as .so.9, wherever that is. NVRTC asks only for the builtins of its
  // own minor, which are the ones beside it.
  auto is_asked_for = [&](const Object& part) {
    Text part_name = own_name(part);
    return is_opened_by_its_family(rule, part_name) &&
           go_together(rule, name, engine.rule_for(part_name, {}), part_name) &&
           (has(own, parent(part.path)) ||
            LibraryName::parse(part_name).suffix == LibraryName::parse(name).suffix);
  };
  for (Text glob : rule.all(Key::opened_by_family)) {
    Text prefix = glob.substr(0, glob.find_first_of("*?["));
    for (const String& part : sonames_in(engine, directories, prefix, is_asked_for))
      add_once(parts, part);
  }
  return parts;
}

}  // namespace gpuaudit
