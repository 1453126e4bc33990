// One function and one file for each command. Each returns the exit status.
#pragma once

#include "cli/launch_environment.h"

namespace gpuaudit {

int run_command(const LaunchOptions& options, const Words& command);
int env_command(const LaunchOptions& options);
int path_command();
int check_command(const Words& files);

}  // namespace gpuaudit
