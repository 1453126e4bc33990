#include "policy/words/names.h"

#include "policy/words/sentence.h"

namespace gpuaudit {

Text ground_name(Ground::Kind kind) {
  static constexpr char kNames[][16] = {
      "",        "same-file",       "user",           "no-file",
      "probe",   "unfit-file",      "mixed-family",   "wrong-driver",
      "upgrade", "wheel-not-older", "wheel-asked-for"};
  static_assert(std::size(kNames) == Ground::wheel_asked_for + 1);
  return kNames[kind];
}

String ground_text(const Ground& ground) {
  switch (ground.kind) {
    case Ground::none: return {};
    case Ground::same_file: return "ld.so would take the same file";
    case Ground::user: return "your own policy or variable says so";
    case Ground::no_file: return "ld.so finds none";
    case Ground::probe: return "ld.so finds none, and nothing shows that this copy cannot run here";
    case Ground::unfit_file:
      return SENTENCE("ld.so's choice is unfit: {}", reason_text(ground.fault));
    case Ground::mixed_family: return "ld.so would take the family from more than one install";
    case Ground::wrong_driver:
      return SENTENCE("ld.so's choice is the wrong driver: {}", reason_text(ground.fault));
    case Ground::upgrade: return "it is a newer release that can run here";
    case Ground::wheel_not_older: return "the wheel is not older than ld.so's choice";
    case Ground::wheel_asked_for:
      if (ground.package.empty())
        return "no package is behind the request, so the installed wheel is meant";
      return SENTENCE("{} asks for this wheel", ground.package);
  }
  return {};
}

Text audit_fault_text(AuditFault fault) {
  switch (fault) {
    case AuditFault::colon: return "LD_AUDIT has no way to quote a colon";
    case AuditFault::loader_token: return "ld.so would expand the $ in it";
    case AuditFault::too_long: return "ld.so ignores a path of more than 254 bytes";
  }
  return {};
}

Text standing_name(Standing standing) {
  return standing == Standing::chosen ? "chosen" : standing == Standing::unfit ? "unfit" : "passed";
}

Text route_name(Route route) {
  static constexpr char kNames[][24] = {"",
                                        "its path",
                                        "RPATH",
                                        "LD_LIBRARY_PATH",
                                        "RUNPATH",
                                        "ld.so.cache",
                                        "the default directories"};
  return kNames[static_cast<size_t>(route)];
}

Text evidence_name(Evidence evidence) {
  static constexpr char kNames[][26] = {"",
                                        "the file's name",
                                        "the wheel's dist-info",
                                        "the package's version",
                                        "version.json",
                                        ".info/version",
                                        "the HIP runtime beside it",
                                        "its symbols",
                                        "its symbol versions",
                                        "a string in it"};
  static_assert(std::size(kNames) == static_cast<size_t>(Evidence::string) + 1);
  return kNames[static_cast<size_t>(evidence)];
}

String release_text(const Release& release) {
  if (!release.known()) return "unknown";
  return concat(release.is_lower_bound ? ">= " : "", release.version.text());
}

String copy_text(const Release& release, Text path) {
  return release.known() ? SENTENCE("{} at {}", release_text(release), path) : String(path);
}

}  // namespace gpuaudit
