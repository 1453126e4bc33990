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
  Finding finding{.kind = Finding::split_family,
                  .subject = a.rule.family,
                  .file = library_file(engine, a.file->object.path),
                  .other = library_file(engine, b.file->object.path)};
  const Version &one = finding.file.release.version, &other = finding.other.release.version;
  if (a.rule.flag(Key::one_major) && one.known() && other.known() && one.major() != other.major()) {
    finding.kind = Finding::two_majors;
    finding.name = a.rule.word(Key::title, a.rule.family);
    finding.remedy = {Remedy::setting, {a.rule.family, Key::cross_major, "yes"}};
  }
  return finding;
}

}  // namespace

LibraryFile library_file(Engine& engine, Text path) {
  const MappedFile& file = engine.disk.map(path);
  return {path, release_of(engine, engine.rule_for(own_name(file.object), {}), file)};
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
