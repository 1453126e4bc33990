// Where gpuaudit's own files lie, relative to one another. In the build tree they share a folder;
// in a prefix they are bin/gpuaudit, lib/libgpuaudit*.so and lib/gpuaudit/link/.
#pragma once

#include "policy/base/paths.h"

namespace gpuaudit {

inline constexpr Text kModuleName = "libgpuaudit.so";
inline constexpr Text kShimName = "libgpuaudit_shim.so";

// One of the files that `gpuaudit enable` writes. It sorts first, so that other .pth files do not
// run twice.
inline constexpr Text kHookName = "00-gpuaudit.pth";

// ld.so skips a longer entry of LD_AUDIT without a word.
inline constexpr size_t kLongestAuditEntry = 254;

enum class AuditFault : uint8_t { colon, loader_token, too_long };

// Why LD_AUDIT cannot hold a path, or nothing.
inline std::optional<AuditFault> why_not_auditable(Text path) {
  if (contains(path, ":")) return AuditFault::colon;
  if (has_loader_token(path)) return AuditFault::loader_token;
  if (path.size() > kLongestAuditEntry) return AuditFault::too_long;
  return {};
}

inline bool lists_another_auditor(Text ld_audit) {
  for (Text entry : Split(ld_audit, ":")) {
    if (!entry.empty() && base_name(entry) != kModuleName) return true;
  }
  return false;
}

// Empty in the build tree.
inline Text install_prefix(Text module) {
  return base_name(parent(module)) == "lib" ? parent(parent(module)) : Text();
}

inline String command_path(Text module) {
  Text prefix = install_prefix(module);
  return prefix.empty() ? under(parent(module), "gpuaudit") : under(prefix, "bin/gpuaudit");
}

inline String link_directory(Text module) {
  return under(parent(module), install_prefix(module).empty() ? "link" : "gpuaudit/link");
}

}  // namespace gpuaudit
