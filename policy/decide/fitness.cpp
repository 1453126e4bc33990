#include "policy/decide/fitness.h"

#include "policy/base/paths.h"
#include "policy/decide/consequences.h"
#include "policy/decide/family.h"
#include "policy/decide/imports.h"
#include "policy/decide/sources.h"
#include "policy/decide/unaided.h"
#include "policy/decide/vendor_checks.h"

namespace gpuaudit {
namespace {

// glibc 2.41 no longer makes the stack executable for a dlopen.
bool stack_would_be_refused(const Lookup& lookup, const Copy& copy) {
  auto wants_executable_stack = [](const Elf& elf) {
    std::optional stack = elf.segment(PT_GNU_STACK);
    return stack ? (stack->p_flags & PF_X) != 0 : Text(kTriplet).starts_with("x86");
  };
  if (lookup.request.at_start || !wants_executable_stack(copy.elf())) return false;
  const Object* libc = find_loaded(lookup.request.loaded, "libc.so.6");
  return libc != nullptr && compare(highest_node(libc->elf, "GLIBC_"), Version{{2, 41}, 2}) >= 0 &&
         !contains(lookup.engine.process.environment.get("GLIBC_TUNABLES"),
                   "glibc.rtld.execstack=2");
}

bool has_wanted_version(const Lookup& lookup, const Copy& copy) {
  const Version& wanted = lookup.terms.version;
  Version own = LibraryName::parse(own_name(copy.file->object)).version;
  bool has_the_name = base_name(copy.path()) == lookup.name;
  if (own.starts_with(wanted)) return true;
  if (!own.known()) return has_the_name;
  if (lookup.terms.any_major && own.major() > wanted.major()) return true;
  if (wanted.count < 2) return false;
  // cuDNN probes for libcudnn_ops.so.9.19.0, which only that very release may answer.
  if (LibraryName::parse(base_name(lookup.engine.disk.follow(copy.path())))
          .version.starts_with(wanted))
    return true;
  return wanted.starts_with(own) &&
         (has_the_name || lookup.release(*copy.file).version.starts_with(wanted));
}

}  // namespace

Reason file_problem(const MappedFile& file) {
  if (file.error != 0) return {.kind = Reason::unreadable, .error = file.error};
  switch (file.elf().problem()) {
    case ElfProblem::empty: return {Reason::empty_file};
    case ElfProblem::not_elf: return {Reason::not_elf};
    case ElfProblem::foreign: return {Reason::other_architecture};
    case ElfProblem::truncated: return {Reason::truncated};
    default: break;
  }
  if (!file.elf().is_shared_object()) return {Reason::not_shared_object};
  return {file.may_execute ? Reason::none : Reason::mounted_noexec};
}

Reason check_file(const Lookup& lookup, const Copy& copy) {
  if (copy.is_loaded) return {};
  if (Reason problem = file_problem(*copy.file)) return problem;
  if (!lookup.request.at_start && (copy.elf().flags_1() & DF_1_NOOPEN) != 0)
    return {Reason::refuses_dlopen};
  if (stack_would_be_refused(lookup, copy)) return {Reason::executable_stack};
  if (copy.source != Source::loader && has_loader_token(copy.path()))
    return {Reason::loader_token_in_path};
  return {};
}

Reason check_version(const Lookup& lookup, const Copy& copy) {
  if (has_wanted_version(lookup, copy)) return {};
  return {.kind = Reason::other_version,
          .name = own_name(copy.file->object),
          .wanted = lookup.terms.version};
}

Reason check_built_against(const Lookup& lookup, const Copy& copy) {
  Disk& disk = lookup.engine.disk;
  if (copy.source != Source::pypi) return {};
  for (const SearchEntry& entry : lookup.own_path()) {
    if (entry.kind != SearchEntry::absolute || !disk.holds(entry.directory, lookup.name)) continue;
    const MappedFile& own = disk.map(under(entry.directory, lookup.name));
    if (is_newer(lookup.release(own), lookup.release(*copy.file)))
      return {.kind = Reason::older_than_built_against, .who = own.object.path};
  }
  return {};
}

Reason check_serves_path(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  const std::optional<Object>& bound = lookup.terms.bound_to;
  const MappedFile* asked = lookup.path.empty() ? nullptr : lookup.replaced();
  if (asked == nullptr || is_same_file(asked, copy.file) || !bound ||
      !lookup.rule.has_built_in_preference() || is_preloaded(engine, *bound) ||
      is_newer(lookup.release(*copy.file), lookup.release(*asked))) {
    return {};
  }
  // If the file that was asked for would not load beside what is loaded already, any copy that
  // does load is better.
  if (asked->elf().any_needed([&](Text name) {
        const Object* provider = find_loaded(lookup.request.loaded, name);
        return provider != nullptr && may_have_rule(engine.policy, name) &&
               !missing_symbol(asked->elf(), name, provider->elf, {}).empty();
      })) {
    return {};
  }
  Text missing;
  asked->elf().any_export([&](Text symbol) {
    if (!copy.elf().definition(symbol) && asked->elf().definition(symbol)) missing = symbol;
    return !missing.empty();
  });
  return missing.empty() ? Reason() : Reason{Reason::lacks_what_path_has, missing};
}

bool could_answer(const Lookup& lookup, const Copy& copy) {
  return !check_file(lookup, copy) && has_wanted_version(lookup, copy);
}

std::optional<Copy> first_that_could_answer(const Lookup& lookup, const Preference& preference) {
  std::optional<Copy> found;
  any_copy(lookup, preference, [&](const Copy& copy) {
    if (could_answer(lookup, copy)) found = copy;
    return found.has_value();
  });
  return found;
}

Reason why_unfit(const Lookup& lookup, const Copy& copy) {
  // The cheapest first.
  for (auto check :
       {check_file, check_version, check_stub, check_driver, check_cuda_major, check_upgrade_runs,
        check_built_against, check_covers_replaced, check_serves_path, check_companion, check_data,
        check_imports, check_data_of_family, check_whole_family, check_consequences}) {
    if (Reason reason = check(lookup, copy)) return reason;
  }
  return {};
}

}  // namespace gpuaudit
