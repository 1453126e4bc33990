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
  bool observe = false;
  // A policy file to leave out, as it is about to be replaced.
  String without_policy;
};

// Just the variables that gpuaudit sets. Throws if the policy that they add up to has an error.
Environment launch_variables(const LaunchOptions& options);

// This process's environment with those on top.
Environment launch_environment(const LaunchOptions& options);

// Adds the variables that carry the others into Apptainer or Singularity.
void add_container_variables(Environment& variables, const Engine& engine);

// A list with `entry` at its end, and nowhere else.
String with_entry(Text list, Text entry, Text separator);

}  // namespace gpuaudit
