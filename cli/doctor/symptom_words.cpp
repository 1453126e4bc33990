// One sentence or two for each symptom.
#include "cli/doctor/symbols.h"
#include "cli/doctor/words.h"
#include "policy/words/messages.h"
#include "policy/words/sentence.h"

namespace gpuaudit {

String file_text(const LibraryFile& file) { return copy_text(file.release, file.path); }

String list_text(Vector<String> items) {
  constexpr size_t kMost = 4;
  if (items.size() < 2) return join(items, "");
  String last =
      items.size() > kMost ? SENTENCE("{} more", decimal(items.size() - kMost + 1)) : items.back();
  items.resize(std::min(items.size(), kMost) - 1);
  return SENTENCE("{} and {}", join(items, ", "), last);
}

static String missing_text(const Symptom& symptom, const Environment& environment) {
  String text = SENTENCE("{}, which {} asks for, is not found.", symptom.library,
                         requester_text(symptom.importer));
  const Decision& decision = symptom.decision;
  Vector<String> copies;
  for (const Candidate& copy : decision.warning.instead) {
    bool is_plain = !copy.reason || copy.reason.kind == Reason::other_version;
    copies.push_back(is_plain ? copy.path
                              : SENTENCE("{} ({})", copy.path, reason_text(copy.reason)));
  }
  if (decision.outcome == Outcome::refuse)
    return SENTENCE("{} {}", text, warning_text(decision, environment));
  if (!symptom.other.path.empty()) return SENTENCE("{} It is {}.", text, file_text(symptom.other));
  if (!symptom.file.path.empty())
    return SENTENCE("{} ld.so stops at {}, which cannot be loaded.", text, symptom.file.path);
  return copies.empty() ? text : SENTENCE("{} There is only {}.", text, list_text(copies));
}

String symptom_text(const Symptom& symptom, const Environment& environment) {
  String file = file_text(symptom.file), other = file_text(symptom.other);
  Text importer = symptom.importer;
  switch (symptom.kind) {
    case Symptom::missing_library: return missing_text(symptom, environment);
    case Symptom::executable_stack: return SENTENCE("{} cannot be loaded.", file);
    case Symptom::missing_version:
      return SENTENCE("{} needs {}, which {} lacks.", importer, symptom.symbol, file);
    case Symptom::undefined_symbol:
      return SENTENCE(
          "{} has the undefined symbol {}{}.{}", importer, demangled(symptom.symbol),
          symptom.count > 1 ? SENTENCE(", and {} more", decimal(symptom.count - 1)) : String(),
          file.empty() ? String() : SENTENCE(" It gets {}.", file));
    case Symptom::below_range:
      return SENTENCE("{} gets {}, and its package declares {}.", importer, file, symptom.symbol);
    case Symptom::mixed_family: return SENTENCE("One process gets {} and {}.", file, other);
    case Symptom::other_copy:
    case Symptom::site_overridden:
      return SENTENCE("ld.so takes {}{}{}. gpuaudit takes {}.", file,
                      symptom.through == Route::none ? "" : ", through ",
                      route_name(symptom.through), other);
    case Symptom::other_major: return SENTENCE("It opens {} by its path.", file);
  }
  return {};
}

}  // namespace gpuaudit
