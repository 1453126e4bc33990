#include "policy/decide/decision.h"

#include "policy/base/paths.h"
#include "policy/config/policy_values.h"
#include "policy/decide/choice.h"
#include "policy/decide/family.h"
#include "policy/decide/fitness.h"
#include "policy/decide/imports.h"
#include "policy/decide/messages.h"
#include "policy/machine/evidence.h"
#include "policy/machine/packages.h"
#include "policy/vendors/driver.h"

namespace gpuaudit {
namespace {

// At the start, what the program asks for without linking to it is a preload.
bool is_preload(const Lookup& lookup) {
  const Request& request = lookup.request;
  if (!request.at_start || request.loaded.empty() ||
      request.requester.path != request.loaded[0].path)
    return false;
  return !lookup.is_needed ||
         has(list_entries(lookup.engine.process.environment.get("LD_PRELOAD"), ": "), request.name);
}

// A path into a package is how frameworks preload. Any other was chosen by somebody, or is a probe.
bool is_deliberate_path(Lookup& lookup) {
  if (lookup.name == lookup.request.name) return false;
  if (lookup.path.empty()) return true;
  if (!package_root(lookup.engine, lookup.home).empty()) return false;
  Copy copy{lookup.unaided().file};
  return copy.file == nullptr ||
         (check_file(lookup, copy).empty() && check_driver(lookup, copy).empty());
}

bool is_loaded(const Lookup& lookup, const MappedFile& file) {
  return std::ranges::any_of(lookup.request.loaded, [&](const Object& object) {
    return object.elf.soname() == file.elf().soname() &&
           (object.path == file.object.path || Disk::identify(object.path) == file.id);
  });
}

void refuse(Decision& decision, Text text) {
  decision.outcome = Outcome::refuse;
  decision.answer = text;
}

void redirect(Lookup& lookup, const MappedFile& file, Text path, Decision& decision) {
  decision.answer_is_loaded = is_loaded(lookup, file);
  // A DT_NEEDED path gets no later stage at which a loaded file could safely be named.
  if (decision.answer_is_loaded && lookup.is_needed && !lookup.path.empty()) return;
  decision.outcome = Outcome::redirect;
  decision.answer = path;
}

void use_file(Lookup& lookup, Choice& choice, Decision& decision) {
  Engine& engine = lookup.engine;
  const Setting& use = *lookup.rule.action;
  String path = expand_path(use.value(), use.layer.directory, engine.process.environment);
  Copy copy{&engine.disk.map(path), Source::use};
  String reason = path.empty() ? String("a variable in it is not set") : check_file(lookup, copy);
  if (Text missing = missing_version(lookup.request.requester.elf, lookup.request.name, copy.elf());
      reason.empty() && !missing.empty()) {
    reason =
        concat("lacks ", missing, ", which ", base_name(lookup.request.requester.path), " imports");
  }
  choice.record(copy, reason.empty() ? Standing::chosen : Standing::unfit, reason);
  if (reason.empty()) return redirect(lookup, *copy.file, path, decision);
  refuse(decision, unusable_message(lookup, path.empty() ? use.value() : path.view(), reason));
  decision.warning = {Warning::policy, decision.answer, lookup.name};
}

void take(Lookup& lookup, const Copy& copy, Decision& decision) {
  Engine& engine = lookup.engine;
  if (copy.source == Source::loader) return;
  const Prediction& unaided = lookup.unaided();
  if (unaided.certain && is_same_file(copy.file, unaided.file)) {
    // Naming the file spares ld.so its search. ldd would print that differently.
    bool worth_naming = lookup.path.empty() && unaided.through != "RPATH" &&
                        !engine.process.environment.find("LD_TRACE_LOADED_OBJECTS") &&
                        is_wheel_directory(engine, lookup.rule, parent(unaided.file->object.path));
    if (worth_naming) redirect(lookup, *copy.file, unaided.file->object.path, decision);
    return;
  }
  // ROCm's libraries look for their data beside the path that they were loaded by.
  String real = lookup.rule.group == "rocm" ? engine.disk.follow(copy.path()) : String(copy.path());
  redirect(lookup, *copy.file, parent(real) == parent(copy.path()) ? copy.path() : real.view(),
           decision);
  if (lookup.rule.flag(Key::site_tuned) && unaided.through == kLibraryPath &&
      lookup.rule.has_built_in_preference() && !lookup.bound_to &&
      could_answer(lookup, {unaided.file}) &&
      package_root(engine, parent(unaided.file->object.path)).empty()) {
    decision.warning = {Warning::overridden, overridden_message(lookup, copy), lookup.name};
  }
}

void choose(Lookup& lookup, Choice& choice, Decision& decision) {
  if (!choice.settle_major()) {
    decision.remark = "the name has no version, and several majors are installed";
    return;
  }
  lookup.any_major = lookup.rule.flag(Key::cross_major);
  lookup.bound_to = find_binding(lookup);
  std::optional<Copy> stranger;
  if (lookup.bound_to) {
    decision.remark = concat("the family is bound by ", lookup.bound_to->path);
    stranger = choice.by_family();
  } else {
    choice.by_preference();
  }
  if (choice.winner) return take(lookup, *choice.winner, decision);
  if (choice.left_to_loader) decision.remark = "only ld.so knows what its search will find";
  if (lookup.depth != Depth::whole && !stranger) return;
  if (stranger) {
    decision.warning = {Warning::conflict, conflict_message(lookup, *stranger), lookup.rule.family};
    if (lookup.rule.word(Key::on_conflict) == "refuse") refuse(decision, decision.warning.text);
  } else if (lookup.is_needed && lookup.unaided().certain && lookup.unaided().file == nullptr &&
             // Without a GPU, programs try their GPU parts and fall back; that is no news.
             (lookup.rule.group != "driver" || !kernel_driver(lookup.engine).empty())) {
    decision.warning = {Warning::missing, missing_message(lookup), lookup.name};
  }
}

// A path that is taken as it is may still bring a second release.
void warn_if_it_mixes(Lookup& lookup, Decision& decision) {
  if (lookup.replaced() == nullptr || lookup.rule.group == "driver") return;
  lookup.bound_to = find_binding(lookup);
  if (Copy copy{lookup.replaced()}; is_from_another_release(lookup, copy)) {
    decision.warning = {Warning::conflict, conflict_message(lookup, copy), lookup.rule.family};
  }
}

void describe(Lookup& lookup, Choice& choice, Detail detail, Decision& decision) {
  if (detail == Detail::everything) choice.list_the_rest();
  for (const Choice::Verdict& verdict : choice.verdicts) {
    const Copy& copy = verdict.copy;
    Release release =
        detail == Detail::choice ? Release() : release_of(lookup.engine, lookup.rule, *copy.file);
    decision.candidates.push_back(
        {verdict.standing, copy.source, copy.path(), copy.file->id, release, verdict.reason});
  }
  if (detail != Detail::everything && lookup.rule.does(Key::use)) return;
  const Prediction& unaided = lookup.unaided();
  decision.unaided = unaided.file != nullptr ? unaided.file->object.path : Text();
  decision.unaided_through = unaided.through;
  decision.unaided_is_certain = unaided.certain;
}

}  // namespace

const Candidate* Decision::chosen() const {
  auto found = std::ranges::find(candidates, Standing::chosen, &Candidate::standing);
  return found != candidates.end() ? &*found : nullptr;
}

Decision decide_at(Engine& engine, const Request& request, Depth depth, Detail detail) {
  Decision decision;
  decision.name = request.name;
  Lookup lookup(engine, request, depth);
  if (!lookup.rule.exists()) return decision;
  engine.learnt.anything = true;
  decision.rule = lookup.rule.origin();
  decision.family = lookup.rule.family;
  decision.group = lookup.rule.group;
  decision.is_needed = lookup.is_needed;
  if (engine.options.disabled) {
    decision.remark = "GPUAUDIT_DISABLE is set";
    decision.unaided_is_certain = false;
    return decision;
  }
  Choice choice(lookup);
  if (is_preload(lookup)) {
    decision.remark = "it is preloaded";
  } else if (lookup.rule.does(Key::deny)) {
    refuse(decision, concat(lookup.name, " is denied by ", lookup.rule.action->origin()));
  } else if (lookup.rule.does(Key::use)) {
    use_file(lookup, choice, decision);
  } else if (is_deliberate_path(lookup)) {
    decision.remark = "it is asked for by a path outside any Python package";
    warn_if_it_mixes(lookup, decision);
  } else {
    choose(lookup, choice, decision);
  }
  describe(lookup, choice, detail, decision);
  return decision;
}

Decision decide(Engine& engine, const Request& request, Detail detail) {
  bool may_be_stale = engine.learnt.anything;
  Decision decision = decide_at(engine, request, Depth::whole, detail);
  // Finding nothing is the one answer that a `pip install` a moment ago would change.
  if (may_be_stale && !decision.rule.empty() && decision.outcome == Outcome::pass &&
      decision.chosen() == nullptr && decision.unaided.empty() && decision.remark.empty()) {
    engine.refresh();
    decision = decide_at(engine, request, Depth::whole, detail);
  }
  return decision;
}

}  // namespace gpuaudit
