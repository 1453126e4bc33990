// The words for the engine's small values. The command's JSON has them too, so they do not change.
#pragma once

#include "policy/base/install.h"
#include "policy/decide/decision.h"

namespace gpuaudit {

// A phrase that follows the name of a file or a request. Empty if there is no reason.
String reason_text(const Reason& reason);

Text ground_name(Ground::Kind kind);
// A clause that says why gpuaudit may name the file. Empty if there is no ground.
String ground_text(const Ground& ground);

Text audit_fault_text(AuditFault fault);
Text standing_name(Standing standing);
Text route_name(Route route);
Text evidence_name(Evidence evidence);
// Such as "12.4.127", ">= 6.0" or "unknown".
String release_text(const Release& release);
// Such as "12.4.127 at /path".
String copy_text(const Release& release, Text path);

}  // namespace gpuaudit
