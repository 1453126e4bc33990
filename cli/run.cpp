#include "cli/commands.h"

namespace gpuaudit {

int run_command(const LaunchOptions& options, const Words& command) {
  if (command.empty()) throw UsageError("run needs a command: gpuaudit run -- COMMAND...");
  return execute(command, launch_environment(options));
}

}  // namespace gpuaudit
