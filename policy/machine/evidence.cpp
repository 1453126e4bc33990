#include "policy/machine/evidence.h"

#include "policy/base/paths.h"
#include "policy/machine/packages.h"
#include "policy/machine/toolkit.h"
#include "policy/vendors/rocm.h"

namespace gpuaudit {
namespace {

bool follows_cuda(const Rule& rule) { return rule.word(Key::cuda_majors) == "same"; }

Release from_marker(Engine& engine, const Rule& rule, const MappedFile& file) {
  Text directory = parent(file.object.path);
  if (std::optional wheel = wheel_of(engine, rule, file)) {
    return {Version::parse(wheel->version), "the wheel's dist-info"};
  }
  if (!package_root(engine, directory).empty()) {
    if (!follows_cuda(rule)) return {};
    return {built_for(engine, directory, "cuda"), "the package's version"};
  }
  Text component = rule.word(Key::component);
  String root = component.empty() ? String() : toolkit_root(engine, rule, directory);
  if (root.empty()) return {};
  TextFile json = engine.disk.read(under(root, "version.json"));
  return {component_version(json.text, component), "version.json"};
}

// nvJitLink exports __nvJitLinkComplete_12_0 up to its own minor.
Version highest_symbol(const Elf& elf, Text prefix) {
  Version highest;
  elf.any_export([&](Text name) {
    Version version =
        name.starts_with(prefix) ? Version::parse(after(name, prefix), '_') : Version();
    if (version.fields > highest.fields) highest = version;
    return false;
  });
  return highest;
}

// From the end, since NVIDIA's libraries keep hundreds of megabytes of GPU code before their text.
Version after_string(const Elf& elf, Text prefix) {
  Text data = elf.section(".rodata");
  constexpr size_t kStep = 1 << 20;
  for (size_t end = data.size(); end > 0 && !prefix.empty(); end -= std::min(end, kStep)) {
    Text part = data.substr(end - std::min(end, kStep), kStep + prefix.size() + 64);
    for (size_t at = 0; (at = part.find(prefix, at)) < kStep; at++) {
      Version version = Version::parse(part.substr(at + prefix.size(), 64));
      if (version.count >= 2) return version;
    }
  }
  return {};
}

Release by_method(Engine& engine, const Rule& rule, const MappedFile& file, Text method) {
  Text kind = before(method, ":"), prefix = after(method, ":");
  if (kind == "name") return {version_in_name(engine.disk, file.object), "the file's name"};
  if (kind == "marker") return from_marker(engine, rule, file);
  if (kind == "rocm") return rocm_release(engine, rule, file);
  if (kind == "symbol") return {highest_symbol(file.elf(), prefix), "its symbols"};
  if (kind == "string") return {after_string(file.elf(), prefix), "a string in it"};
  return {highest_node(file.elf(), prefix), "its symbol versions", kind == "at-least"};
}

uint32_t plausible_major(Text digits) {
  uint32_t major = leading_number(digits).value_or(0);
  return major >= 11 && major < 20 ? major : 0;
}

// 0 also if it needs two.
uint32_t cuda_major_of_needs(Engine& engine, const Object& object) {
  uint32_t found = 0;
  bool mixed = object.elf.any_needed([&](Text name) {
    if (!may_have_rule(engine.policy, name)) return false;
    uint32_t major = cuda_major_of_name(engine.rule_for(name, object.path), name);
    if (found == 0) found = major;
    return major != 0 && major != found;
  });
  return mixed ? 0 : found;
}

}  // namespace

Text own_name(const Object& object) {
  return object.elf.soname().empty() ? base_name(object.path) : object.elf.soname();
}

Version version_in_name(Disk& disk, const Object& object) {
  Version version = LibraryName::parse(base_name(disk.follow(object.path))).version;
  return version.count > LibraryName::parse(object.elf.soname()).version.count && version.count > 1
             ? version
             : Version();
}

Version highest_node(const Elf& elf, Text prefix) {
  Version highest;
  elf.any_version_definition([&](Text name) {
    Version version = name.starts_with(prefix) ? Version::parse(after(name, prefix)) : Version();
    if (version.fields > highest.fields) highest = version;
    return false;
  });
  return highest;
}

const Release& release_of(Engine& engine, const Rule& rule, const MappedFile& file) {
  return remember(engine.learnt.releases, file.object.path, [&](Release& release) {
    if (file.elf().problem() != ElfProblem::none) return;
    const String usual[] = {"name", "marker"};
    std::span<const String> methods = rule.list(Key::version_from);
    for (const String& method : methods.empty() ? std::span(usual) : methods) {
      Release found = by_method(engine, rule, file, method);
      if (!found.known()) continue;
      release = found;
      break;
    }
  });
}

bool is_newer(const Release& a, const Release& b) {
  int order = compare(b.is_lower_bound ? a.version.first(1) : a.version, b.version);
  return order > 0;
}

bool is_same_release(const Release& a, const Release& b) {
  return a.version.count >= 2 && b.version.count >= 2 && !a.is_lower_bound && !b.is_lower_bound &&
         compare(a.version, b.version) == 0;
}

Version paired_value(std::span<const String> pairs, uint32_t key, bool or_below) {
  Version value;
  uint32_t best = 0;
  for (const String& pair : pairs) {
    uint32_t first = leading_number(pair).value_or(0);
    if (first < best || !(first == key || (or_below && first < key))) continue;
    best = first;
    value = Version::parse(after(pair, ":"));
  }
  return value;
}

uint32_t cuda_major_of_name(const Rule& rule, Text name) {
  uint32_t major = LibraryName::parse(name).version.major();
  if (follows_cuda(rule)) return major < 100 ? major : 0;
  return paired_value(rule.list(Key::cuda_majors), major).major();
}

uint32_t cuda_major_of_user(Engine& engine, const Object& object) {
  Text name = own_name(object);
  uint32_t major = cuda_major_of_name(engine.rule_for(name, {}), name);
  if (major == 0) major = cuda_major_of_needs(engine, object);
  if (major == 0 && is_absolute(object.path)) {
    major = built_for(engine, parent(object.path), "cuda").major();
  }
  return major;
}

uint32_t cuda_major_of(Engine& engine, const Rule& rule, const MappedFile& file) {
  if (rule.group != "cuda") return 0;
  if (uint32_t major = cuda_major_of_user(engine, file.object)) return major;
  Text directory = parent(file.object.path);
  // nvidia/cu13/lib, and Debian's nvshmem/13.
  if (uint32_t major = plausible_major(after(base_name(parent(directory)), "cu"))) return major;
  if (uint32_t major = plausible_major(base_name(directory))) return major;
  if (std::optional wheel = wheel_of(engine, rule, file); wheel && wheel->cuda_major() != 0) {
    return wheel->cuda_major();
  }
  if (uint32_t major = cuda_toolkit_release(engine, rule, directory).major()) return major;
  return after_string(file.elf(), rule.word(Key::cuda_string)).major();
}

Version cuda_release_of(Engine& engine, const Rule& rule, const MappedFile& file) {
  Version release = cuda_toolkit_release(engine, rule, parent(file.object.path));
  if (!release.known() && follows_cuda(rule))
    release = release_of(engine, rule, file).version.first(2);
  if (uint32_t major = release.known() ? 0 : cuda_major_of(engine, rule, file)) return {{major}, 1};
  return release;
}

}  // namespace gpuaudit
