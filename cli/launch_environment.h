// The environment that puts a program under gpuaudit. It holds nothing that is true of one machine
// only, so that a job can carry it to another node.
#pragma once

#include "cli/common.h"

namespace gpuaudit {

struct LaunchOptions {
  Words policies, settings;
  std::string prefer, log;
  // For the commands that watch another: where it notes its loads, and whether it is left unaided.
  String record;
  bool observe = false, records_searches = false;
  // A policy file to leave out, as it is about to be replaced.
  String without_policy;
};

// The module's path. Throws if LD_AUDIT cannot hold it, or if this user cannot read the file.
String loadable_module();

// Just the variables that gpuaudit sets. Throws if the policy that they add up to has an error.
Environment launch_variables(const LaunchOptions& options);

// This process's environment with those on top.
Environment launch_environment(const LaunchOptions& options);

}  // namespace gpuaudit
