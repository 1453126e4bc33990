#include "cli/doctor/providers.h"

#include "cli/doctor/checks.h"
#include "cli/doctor/symbols.h"
#include "policy/decide/parts.h"
#include "policy/decide/sources.h"

namespace gpuaudit {

static size_t common_length(Text a, Text b) { return std::ranges::mismatch(a, b).in1 - a.begin(); }

const Object* gpu_provider(Engine& engine, const Objects& loaded, const Object& importer,
                           Text symbol) {
  const Object* provider = nullptr;
  importer.elf.any_needed([&](Text name) {
    if (!is_gpu_library(engine, name) || engine.rule_for(name, {}).flag(Key::part_of_driver))
      return false;
    Lookup lookup(engine, {name, importer, loaded}, Depth::file_only);
    if (symbol.starts_with(lookup.stem) || symbol.starts_with(after(lookup.stem, "lib")) ||
        any_copy_anywhere(
            lookup, [&](const Copy& copy) { return copy.elf().definition(symbol).has_value(); }))
      provider = find_loaded(loaded, name);
    return provider != nullptr;
  });
  return provider;
}

const Object* likely_provider(Engine& engine, const Objects& loaded, const Object& importer,
                              Text symbol) {
  if (const Object* provider = gpu_provider(engine, loaded, importer, symbol)) return provider;
  auto package_of = [&](const Object& object) {
    Text root = package_root(engine, parent(object.path));
    return root.empty() ? Text() : before(object.path.substr(root.size() + 1), "/");
  };
  // Every C++ symbol in a namespace starts with _ZN, so that much likeness says nothing.
  size_t longest = 3;
  const Object *likeliest = nullptr, *linked = nullptr;
  for (const Object& object : loaded) {
    bool is_linked = importer.elf.needs(own_name(object)),
         is_gpu = is_gpu_library(engine, own_name(object));
    if (is_gpu ? !is_linked
               : package_of(object).empty() || package_of(object) == package_of(importer))
      continue;
    if (is_linked && !is_gpu && linked == nullptr) linked = &object;
    // An extension exports copies of its framework's templates, and is no provider for that.
    if (is_module(object.path)) continue;
    object.elf.any_export([&](Text name) {
      if (size_t length = common_length(name, symbol); length > longest) {
        longest = length;
        likeliest = &object;
      }
      return false;
    });
  }
  return likeliest != nullptr ? likeliest : linked;
}

Mismatch compare_abi(const Elf& provider, Text symbol) {
  auto function_of = [](Text name) {
    return String(before(before(demangled(name), "("), "[abi:"));
  };
  if (!symbol.starts_with("_Z")) return Mismatch::unknown;
  String wanted = function_of(symbol);
  bool is_new = contains(symbol, "cxx11");
  bool has_other = provider.any_export([&](Text name) {
    Text old_kind = is_new ? name : symbol;
    return contains(name, "cxx11") != is_new && common_length(name, symbol) > 5 &&
           function_of(name) == wanted &&
           (contains(old_kind, "Ss") || contains(is_new ? symbol : name, "B5cxx11"));
  });
  return !has_other ? Mismatch::unknown
         : is_new   ? Mismatch::needs_new_abi
                    : Mismatch::needs_old_abi;
}

Vector<String> parts_named_in_private_copy(Engine& engine, const Object& library) {
  // The library that only dispatches is small. A large one does the work itself.
  constexpr size_t kLargestData = 1 << 20;
  Vector<String> parts;
  if (!is_hashed_name(own_name(library))) return parts;
  Rule rule = engine.rule_for(name_before_copying(own_name(library)), {});
  Text data = library.elf.section(".rodata");
  if (rule.all(Key::opened_by_family).empty() || data.size() > kLargestData) return parts;
  for (Text word : Split(data, Text("\0", 1))) {
    if (is_opened_by_its_family(rule, word) && LibraryName::parse(word).version.known())
      add_once(parts, String(word));
  }
  return parts;
}

}  // namespace gpuaudit
