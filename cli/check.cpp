#include "cli/commands.h"
#include "policy/paths.h"

namespace gpuaudit {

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
  for (const String& file : policy.files) print(concat(printable(file), ": ok\n"));
  require_valid_policy(engine);
  if (policy.files.empty()) print("No policy file is in effect, only the built-in policy.\n");
  return kFine;
}

}  // namespace gpuaudit
