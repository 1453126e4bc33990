// Whether the libraries in one process come from one release of each family.
#include "cli/doctor/checks.h"
#include "policy/decide/family.h"
#include "policy/vendors/driver.h"

namespace gpuaudit {
namespace {

struct Member {
  const MappedFile* file;
  Text name;
  Rule rule;
};

bool clash(Engine& engine, const Member& a, const Member& b) {
  if (a.file->id == b.file->id || !go_together(a.rule, a.name, b.rule, b.name) ||
      !go_together(b.rule, b.name, a.rule, a.name))
    return false;
  if (is_wsl(a.file->object.path) || is_wsl(b.file->object.path)) return false;
  if (LibraryName::parse(a.name).stem == LibraryName::parse(b.name).stem) return true;
  return is_another_release(engine, a.file->object, b.rule, *b.file) ||
         is_another_release(engine, b.file->object, a.rule, *a.file);
}

Finding describe(Engine& engine, const Member& a, const Member& b) {
  Text first = a.file->object.path, second = b.file->object.path;
  String cause = concat("One process gets ", copy_text(engine, first), " and ",
                        copy_text(engine, second), ".");
  const Version &one = release_of(engine, a.rule, *a.file).version,
                &other = release_of(engine, b.rule, *b.file).version;
  const Environment& environment = engine.process.environment;
  if (a.rule.flag(Key::one_major) && one.known() && other.known() && one.major() != other.major()) {
    return {
        "two-rocm-majors",
        Severity::problem,
        concat("Two majors of ", a.rule.word(Key::title, a.rule.family), " are loaded together"),
        concat(cause, " Install builds for one release, or try everything on the newer one."),
        false,
        set_command(environment, {a.rule.family, Key::cross_major, "yes"})};
  }
  return {"split-family",
          Severity::problem,
          concat(a.rule.family, " is split over two installs"),
          cause,
          false,
          concat("gpuaudit explain ", shell_quoted(b.name))};
}

}  // namespace

String copy_text(Engine& engine, Text path) {
  const MappedFile& file = engine.disk.map(path);
  return copy_text(release_of(engine, engine.rule_for(own_name(file.object), {}), file), path);
}

Vector<Finding> mixed_families(Engine& engine, const Vector<String>& paths) {
  Vector<Member> members;
  Vector<Text> reported;
  Vector<Finding> findings;
  for (const String& path : paths) {
    const MappedFile& file = engine.disk.map(path);
    Member member{&file, own_name(file.object), engine.rule_for(own_name(file.object), {})};
    if (member.rule.family.empty() || !file.elf().is_shared_object() ||
        has(reported, member.rule.family))
      continue;
    auto other = std::ranges::find_if(
        members, [&](const Member& earlier) { return clash(engine, earlier, member); });
    if (other != members.end()) {
      findings.push_back(describe(engine, *other, member));
      reported.push_back(member.rule.family);
    }
    members.push_back(member);
  }
  return findings;
}

}  // namespace gpuaudit
