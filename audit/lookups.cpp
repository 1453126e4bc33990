#include "audit/lookups.h"

#include "audit/log.h"
#include "audit/record.h"
#include "policy/base/paths.h"
#include "policy/decide/messages.h"
#include "runtime/link_maps.h"

namespace gpuaudit {
namespace {

// The session keeps the text, which has to outlive the call.
const char* answer = nullptr;
enum class Answer : uint8_t { none, now, at_first_candidate };
Answer when = Answer::none;
bool awaits_load = false;

void set_answer(Session& session, Text text, Answer moment) {
  // A refusal's text can be longer than a path may be.
  session.answer = text.substr(0, 4095);
  answer = session.answer.c_str();
  when = moment;
}

void act_on(Session& session, const Decision& decision) {
  if (decision.outcome == Outcome::refuse) {
    set_answer(session, refusal_path(decision), Answer::now);
  } else if (decision.outcome == Outcome::redirect) {
    // Named at once, a file that is loaded already does not get the request as an alias, and ld.so
    // then aborts on the requester's symbol versions. Named in place of a candidate, it does.
    bool later = decision.answer_is_loaded && decision.is_needed;
    set_answer(session, decision.answer, later ? Answer::at_first_candidate : Answer::now);
  }
}

void decide_and_tell(Session& session, Text name, const link_map* requester,
                     const link_map* program) {
  Engine& engine = session.engine;
  // Every C++ program asks for libstdc++, whose rule is for Python alone.
  engine.policy.load_part_for(base_name(name));
  if (!engine.rule_for(base_name(name), object_of(requester, session.process).path).exists())
    return;
  engine.policy.load_all();
  Objects loaded = loaded_objects(program, requester, session.process);
  Request request{name, object_of(requester, session.process), loaded, at_start};
  LogLevel level = engine.options.log;
  Decision decision = decide(engine, request,
                             level == LogLevel::debug  ? Detail::everything
                             : level == LogLevel::info ? Detail::versions
                                                       : Detail::choice);
  if (!engine.options.disabled) tell_policy_errors(session);
  if (level == LogLevel::debug) {
    for (const String& line : debug_messages(decision, request.requester.path))
      log(session, LogLevel::debug, line);
  }
  // A dlopen may be a mere probe, so its warning waits until something is loaded. A refusal
  // speaks through its error.
  Warning::Kind kind = decision.warning.kind;
  if (kind == Warning::policy || (decision.is_needed && decision.outcome != Outcome::refuse)) {
    warn(session, decision.warning);
  }
  act_on(session, decision);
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

const char* answer_candidate(const char* path) {
  return when == Answer::at_first_candidate ? answer : path;
}

void note_loaded(const link_map* map, const link_map* program) {
  when = Answer::none;
  if (!std::exchange(awaits_load, false)) return;
  with_session([&](Session* session) {
    if (!session->awaited) return false;
    warn(*session, session->awaited->warning);
    log(*session, LogLevel::info, loaded_message(*session->awaited, name_of(map)));
    if (is_recording(*session)) {
      record_load(*session, session->awaited->name, name_of(map),
                  loaded_objects(program, map, session->process));
    }
    return true;
  });
}

}  // namespace gpuaudit
