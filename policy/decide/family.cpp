#include "policy/decide/family.h"

#include "policy/base/paths.h"
#include "policy/decide/fitness.h"
#include "policy/decide/sources.h"
#include "policy/machine/evidence.h"
#include "policy/machine/packages.h"

namespace gpuaudit {
namespace {

// Tells most names apart without building their rules.
class Members {
 public:
  explicit Members(Lookup& lookup)
      : lookup_(lookup), globs_(lookup.rule.all(Key::libraries)), own_(versioned_name(lookup)) {}

  bool include(Text name) const {
    auto matches = [&](Text glob) { return matches_glob(glob, name); };
    return std::ranges::any_of(globs_, matches) &&
           go_together(lookup_.rule, own_, lookup_.engine.rule_for(name, {}), name);
  }

 private:
  static String versioned_name(const Lookup& lookup) {
    return concat(lookup.wanted.stem, ".so.", lookup.wanted.version.text());
  }

  Lookup& lookup_;
  Vector<Text> globs_;
  String own_;
};

struct Member {
  Text name;
  Object importer;
  // What it would replace, in a bundle.
  const MappedFile* bundled = nullptr;
  bool required = true;
  bool any_major = false;
};

bool needs_stem(const Object& object, Text stem) {
  return object.elf.any_needed([&](Text name) { return LibraryName::parse(name).stem == stem; });
}

// The members that the requester and its neighbours link to.
Vector<Member> linked_members(Lookup& lookup, const Members& members) {
  Vector<Member> found;
  Objects users = lookup.neighbours();
  users.insert(users.begin(), lookup.request.requester);
  for (const Object& user : users) {
    if (members.include(own_name(user))) continue;
    user.elf.any_needed([&](Text name) {
      if (name != lookup.name && members.include(name) &&
          std::ranges::find(found, name, &Member::name) == found.end()) {
        found.push_back({name, user});
      }
      return false;
    });
  }
  return found;
}

// A bundle holds nothing idle: what nothing in it links to is opened by dlopen. What only other
// members link to is the new release's own affair, unless it brings worse data.
void add_bundle(Lookup& lookup, const Members& members, Vector<Member>& found) {
  Disk& disk = lookup.engine.disk;
  Text directory = parent(lookup.upgrade_of->object.path);
  Vector<const MappedFile*> bundle;
  for (const Directory::Entry& entry : disk.list(directory).entries) {
    if (!members.include(entry.name)) continue;
    const MappedFile& file = disk.map(under(directory, entry.name));
    if (file.elf().is_shared_object()) bundle.push_back(&file);
  }
  for (const MappedFile* file : bundle) {
    Text name = base_name(file->object.path), stem = LibraryName::parse(name).stem;
    auto same_stem = [&](const Member& member) {
      return LibraryName::parse(member.name).stem == stem;
    };
    if (auto linked = std::ranges::find_if(found, same_stem); linked != found.end()) {
      if (linked->bundled == nullptr || linked->name == name) linked->bundled = file;
    } else if (stem != lookup.wanted.stem) {
      bool internal =
          std::ranges::any_of(bundle, [&](auto* other) { return needs_stem(other->object, stem); });
      found.push_back({name, lookup.request.requester, file, !internal, true});
    }
  }
}

String check_member(Lookup& first, const Copy& copy, const Member& member) {
  // Its dependencies are judged as they will be found: with the first member loaded.
  Objects loaded = first.request.loaded;
  loaded.push_back(copy.file->object);
  Lookup lookup(first.engine, {member.name, member.importer, loaded, first.request.at_start},
                Depth::member);
  lookup.upgrade_of = member.bundled;
  if (lookup.replaced() == nullptr || lookup.rule.does(Key::use) || lookup.rule.does(Key::deny))
    return {};
  lookup.any_major = first.any_major || member.any_major;
  if (member.any_major) {
    lookup.wanted.version = {};
  } else if (!lookup.wanted.version.known()) {
    lookup.wanted.version =
        LibraryName::parse(own_name(lookup.replaced()->object)).version.first(1);
  }

  String reason;
  auto is_fit = [&](const Copy& candidate) {
    String why = why_unfit(lookup, candidate);
    if (reason.empty() && !why.empty())
      reason = concat("its ", base_name(candidate.path()), ": ", why);
    return why.empty();
  };
  for (const String& directory : install_directories(lookup, copy.path())) {
    if (any_copy_in(lookup, directory, copy.source, is_fit)) return {};
  }
  return reason.empty() && member.required ? concat("its install has no ", member.name) : reason;
}

}  // namespace

bool go_together(const Rule& rule, Text name, const Rule& other_rule, Text other_name) {
  if (rule.family.empty() || rule.family != other_rule.family) return false;
  Text binding = rule.word(Key::binding, "whole");
  if (binding == "none" || binding == "apart" || other_rule.word(Key::binding) == "apart")
    return false;
  return binding == "whole" || compare(LibraryName::parse(name).version.first(1),
                                       LibraryName::parse(other_name).version) == 0;
}

bool is_opened_by_its_family(const Rule& rule, Text name) {
  const Setting* conflict = rule.last(Key::on_conflict);
  return (conflict != nullptr && conflict->is_built_in() && conflict->value() == "refuse") ||
         contains(name, "-builtins.so");
}

std::optional<Object> find_binding(Lookup& lookup) {
  Members members(lookup);
  std::span<const String> binders = lookup.rule.list(Key::bound_by);
  auto binds = [&](const Object& object) {
    Text name = own_name(object);
    return members.include(name) && !is_hashed_name(base_name(object.path)) &&
           (binders.empty() || matches_any(binders, name));
  };
  // If two releases are loaded after all, each should at least keep to its own.
  if (binds(lookup.request.requester)) return lookup.request.requester;
  std::optional<Object> first;
  for (const Object& object : lookup.request.loaded) {
    if (!binds(object)) continue;
    if (LibraryName::parse(own_name(object)).stem == lookup.wanted.stem) return object;
    if (!first) first = object;
  }
  return first;
}

bool is_preloaded(Engine& engine, const Object& object) {
  return std::ranges::any_of(
      list_entries(engine.process.environment.get("LD_PRELOAD"), ": "),
      [&](Text entry) { return entry == object.path || entry == base_name(object.path); });
}

Vector<String> install_directories(Lookup& lookup, Text path) {
  Engine& engine = lookup.engine;
  String absolute = engine.absolute(path);
  Vector<String> directories{parent(engine.disk.follow(absolute))};
  add_once(directories, String(parent(absolute)));
  if (is_wheel_directory(engine, lookup.rule, parent(absolute))) {
    for (const String& directory :
         wheel_directories(engine, lookup.rule, package_root(engine, parent(absolute)))) {
      add_once(directories, directory);
    }
  }
  return directories;
}

const Release& bound_release(Lookup& lookup) {
  Engine& engine = lookup.engine;
  Object bound = lookup.bound_to.value_or(lookup.request.requester);
  return release_of(engine, engine.rule_for(own_name(bound), {}),
                    engine.disk.map(engine.absolute(bound.path)));
}

bool is_from_another_release(Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  if (!lookup.bound_to) return false;
  const Release& ours = bound_release(lookup);
  const Release& theirs = release_of(engine, lookup.rule, *copy.file);
  if (is_same_release(ours, theirs)) return false;
  bool same_library = LibraryName::parse(own_name(*lookup.bound_to)).stem == lookup.wanted.stem;
  // The members of a user's family may each count their versions in their own way.
  if (!lookup.rule.group.empty() && (is_newer(ours, theirs) || is_newer(theirs, ours))) return true;
  const MappedFile& bound = engine.disk.map(engine.absolute(lookup.bound_to->path));
  if (same_library) return !is_same_file(&bound, copy.file);
  const MappedFile& twin = engine.disk.map(under(parent(copy.path()), own_name(*lookup.bound_to)));
  return twin.error == 0 && !is_same_file(&twin, &bound);
}

String check_whole_family(Lookup& lookup, const Copy& copy) {
  if (lookup.depth != Depth::whole || lookup.bound_to || lookup.rule.family.empty() ||
      lookup.rule.group == "driver" || lookup.replaced() == nullptr ||
      is_same_file(lookup.replaced(), copy.file)) {
    return {};
  }
  Members members(lookup);
  Vector<Member> used = linked_members(lookup, members);
  if (lookup.upgrade_of != nullptr) add_bundle(lookup, members, used);
  for (const Member& member : used) {
    if (String reason = check_member(lookup, copy, member); !reason.empty()) return reason;
  }
  return {};
}

}  // namespace gpuaudit
