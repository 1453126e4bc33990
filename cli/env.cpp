#include "cli/commands.h"

namespace gpuaudit {

int env_command(const LaunchOptions& options) {
  Environment variables = launch_variables(options);
  for (const String& entry : variables.entries) {
    print(concat("export ", before(entry, "="), "=", shell_quoted(after(entry, "=")), "\n"));
  }
  return kFine;
}

}  // namespace gpuaudit
