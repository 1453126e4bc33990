// `doctor -- COMMAND`: runs it, and explains what it loaded and why it failed.
#pragma once

#include "cli/child.h"
#include "cli/doctor/report.h"

namespace gpuaudit {

struct WatchedCommand {
  Recording recording;
  String errors;  // the end of its standard error
};

WatchedCommand watch_command(const Words& command, bool observe, bool output_to_stderr);
void inspect_command(Subject& subject, const WatchedCommand& command, Report& report);

}  // namespace gpuaudit
