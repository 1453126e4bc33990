#include "policy/decide/sources.h"

#include "policy/base/paths.h"
#include "policy/decide/guessed_places.h"
#include "policy/files/ld_cache.h"
#include "policy/machine/other_wheels.h"
#include "policy/machine/toolkit.h"
#include "policy/vendors/driver.h"

namespace gpuaudit {
namespace {

// Not "libcudart.so.12.bak", which somebody renamed to be rid of it. HIP's names end in a hash.
bool is_plain_variant(Text name, Text stem) {
  LibraryName parsed = LibraryName::parse(name);
  return parsed.stem == stem && is_library_name(name) &&
         before(parsed.suffix, "-").find_first_not_of("0123456789.") == Text::npos &&
         after(parsed.suffix, "-").find_first_not_of("0123456789abcdef") == Text::npos;
}

Vector<String> names_to_try(const Lookup& lookup, Text directory) {
  Disk& disk = lookup.engine.disk;
  const Version& wanted = lookup.terms.version;
  String plain = concat(lookup.stem, ".so");
  Vector<String> names{lookup.name};
  if (!is_plain_variant(lookup.name, lookup.stem)) return names;
  bool open_ended = !wanted.known() || lookup.terms.any_major;
  const Directory& listing = open_ended ? disk.list(directory) : disk.glance(directory);
  for (size_t fields = wanted.count; fields > 0; fields--) {
    add_once(names, concat(plain, ".", wanted.first(fields).text()));
  }
  if (!listing.complete) {
    if (String version = expected_driver(lookup.engine, lookup.rule, lookup.terms.bound_to);
        !version.empty())
      names.push_back(concat(plain, ".", version));
  }
  for (const Directory::Entry& entry : listing.starting_with(plain)) {
    if (entry.name != plain && is_plain_variant(entry.name, lookup.stem))
      add_once(names, entry.name);
  }
  // No driver lies in a system directory under the plain name alone.
  if (listing.complete || !lookup.rule.flag(Key::part_of_driver)) add_once(names, plain);
  return names;
}

bool any_copy_in_each(const Lookup& lookup, const Vector<String>& patterns, Source source,
                      Visitor<Copy> visit) {
  for (const String& pattern : patterns) {
    for (const String& directory : lookup.engine.disk.expand(lookup.engine.disk.tidy(pattern))) {
      if (any_copy_in(lookup, directory, source, visit)) return true;
    }
  }
  return false;
}

bool any_copy_in_root(const Lookup& lookup, Text root, Source source, Visitor<Copy> visit) {
  Disk& disk = lookup.engine.disk;
  for (Text pattern : lookup.rule.all(Key::root_directories)) {
    if (!disk.holds(root, before(pattern, "/"))) continue;
    for (const String& directory : disk.expand(root, pattern)) {
      if (any_copy_in(lookup, directory, source, visit)) return true;
    }
  }
  return false;
}

Vector<String> listed_wheel_directories(const Lookup& lookup, Text root) {
  Vector<String> directories = wheel_directories(lookup.engine, lookup.rule, root);
  if (site_packages_of(concat(root, "/")) != root) return directories;
  // The root is PREFIX/lib/python3.12/site-packages.
  for (Text below : lookup.rule.all(Key::environment_wheels))
    directories.push_back(under(parent(parent(parent(root))), below));
  return directories;
}

bool any_in_wheels_of(const Lookup& lookup, const Vector<String>& roots, Source source,
                      Visitor<Copy> visit) {
  bool has_the_name = false;
  auto note = [&](const Copy& copy) {
    has_the_name |= base_name(copy.path()) == lookup.name;
    return visit(copy);
  };
  for (const String& root : roots) {
    for (const String& directory : listed_wheel_directories(lookup, root)) {
      if (any_copy_in(lookup, directory, source, note)) return true;
    }
  }
  if (has_the_name || lookup.terms.bound_to || !lookup.path.empty() || !lookup.unaided().certain ||
      lookup.unaided().file != nullptr)
    return false;
  for (const String& root : roots) {
    for (const String& directory :
         other_wheels_with(lookup.engine, lookup.rule, root, lookup.name)) {
      if (any_copy_in(lookup, directory, source, visit)) return true;
    }
  }
  return false;
}

bool has_wheels(const Rule& rule) {
  return std::ranges::any_of(std::array{Key::wheels, Key::other_wheels, Key::environment_wheels},
                             [&](Key key) { return rule.last(key) != nullptr; });
}

bool any_in_wheels(const Lookup& lookup, Visitor<Copy> visit) {
  return has_wheels(lookup.rule) &&
         any_in_wheels_of(lookup, wheel_roots(lookup.engine, lookup.home, lookup.request.loaded),
                          Source::pypi, visit);
}

// Only for a DT_NEEDED. A program's dlopen may be a probe, and nothing ties it to that Python.
bool any_in_environment(const Lookup& lookup, Visitor<Copy> visit) {
  return has_wheels(lookup.rule) && lookup.is_needed &&
         any_in_wheels_of(lookup, lookup.engine.roots_on_path(), Source::environment, visit);
}

// Images put a toolkit's stubs on LIBRARY_PATH. The libraries themselves lie one level up.
bool any_on_linkers_path(const Lookup& lookup, Visitor<Copy> visit) {
  for (Text entry : list_entries(lookup.engine.process.environment.get("LIBRARY_PATH"))) {
    if (!is_absolute(entry)) continue;
    String directory = lookup.engine.disk.tidy(entry);
    bool is_stubs = base_name(directory) == lookup.rule.word(Key::stub_directory, "/");
    if (any_copy_in(lookup, is_stubs ? parent(directory) : directory.view(), Source::linker, visit))
      return true;
  }
  return false;
}

// Every copy in the directory is judged alike, so `copy` stands for it.
bool is_bundled(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  Text directory = parent(copy.path());
  if (!package_root(engine, directory).empty())
    return !is_wheel_directory(engine, lookup.rule, directory);
  if (is_in_conda_lib(engine, copy.path())) return true;
  if (!toolkit_root(engine, lookup.rule, directory).empty()) return false;
  return !any_copy(lookup, {Source::system, {}},
                   [&](const Copy& other) { return is_same_file(other.file, copy.file); });
}

bool any_in_bundle(const Lookup& lookup, Visitor<Copy> visit) {
  auto if_bundled = [&](const Copy& copy) { return is_bundled(lookup, copy) && visit(copy); };
  if (!lookup.path.empty()) {
    return lookup.unaided().file != nullptr && if_bundled({lookup.unaided().file, Source::bundled});
  }
  return std::ranges::any_of(lookup.own_path(), [&](const SearchEntry& entry) {
    return entry.kind == SearchEntry::from_origin && !entry.directory.empty() &&
           any_copy_in(lookup, entry.directory, Source::bundled, if_bundled);
  });
}

bool any_in_conda(const Lookup& lookup, Visitor<Copy> visit) {
  Text prefix = lookup.engine.conda_prefix();
  return !prefix.empty() && (any_copy_in(lookup, under(prefix, "lib"), Source::conda, visit) ||
                             any_copy_in_root(lookup, prefix, Source::conda, visit));
}

bool belongs_to_conda(Engine& engine, Text directory) {
  Text prefix = parent(directory);
  if (base_name(parent(prefix)) == "targets") prefix = parent(parent(prefix));
  return (!engine.conda_prefix().empty() && is_inside(directory, engine.conda_prefix())) ||
         Disk::exists(under(prefix, "conda-meta"));
}

bool any_on_library_path(const Lookup& lookup, Visitor<Copy> visit) {
  Engine& engine = lookup.engine;
  return std::ranges::any_of(library_path(engine), [&](const SearchEntry& entry) {
    auto if_system = [&](const Copy& copy) {
      return package_root(engine, entry.directory).empty() &&
             !belongs_to_conda(engine, entry.directory) && visit(copy);
    };
    return entry.kind == SearchEntry::absolute && !entry.directory.empty() &&
           any_copy_in(lookup, entry.directory, Source::system, if_system);
  });
}

bool any_in_cache(const Lookup& lookup, Visitor<Copy> visit) {
  Disk& disk = lookup.engine.disk;
  Vector<CacheEntry> entries =
      cache_entries(disk.map_data(kLdCachePath), concat(lookup.stem, ".so"));
  for (bool exact : {true, false}) {
    for (const CacheEntry& entry : entries) {
      if ((entry.name == lookup.name) != exact || entry.for_some_processors) continue;
      if (visit({&disk.map(entry.path), Source::system})) return true;
      // The cache names only what the links point at, which may not be the running driver.
      String version = expected_driver(lookup.engine, lookup.rule, lookup.terms.bound_to);
      String beside = concat(parent(entry.path), "/", lookup.stem, ".so.", version);
      if (!version.empty() && Disk::exists(beside) && visit({&disk.map(beside), Source::system}))
        return true;
    }
  }
  return false;
}

bool any_in_system(const Lookup& lookup, Visitor<Copy> visit) {
  Engine& engine = lookup.engine;
  const Environment& environment = engine.process.environment;
  if (any_on_library_path(lookup, visit)) return true;
  for (const String& pattern : lookup.rule.paths(Key::roots, environment)) {
    for (const String& root : engine.disk.expand(engine.disk.tidy(pattern))) {
      if (any_copy_in_root(lookup, root, Source::system, visit)) return true;
    }
  }
  const Vector<String>& defaults = system_directories(engine);
  return any_copy_in_each(lookup, lookup.rule.paths(Key::directories, environment), Source::system,
                          visit) ||
         any_in_cache(lookup, visit) || any_copy_in_each(lookup, defaults, Source::system, visit);
}

}  // namespace

bool is_in_conda_lib(Engine& engine, Text path) {
  return !engine.conda_prefix().empty() &&
         parent(path) == under(engine.conda_prefix(), "lib").view();
}

bool any_copy_in(const Lookup& lookup, Text directory, Source source, Visitor<Copy> visit) {
  Disk& disk = lookup.engine.disk;
  const Directory& listing = disk.glance(directory);
  if (!listing.exists || (listing.complete && listing.starting_with(lookup.stem).empty()))
    return false;
  Vector<const MappedFile*> seen;
  for (const String& name : names_to_try(lookup, directory)) {
    if (!disk.holds(directory, name) || !may_take_from(lookup, under(directory, name), source))
      continue;
    const MappedFile* file = &disk.map(under(directory, name));
    if (std::ranges::any_of(seen, [&](auto* earlier) { return is_same_file(earlier, file); }))
      continue;
    seen.push_back(file);
    if (visit({file, source})) return true;
  }
  return false;
}

bool any_copy(const Lookup& lookup, const Preference& preference, Visitor<Copy> visit) {
  switch (preference.source) {
    case Source::pypi: return any_in_wheels(lookup, visit);
    case Source::bundled: return any_in_bundle(lookup, visit);
    case Source::environment: return any_in_environment(lookup, visit);
    case Source::linker: return any_on_linkers_path(lookup, visit);
    case Source::conda: return any_in_conda(lookup, visit);
    case Source::system:
    case Source::newer_system: return any_in_system(lookup, visit);
    case Source::newest: return any_copy_anywhere(lookup, visit);
    case Source::loader:
      return lookup.unaided().file != nullptr && visit({lookup.unaided().file, Source::loader});
    default: return any_copy_in_each(lookup, {preference.directory}, preference.source, visit);
  }
}

bool any_copy_anywhere(const Lookup& lookup, Visitor<Copy> visit) {
  Vector<Preference> places;
  for (Source source : {Source::bundled, Source::pypi, Source::conda, Source::system}) {
    places.push_back({source, {}});
  }
  for (const Preference& preference : lookup.rule.preferences(lookup.engine.process.environment)) {
    if (has(std::array{Source::directory, Source::linker, Source::environment}, preference.source))
      places.push_back(preference);
  }
  for (const String& directory : compat_directories(lookup.engine, lookup.rule))
    places.push_back({Source::compat, directory});
  places.push_back({Source::loader, {}});
  Vector<const MappedFile*> seen;
  auto once = [&](const Copy& copy) {
    if (std::ranges::any_of(seen, [&](auto* earlier) { return is_same_file(earlier, copy.file); }))
      return false;
    seen.push_back(copy.file);
    return visit(copy);
  };
  return std::ranges::any_of(
      places, [&](const Preference& place) { return any_copy(lookup, place, once); });
}

}  // namespace gpuaudit
