#include "policy/decide/runs_here.h"

#include "policy/base/paths.h"
#include "policy/config/policy_values.h"
#include "policy/decide/asked_for.h"
#include "policy/decide/family.h"
#include "policy/machine/packages.h"
#include "policy/machine/toolkit.h"
#include "policy/vendors/cuda.h"
#include "policy/vendors/driver.h"
#include "policy/vendors/release.h"

namespace gpuaudit {
namespace {

// The libcuda that is loaded, or that the process will get. It may be newer than the kernel module,
// and on gVisor it is the only thing that has a version.
Version driver_in_effect(const Lookup& lookup) {
  Engine& engine = lookup.engine;
  Version version;
  if (const Object* loaded = find_loaded(lookup.request.loaded, kDriverName)) {
    version = loaded_release(engine, *loaded).version;
  } else {
    Request request{kDriverName, lookup.request.requester, lookup.request.loaded};
    Decision decision = decide_at(engine, request, Depth::file_only, Detail::versions);
    if (decision.chosen() != nullptr) version = decision.chosen()->release.version;
  }
  return is_driver_version(version) ? version : Version::parse(kernel_driver(engine));
}

// The major of the toolkit's release that a file is for: CUDA 12, or ROCm 7. 0 if it is unknown.
uint32_t toolkit_major_of(Engine& engine, const Rule& rule, const MappedFile& file) {
  if (rule.has_check(Check::cuda_major)) return cuda_major_of(engine, rule, file);
  return rule.flag(Key::one_major) ? release_of(engine, rule, file).version.major() : 0;
}

uint32_t toolkit_major_in(const Lookup& lookup, Text directory) {
  Engine& engine = lookup.engine;
  uint32_t major = 0;
  for (const Directory::Entry& entry :
       engine.disk.list(directory).starting_with(lookup.rule.word(Key::runtime, "/"))) {
    major = std::max(major, toolkit_major_of(engine, engine.rule_for(entry.name, {}),
                                             engine.disk.map(under(directory, entry.name))));
  }
  if (major != 0 || !lookup.rule.has_check(Check::cuda_major)) return major;
  return cuda_toolkit_release(engine, lookup.rule, directory).major();
}

// The library directories of the toolkits that a variable names, or that are on LD_LIBRARY_PATH.
Vector<String> selected_toolkits(const Lookup& lookup) {
  Engine& engine = lookup.engine;
  Vector<String> directories;
  for (const Setting* setting : lookup.rule.settings) {
    for (const String& value : setting->values) {
      if (setting->key != Key::roots || !value.view().starts_with("${")) continue;
      String root = expand_path(value, "/", engine.process.environment);
      for (Text pattern : root.empty() ? Vector<Text>() : lookup.rule.all(Key::root_directories)) {
        for (const String& directory : engine.disk.expand(engine.disk.tidy(root), pattern))
          add_once(directories, directory);
      }
    }
  }
  for (const SearchEntry& entry : library_path(engine)) {
    if (entry.kind == SearchEntry::absolute && !entry.directory.empty() &&
        engine.disk.glance(entry.directory).exists &&
        !toolkit_root(engine, lookup.rule, entry.directory).empty()) {
      add_once(directories, entry.directory);
    }
  }
  return directories;
}

Reason check_selected_toolkit(const Lookup& lookup, const Copy& copy) {
  uint32_t newest = 0;
  String where;
  for (const String& directory : selected_toolkits(lookup)) {
    uint32_t major = toolkit_major_in(lookup, directory);
    if (major > newest) where = directory;
    newest = std::max(newest, major);
  }
  uint32_t major = newest == 0 ? 0 : toolkit_major_of(lookup.engine, lookup.rule, *copy.file);
  if (major <= newest) return {};
  return {
      Reason::newer_than_toolkit, {}, where, Version::of_major(major), Version::of_major(newest)};
}

// WSL does not tell what its driver can run. If ld.so would find the major before this one, the
// program may well go on to ask for that, and work.
Reason check_fallback(const Lookup& lookup, const Copy& /*copy*/) {
  Engine& engine = lookup.engine;
  uint32_t major = cuda_major_of_name(lookup.rule, lookup.name);
  if (major == 0 || !kernel_driver(engine).empty() || !has_nvidia_device(engine) ||
      driver_in_effect(lookup).known()) {
    return {};
  }
  String older = concat(lookup.stem, ".so.", decimal(lookup.terms.version.major() - 1));
  const Request& request = lookup.request;
  bool is_found = predict(engine, older, request.requester, request.loaded).file != nullptr;
  return {is_found ? Reason::driver_unknown : Reason::none};
}

}  // namespace

Reason why_it_cannot_run(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  if (!lookup.rule.has_check(Check::driver_knows_release) || !has_nvidia_device(engine)) return {};
  uint32_t major = cuda_major_of(engine, lookup.rule, *copy.file);
  Version kernel = Version::parse(kernel_driver(engine));
  if ((!kernel.known() || is_too_old_for(engine, kernel, major)) &&
      is_too_old_for(engine, driver_in_effect(lookup), major)) {
    return {.kind = Reason::driver_too_old, .found = Version::of_major(major)};
  }
  Release oldest = oldest_gpu_for(engine, lookup.rule, *copy.file);
  Text model = oldest.known() ? gpu_older_than(engine, oldest) : Text();
  if (model.empty()) return {};
  return {.kind = Reason::gpu_too_old, .name = model, .wanted = oldest.version};
}

Reason why_not_known_to_run(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  const Rule& rule = lookup.rule;
  if (!rule.has_check(Check::driver_knows_release) || !has_nvidia_device(engine)) return {};
  if (Reason reason = why_it_cannot_run(lookup, copy)) return reason;
  Version known = least_cuda_known_to(engine, Version::parse(kernel_driver(engine)));
  Version release = cuda_release_of(engine, rule, *copy.file);
  // cuDNN and NCCL belong to no CUDA minor, so the major is all that they have and need.
  bool needs_minor = rule.last(Key::component) != nullptr && release.major() == known.major();
  if (!known.known() || release.count < (needs_minor ? 2 : 1) || compare(release, known) > 0)
    return {Reason::driver_unknown};
  Release ours = oldest_gpu_for(engine, rule, *copy.file);
  Release theirs = oldest_gpu_for(engine, rule, *lookup.replaced());
  bool asks_no_more = ours.known() && !ours.is_lower_bound && theirs.known() &&
                      compare(ours.version, theirs.version) <= 0;
  return {asks_no_more || all_gpus_reach(engine, ours) ? Reason::none : Reason::gpu_unknown};
}

Reason why_not_for_a_probe(const Lookup& lookup, const Copy& copy) {
  for (auto check :
       {check_selected_toolkit, why_it_cannot_run, check_fallback, check_declared_floor}) {
    if (Reason reason = check(lookup, copy)) return reason;
  }
  return {};
}

}  // namespace gpuaudit
