#include "policy/decide/fitness.h"

#include "policy/base/paths.h"
#include "policy/decide/family.h"
#include "policy/decide/imports.h"
#include "policy/decide/simulation.h"
#include "policy/machine/evidence.h"
#include "policy/vendors/driver.h"
#include "policy/vendors/rocm.h"

namespace gpuaudit {
namespace {

// glibc 2.41 no longer makes the stack executable for a dlopen.
bool stack_would_be_refused(Lookup& lookup, const Copy& copy) {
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

String check_version(Lookup& lookup, const Copy& copy) {
  if (has_wanted_version(lookup, copy)) return {};
  Text own = own_name(copy.file->object);
  return concat("is ", own, ", not version ", lookup.wanted.version.text());
}

bool is_in_use(Lookup& lookup, uint32_t major) {
  return std::ranges::any_of(lookup.request.loaded, [&](const Object& object) {
    Text name = own_name(object);
    return may_have_rule(lookup.engine.policy, name) &&
           cuda_major_of_name(lookup.engine.rule_for(name, {}), name) == major;
  });
}

// One SONAME can serve several CUDA majors, as libcusparse.so.12 and libnccl.so.2 do.
String check_cuda_major(Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  const Rule& rule = lookup.rule;
  if (rule.group != "cuda" || lookup.any_major || lookup.bound_to ||
      cuda_major_of_name(rule, lookup.name) != 0 || lookup.is_own(copy)) {
    return {};
  }
  uint32_t wanted = cuda_major_of_user(engine, lookup.request.requester);
  Text whose = base_name(lookup.request.requester.path);
  const MappedFile* replaced = lookup.replaced();
  if (wanted == 0 && (replaced == nullptr || is_same_file(replaced, copy.file))) return {};
  uint32_t major = cuda_major_of(engine, rule, *copy.file);
  if (major == 0) return {};
  if (wanted == 0 || lookup.upgrade_of != nullptr) {
    if (lookup.upgrade_of == nullptr && lookup.path.empty() && is_in_use(lookup, major)) return {};
    if (uint32_t theirs = cuda_major_of(engine, rule, *replaced)) {
      wanted = theirs;
      whose = replaced->object.path;
    }
  }
  if (wanted == 0 || wanted == major) return {};
  return concat("is for CUDA ", decimal(major), ", and ", whose, " for ", decimal(wanted));
}

// A requester that names a toolkit by its absolute path was built against it.
String check_built_against(Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  if (copy.source != Source::pypi) return {};
  for (const SearchEntry& entry : lookup.own_path()) {
    if (entry.kind != SearchEntry::absolute || !engine.disk.holds(entry.directory, lookup.name))
      continue;
    const MappedFile& own = engine.disk.map(under(entry.directory, lookup.name));
    if (is_newer(release_of(engine, lookup.rule, own),
                 release_of(engine, lookup.rule, *copy.file))) {
      return concat("is older than ", own.object.path, ", which the requester was built against");
    }
  }
  return {};
}

// Whoever opens a file by its path may look up any of its symbols later.
String check_serves_path(Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  const MappedFile* asked = lookup.path.empty() ? nullptr : lookup.replaced();
  if (asked == nullptr || is_same_file(asked, copy.file) || !lookup.bound_to ||
      !lookup.rule.has_built_in_preference() || is_preloaded(engine, *lookup.bound_to) ||
      is_newer(release_of(engine, lookup.rule, *copy.file),
               release_of(engine, lookup.rule, *asked))) {
    return {};
  }
  // If it would not load beside what is loaded already, any copy that does is better.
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
  return missing.empty() ? String()
                         : concat("lacks ", missing, ", which the file that was asked for has");
}

String check_data(Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  if (lookup.rule.last(Key::data) == nullptr || lookup.replaced() == nullptr) return {};
  String theirs = data_directory(engine, lookup.rule, *lookup.replaced());
  if (theirs.empty()) return {};
  String ours = data_directory(engine, lookup.rule, *copy.file);
  if (ours.empty()) return concat("is cut off from its data, ", lookup.rule.word(Key::data));
  for (Version target : gpu_targets(engine)) {
    // A program can set HSA_OVERRIDE_GFX_VERSION itself, and then names the generation's first GPU.
    if (!has_kernels(engine.disk, theirs, target)) target.fields[2] = 0;
    if (has_kernels(engine.disk, theirs, target) && !has_kernels(engine.disk, ours, target)) {
      return concat("has no kernels for ", gfx_name(target));
    }
  }
  return {};
}

}  // namespace

Text file_problem(const MappedFile& file) {
  if (file.error != 0) return error_text(file.error);
  switch (file.elf().problem()) {
    case ElfProblem::empty: return "an empty file";
    case ElfProblem::not_elf: return "not an ELF file";
    case ElfProblem::foreign: return "built for another architecture";
    case ElfProblem::truncated: return "truncated";
    default: break;
  }
  if (!file.elf().is_shared_object()) return "not a shared object that ld.so can load";
  return file.may_execute ? "" : "on a file system that is mounted noexec";
}

String check_file(Lookup& lookup, const Copy& copy) {
  if (copy.is_loaded) return {};
  if (Text problem = file_problem(*copy.file); !problem.empty()) return problem;
  if (!lookup.request.at_start && (copy.elf().flags_1() & DF_1_NOOPEN) != 0)
    return "may not be opened by dlopen";
  if (stack_would_be_refused(lookup, copy))
    return "needs an executable stack, which this glibc refuses";
  return copy.source != Source::loader && has_loader_token(copy.path())
             ? "ld.so would expand the $ in its path"
             : "";
}

bool has_wanted_version(Lookup& lookup, const Copy& copy) {
  const Version& wanted = lookup.wanted.version;
  Version own = LibraryName::parse(own_name(copy.file->object)).version;
  bool has_the_name = base_name(copy.path()) == lookup.name;
  if (own.starts_with(wanted)) return true;
  if (!own.known()) return has_the_name;
  if (lookup.any_major && own.major() > wanted.major()) return true;
  if (wanted.count < 2) return false;
  // cuDNN probes for libcudnn_ops.so.9.19.0, which only that very release may answer.
  if (LibraryName::parse(base_name(lookup.engine.disk.follow(copy.path())))
          .version.starts_with(wanted))
    return true;
  return wanted.starts_with(own) &&
         (has_the_name ||
          release_of(lookup.engine, lookup.rule, *copy.file).version.starts_with(wanted));
}

bool could_answer(Lookup& lookup, const Copy& copy) {
  return check_file(lookup, copy).empty() && has_wanted_version(lookup, copy);
}

String why_unfit(Lookup& lookup, const Copy& copy) {
  // The cheapest first.
  for (auto check : {check_file, check_version, check_driver, check_cuda_major, check_upgrade_runs,
                     check_built_against, check_covers_replaced, check_serves_path, check_data,
                     check_imports, check_whole_family, check_consequences}) {
    if (String reason = check(lookup, copy); !reason.empty()) return reason;
  }
  return {};
}

}  // namespace gpuaudit
