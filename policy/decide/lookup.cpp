#include "policy/decide/lookup.h"

#include "policy/base/paths.h"
#include "policy/machine/packages.h"

namespace gpuaudit {

Lookup::Lookup(Engine& engine, const Request& request, Depth depth)
    : engine(engine),
      request(request),
      depth(depth),
      name(base_name(request.name)),
      wanted(LibraryName::parse(name)),
      is_needed(request.requester.elf.needs(request.name)),
      rule(engine.rule_for(name, request.requester.path)) {
  if (!rule.exists()) return;
  if (name != request.name) path = expand_entry(engine, request.name, request.requester).directory;
  home = parent(path.empty() ? engine.absolute(request.requester.path) : path);
}

Lookup::~Lookup() = default;

const Prediction& Lookup::unaided() {
  return lazily(unaided_,
                [&] { return predict(engine, request.name, request.requester, request.loaded); });
}

const MappedFile* Lookup::replaced() {
  const MappedFile* file = upgrade_of != nullptr ? upgrade_of : unaided().file;
  return file != nullptr && file->elf().is_shared_object() ? file : nullptr;
}

const Vector<SearchEntry>& Lookup::own_path() {
  return lazily(own_path_, [&] {
    return path.empty() ? own_search_path(engine, request.requester) : Vector<SearchEntry>();
  });
}

bool Lookup::is_own(const Copy& copy) {
  if (!path.empty()) return is_same_file(copy.file, unaided().file);
  Text directory = parent(copy.path());
  return std::ranges::any_of(own_path(), [&](const SearchEntry& entry) {
    if (entry.directory.empty() || entry.kind == SearchEntry::relative) return false;
    if (entry.directory.view() == directory) return true;
    return engine.disk.holds(entry.directory, name) &&
           is_same_file(&engine.disk.map(under(entry.directory, name)), copy.file);
  });
}

// Only what ships together counts: a package's folder, or a program's that has a bundle. Whatever
// lies beside ctypes, or beside a library in /usr/lib, has nothing to do with the request.
const Objects& Lookup::neighbours() {
  return lazily(neighbours_, [&] {
    Objects found;
    bool has_bundle = std::ranges::any_of(own_path(), [](const SearchEntry& entry) {
      return entry.kind == SearchEntry::from_origin;
    });
    bool ships_together =
        !package_root(engine, home).empty() ||
        (is_needed && has_bundle && depth != Depth::shallow && engine.disk.glance(home).complete);
    if (!ships_together) return found;
    Vector<FileId> seen;
    for (const Directory::Entry& entry : engine.disk.list(home).entries) {
      if (!is_library_name(entry.name) || entry.name.view() == base_name(request.requester.path))
        continue;
      const MappedFile& file = engine.disk.map(under(home, entry.name));
      if (!file.elf().is_shared_object() || has(seen, file.id)) continue;
      seen.push_back(file.id);
      found.push_back(file.object);
    }
    return found;
  });
}

}  // namespace gpuaudit
