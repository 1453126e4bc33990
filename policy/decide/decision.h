// The engine's answer to a request, with its reasons. The module's log and every command print this
// one value.
#pragma once

#include "policy/decide/lookup.h"

namespace gpuaudit {

enum class Outcome : uint8_t { pass, redirect, refuse };

enum class Standing : uint8_t { chosen, unfit, passed_over };

struct Candidate {
  Standing standing = Standing::chosen;
  Source source = Source::loader;
  String path;
  FileId id;
  Release release;  // only if it was asked for
  String reason;    // why it lost
};

struct Warning {
  enum Kind : uint8_t { none, conflict, missing, overridden, policy };
  Kind kind = none;
  String text;
  // The same subject is not warned of twice in one process.
  String subject;
};

struct Decision {
  String name;
  // Such as "[cuda] in the built-in policy". Empty without a rule, and then nothing else is set.
  String rule;
  String family, group;
  Outcome outcome = Outcome::pass;
  // The path to load, or the text of the refusal.
  String answer;
  bool answer_is_loaded = false;
  bool is_needed = false;
  // Why no copy was chosen, or what bound the choice.
  String remark;
  Vector<Candidate> candidates;
  // What ld.so would take unaided, and through which path. Only if that had to be worked out.
  String unaided, unaided_through;
  bool unaided_is_certain = true;
  Warning warning;

  const Candidate* chosen() const;
};

// A null answer crashes ldd and loses the name. A path that does not exist fails cleanly, and
// becomes the text of the error.
inline String refusal_path(const Decision& decision) {
  return concat("/gpuaudit: ", printable(decision.answer));
}

// `choice` reads no more than the outcome needs, `versions` adds those of the candidates that were
// reached, and `everything` adds every other copy. The outcome is the same.
enum class Detail : uint8_t { choice, versions, everything };

// For a real process. The files that it inspected stay mapped until Disk::release(). If it finds
// nothing it looks afresh, which unmaps every file, so the request's objects must not be those.
Decision decide(Engine& engine, const Request& request, Detail detail = Detail::choice);

// For simulations, which take the machine as it was first seen.
Decision decide_at(Engine& engine, const Request& request, Depth depth,
                   Detail detail = Detail::choice);

}  // namespace gpuaudit
