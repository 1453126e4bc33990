// Findings on the vendors' wheels as pip left them.
#include "cli/doctor/checks.h"
#include "policy/decide/parts.h"

namespace gpuaudit {
namespace {

// The CUDA major that the environment's own packages link to; 0 if none, or several.
uint32_t major_in_use(Subject& subject, const Vector<Package>& packages) {
  Vector<uint32_t> majors;
  for (const Package& package : packages) {
    for (const String& path : package.is_wheel ? Vector<String>() : package.users) {
      if (uint32_t major = cuda_major_of_user(subject.engine, subject.disk.map(path).object))
        add_once(majors, major);
    }
  }
  return majors.size() == 1 ? majors[0] : 0;
}

// pip lets two wheels own one file, and the later one wins.
void check_overwritten(Subject& subject, const Package& package, Text path, uint32_t wanted_major,
                       Report& report) {
  Engine& engine = subject.engine;
  Rule rule = engine.rule_for(base_name(path), {});
  Vector<Distribution> claims;
  for (const Distribution& wheel : installed_wheels(engine, rule, package.root)) {
    TextFile record = subject.disk.read(under(wheel.directory, "RECORD"));
    if (contains(record.text, concat(path.substr(package.root.size() + 1), ",")))
      claims.push_back(wheel);
  }
  if (claims.size() < 2) return;
  std::optional on_disk = wheel_of(engine, rule, subject.disk.map(path));
  Distribution keep = on_disk.value_or(claims.back());
  Vector<String> names;
  for (const Distribution& claim : claims) {
    names.push_back(claim.name);
    if (wanted_major != 0 && claim.major_in_name() == wanted_major) keep = claim;
  }
  report.add({.kind = Finding::overwritten_wheel,
              .subject = rule.family,
              .name = on_disk ? concat(on_disk->name, " ", on_disk->version) : String(),
              .names = names,
              .file = {path},
              .remedy = {.kind = Remedy::packages,
                         .remove = names,
                         .install = {concat(keep.name, "==", keep.version)}}});
}

// Frameworks that know the wheels find them by RPATH or by path. Others ask by name and miss.
void check_unseen(Subject& subject, const Vector<Package>& packages, Report& report) {
  if (std::ranges::any_of(packages, [](const Package& package) {
        return package.knows_wheels && !package.is_wheel;
      }))
    return;
  for (const String& root : subject.engine.roots()) {
    if (!distributions(subject.engine, root, "cuda-pathfinder").empty()) return;
  }
  Simulation simulation = subject.start(false);
  size_t opener = subject.add_opener(simulation);
  Vector<String> names;
  Vector<Text> families;
  for (const Package& package : packages) {
    for (const String& path : package.is_wheel ? package.gpu_libraries : Vector<String>()) {
      Text family = family_of(subject.engine.policy, base_name(path));
      if (has(families, family) || contains(path, ".alt.") ||
          is_opened_by_its_family(subject.engine.rule_for(base_name(path), {}), base_name(path)) ||
          predict(subject.engine, base_name(path), simulation.loaded[opener], simulation.loaded)
                  .file != nullptr)
        continue;
      families.push_back(family);
      names.push_back(base_name(path));
    }
  }
  if (names.empty()) return;
  report.add({.kind = Finding::unseen_wheel,
              .severity = Severity::warning,
              .mended = true,
              .names = names});
}

}  // namespace

void check_wheels(Subject& subject, const Vector<Package>& packages, Report& report) {
  uint32_t major = major_in_use(subject, packages);
  for (const Package& package : packages) {
    for (const String& path : package.is_wheel ? package.gpu_libraries : Vector<String>())
      check_overwritten(subject, package, path, major, report);
  }
  check_unseen(subject, packages, report);
}

}  // namespace gpuaudit
