// Messages to the user. Each is one write, so that the lines of many processes stay whole.
#pragma once

#include "audit/session.h"

namespace gpuaudit {

String host_name();
// Opens the file anew, and never through a link. Returns 0, or the error's number.
int append_to_file(Text path, Text text);

void log(const Session& session, LogLevel level, Text message);
// The decision's warning. A process is warned once of each library, or of each family that mixes.
void warn(Session& session, const Decision& decision);
// At the debug level. It needs no memory, since a lack of that may be the cause.
void log_giving_up(Text why);
// What is wrong with the policy files and variables, once.
void tell_policy_errors(Session& session);

}  // namespace gpuaudit
