#include "policy/decide/guessed_places.h"

#include "policy/base/paths.h"
#include "policy/files/trust.h"
#include "policy/machine/packages.h"

namespace gpuaudit {
namespace {

// The other sources lie in directories that a policy or a variable names, or that ld.so searches.
bool is_guessed(const Lookup& lookup, Text path, Source source) {
  if (source != Source::pypi && source != Source::conda && source != Source::family) return false;
  Engine& engine = lookup.engine;
  auto holds_it = [&](const String& root) { return is_inside(path, root); };
  if (Text root = package_root(engine, parent(path));
      root.empty() ? std::ranges::any_of(engine.roots(), holds_it)
                   : has(engine.roots(), root) || has(engine.roots_on_path(), root))
    return false;
  return lookup.unaided().file == nullptr || lookup.unaided().file->object.path != path;
}

// A folder of packages can be guessed from any library that was loaded out of it.
Text nearest_loaded_file(const Lookup& lookup, Text path) {
  auto shared = [&](const Object& object) {
    return std::ranges::mismatch(path, object.path).in1 - path.begin();
  };
  const Objects& loaded = lookup.request.loaded;
  return loaded.empty() ? Text() : std::ranges::max_element(loaded, {}, shared)->path;
}

}  // namespace

bool may_take_from(const Lookup& lookup, Text path, Source source) {
  if (!is_guessed(lookup, path, source)) return true;
  Engine& engine = lookup.engine;
  Vector<String> code{engine.process.executable, engine.interpreter.path, lookup.path};
  for (Text file : {lookup.request.requester.path, nearest_loaded_file(lookup, path)})
    code.push_back(file.empty() ? String() : engine.absolute(file));
  if (const std::optional<Object>& member = lookup.terms.bound_to) {
    code.push_back(engine.absolute(member->path));
    code.push_back(engine.disk.follow(code.back()));
  }
  return is_trusted(engine.disk, {path, {code.begin(), code.end()}});
}

}  // namespace gpuaudit
