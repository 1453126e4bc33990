// Messages to the user. Each is one write, so that the lines of many processes stay whole.
#pragma once

#include "audit/session.h"

namespace gpuaudit {

String host_name();
// Opens the file anew, and never through a link. False if it cannot be opened.
bool append_to_file(Text path, Text text);

void log(const Session& session, LogLevel level, Text message);
// Once for each subject.
void warn(Session& session, const Warning& warning);
// What is wrong with the policy files and variables, once.
void tell_policy_errors(Session& session);

}  // namespace gpuaudit
