#include "cli/commands.h"
#include "cli/idle_rules.h"
#include "cli/lock_searches.h"
#include "policy/config/policy_values.h"
#include "policy/files/trust.h"
#include "policy/words/messages.h"

namespace gpuaudit {

// A `use` that somebody wrote may be meant for another machine; a lock is for this one.
static void check_locked_files(Policy& policy, const Process& process) {
  Vector<String> checked = policy.files;
  for (const Section& section : policy.sections) {
    for (const Setting& setting : section.settings) {
      if (setting.key != Key::use || !is_locked(section) || !has(checked, setting.layer.name))
        continue;
      String path = expand_path(setting.value(), setting.layer.directory, process.environment);
      if (Disk::exists(path)) continue;
      if (section.flag(Key::locked_elsewhere)) {
        tell(
            fmt::format("{}: {} was locked in a container or on another node; run check there to "
                        "see whether it still exists",
                        setting.origin(), path));
        continue;
      }
      policy.errors.push_back(concat(setting.origin(), ": ", path, " has gone", kLockAgain));
      policy.files.erase(std::remove(policy.files.begin(), policy.files.end(), setting.layer.name),
                         policy.files.end());
    }
  }
}

int check_command(const Words& files) {
  Process process = this_process();
  Disk disk;
  Engine engine(process, disk);
  Policy& policy = engine.policy;
  if (!files.empty()) {
    // The layers in effect only supply the families that these files may name.
    engine.options.errors.clear();
    policy.errors.clear();
    policy.warnings.clear();
    policy.files.clear();
    for (const std::string& file : files) policy.add_file(disk, Text(file));
  }
  check_locked_files(policy, process);
  for (const String& file : policy.files) print(concat(printable(file), ": ok\n"));
  Vector<String> layers = policy.files;
  if (files.empty()) {
    layers.insert(layers.end(), {"GPUAUDIT_PREFER", "GPUAUDIT_SET"});
    // The policy has warnings of its own for the others.
    for (const SkippedPlace& skipped : disk.skipped_places) {
      if (skipped.fault == SkippedPlace::other_owner) tell(skipped_message(skipped));
    }
  }
  for (const String& warning : idle_rule_warnings(engine, layers)) tell(warning);
  for (const String& warning : stale_search_warnings(policy)) tell(warning);
  require_valid_policy(engine);
  if (policy.files.empty()) print("No policy file is in effect, only the built-in policy.\n");
  return kFine;
}

}  // namespace gpuaudit
