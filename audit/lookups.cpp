#include "audit/lookups.h"

#include "audit/link_maps.h"
#include "audit/log.h"
#include "audit/record.h"
#include "policy/messages.h"
#include "policy/paths.h"

namespace gpuaudit {
namespace {

// It has to outlive the call.
char answer[4096];
enum class Answer : uint8_t { none, now, at_first_candidate };
Answer when = Answer::none;
bool awaits_load = false;

void set_answer(Text text, Answer moment) {
  text = text.substr(0, sizeof answer - 1);
  std::memcpy(answer, text.data(), text.size());
  answer[text.size()] = '\0';
  when = moment;
}

void act_on(const Decision& decision) {
  if (decision.outcome == Outcome::refuse) {
    set_answer(refusal_path(decision), Answer::now);
  } else if (decision.outcome == Outcome::redirect) {
    // Named at once, a file that is loaded already does not get the request as an alias, and ld.so
    // then aborts on the requester's symbol versions. Named in place of a candidate, it does.
    bool later = decision.answer_is_loaded && decision.is_needed;
    set_answer(decision.answer, later ? Answer::at_first_candidate : Answer::now);
  }
}

void decide_and_tell(Session& session, Text name, const link_map* requester, const link_map* program) {
  Engine& engine = session.engine;
  if (!may_have_rule(engine.policy, base_name(name))) return;
  Objects loaded = loaded_objects(program, requester, session.process);
  Request request{name, object_of(requester, session.process), loaded, at_start};
  LogLevel level = engine.options.log;
  Decision decision = decide(engine, request,
                             level == LogLevel::debug ? Detail::everything
                             : level == LogLevel::info ? Detail::versions : Detail::choice);
  if (decision.rule.empty()) return;
  if (!engine.options.disabled) tell_policy_errors(session);
  if (level == LogLevel::debug) {
    for (const String& line : debug_messages(decision, request.requester.path)) log(session, LogLevel::debug, line);
  }
  // A dlopen may be a mere probe, so its warning waits until something is loaded. A refusal
  // speaks through its error.
  Warning::Kind kind = decision.warning.kind;
  if (kind == Warning::policy || (decision.is_needed && decision.outcome != Outcome::refuse)) {
    warn(session, decision.warning);
  }
  act_on(decision);
  awaits_load = level >= LogLevel::info || kind != Warning::none || is_recording(session);
  session.awaited = std::move(decision);
}

}  // namespace

const char* answer_request(const char* name, const link_map* requester, const link_map* program) {
  when = Answer::none;
  awaits_load = false;
  Text file_name = base_name(name);
  if (is_glibc_library(file_name)) return name;
  const Session* session = current_session();
  if (session != nullptr && !may_have_rule(session->engine.policy, file_name)) return name;
  bool finished = with_session([&](Session* made) {
    decide_and_tell(*made, name, requester, program);
    return true;
  });
  if (!finished) when = Answer::none;
  return when == Answer::now ? answer : name;
}

const char* answer_candidate(const char* path) { return when == Answer::at_first_candidate ? answer : path; }

void note_loaded(const link_map* map, const link_map* program) {
  if (!std::exchange(awaits_load, false)) return;
  with_session([&](Session* session) {
    if (!session->awaited) return false;
    warn(*session, session->awaited->warning);
    log(*session, LogLevel::info, loaded_message(*session->awaited, name_of(map)));
    if (is_recording(*session)) {
      record_load(*session, session->awaited->name, name_of(map), loaded_objects(program, map, session->process));
    }
    return true;
  });
}

}  // namespace gpuaudit
