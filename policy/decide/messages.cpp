#include "policy/decide/messages.h"

#include "policy/base/paths.h"
#include "policy/config/policy_values.h"
#include "policy/decide/family.h"
#include "policy/decide/fitness.h"
#include "policy/decide/sources.h"
#include "policy/machine/evidence.h"
#include "policy/machine/packages.h"
#include "policy/vendors/driver.h"

namespace gpuaudit {

String copy_text(const Release& release, Text path) {
  return release.known() ? concat(release_text(release), " at ", path) : String(path);
}

String set_command(const Environment& environment, Text section, Text key, Text value) {
  Text old = environment.get("GPUAUDIT_SET");
  return concat("export GPUAUDIT_SET=",
                shell_quoted(concat(old, old.empty() ? "" : ";", section, ".", key, "=", value)));
}

String conflict_message(Lookup& lookup, const Copy& stranger) {
  const Object& bound = lookup.bound_to ? *lookup.bound_to : lookup.request.requester;
  const Release& ours = bound_release(lookup);
  const Release& theirs = release_of(lookup.engine, lookup.rule, *stranger.file);
  const Environment& environment = lookup.engine.process.environment;
  Text family = lookup.rule.family;
  bool newer_major =
      ours.known() && theirs.version.major() > ours.version.major() && lookup.rule.group == "rocm";
  String command = newer_major ? set_command(environment, family, "cross-major", "yes")
                               : set_command(environment, family, "prefer",
                                             policy_path(parent(stranger.path())));
  return format(
      FMT_COMPILE(
          "{} asks for {}, which only another release of {} has: {}. Already loaded is {}. "
          "Two releases in one process can crash it. Install builds for one release, or move "
          "everything to the other one with: {}"),
      lookup.request.requester.path, lookup.name, family, copy_text(theirs, stranger.path()).view(),
      copy_text(ours, bound.path).view(), command.view());
}

String install_command(Lookup& lookup) {
  uint32_t major = cuda_major_of_name(lookup.rule, lookup.name);
  if (major == 0 && lookup.rule.group == "cuda")
    major = cuda_major_of_user(lookup.engine, lookup.request.requester);
  if (major == 0 && lookup.rule.group == "cuda") major = newest_cuda_in_use(lookup);
  // With nothing to go by, the major for which every wheel exists.
  String package = package_to_install(lookup.rule, major != 0 ? major : 12);
  if (package.empty()) return {};
  // cuDNN 8 and 9 share a wheel's name.
  bool name_fixes_it = cuda_major_of_name(lookup.rule, lookup.name) != 0 && major < 13;
  bool version_is_soname = lookup.rule.family == "cudnn" || lookup.rule.family == "tensorrt" ||
                           lookup.rule.last(Key::cuda_majors) != nullptr;
  if (!name_fixes_it && version_is_soname && lookup.wanted.version.known()) {
    package += concat("==", decimal(lookup.wanted.version.major()), ".*");
  }
  return concat("pip install ", shell_quoted(package));
}

String what_exists_instead(Lookup& lookup) {
  Vector<String> present;
  Version wanted = lookup.wanted.version;
  // Without a version, the search lists every major.
  lookup.wanted.version = {};
  Vector<Copy> copies;
  any_copy_anywhere(lookup, [&](const Copy& copy) {
    copies.push_back(copy);
    return copies.size() == 3;
  });
  lookup.wanted.version = wanted;
  for (const Copy& copy : copies) {
    String reason = why_unfit(lookup, copy);
    present.push_back(
        concat(copy.path(), " (", reason.empty() ? "in no preferred source" : reason.view(), ")"));
  }
  return present.empty() ? String("No other version is installed.")
                         : concat("There is only ", join(present, ", "), ".");
}

String missing_message(Lookup& lookup) {
  String text = concat(lookup.name, ", which ", lookup.request.requester.path,
                       " needs, was not found. ", what_exists_instead(lookup));
  if (String command = install_command(lookup); !command.empty())
    text += concat(" A wheel has it: ", command);
  if (lookup.rule.group == "driver") text += " It is part of NVIDIA's driver.";
  return text;
}

String overridden_message(Lookup& lookup, const Copy& chosen) {
  Text site = lookup.unaided().file->object.path;
  return concat(
      lookup.name, ": using ", chosen.path(), " instead of ", site,
      ", which is on LD_LIBRARY_PATH and may be tuned for this site. To keep that one: ",
      set_command(lookup.engine.process.environment, lookup.rule.family, "prefer", "loader"));
}

String unusable_message(const Lookup& lookup, Text path, Text reason) {
  return concat(lookup.rule.action->origin(), ": cannot use ", path, " for ", lookup.name, ": ",
                reason, is_locked(*lookup.rule.section) ? kLockAgain : "");
}

Text standing_name(Standing standing) {
  return standing == Standing::chosen ? "chosen" : standing == Standing::unfit ? "unfit" : "passed";
}

String release_text(const Release& release) {
  if (!release.known()) return "unknown";
  return concat(release.is_lower_bound ? ">= " : "", release.version.text());
}

String loaded_message(const Decision& decision, Text loaded_path) {
  const Candidate* chosen = decision.chosen();
  String why = decision.remark.empty() ? String("no copy is fit") : decision.remark;
  why = chosen == nullptr ? concat("left to ld.so: ", why) : String(source_name(chosen->source));
  if (chosen != nullptr && chosen->release.known())
    why += concat(" ", release_text(chosen->release));
  return concat(decision.name, " -> ", loaded_path, " (", why, ")");
}

Vector<String> debug_messages(const Decision& decision, Text requester) {
  Vector<String> lines{concat(decision.name, ", for ", requester, ", by ", decision.rule,
                              decision.remark.empty() ? "" : "; ", decision.remark)};
  for (const Candidate& candidate : decision.candidates) {
    lines.push_back(concat("  ", standing_name(candidate.standing), " ",
                           source_name(candidate.source), " ", release_text(candidate.release), " ",
                           candidate.path, candidate.reason.empty() ? "" : ": ", candidate.reason));
  }
  lines.push_back(concat("  unaided: ", !decision.unaided_is_certain ? "unknown"
                                        : decision.unaided.empty()   ? "none"
                                                                     : decision.unaided.view()));
  if (decision.outcome == Outcome::refuse) lines.push_back(concat("  refused: ", decision.answer));
  return lines;
}

}  // namespace gpuaudit
