#include "audit/record.h"

#include "audit/log.h"
#include "policy/base/paths.h"
#include "policy/machine/evidence.h"

namespace gpuaudit {

void record_load(const Session& session, Text name, Text path, const Objects& loaded) {
  const Process& process = session.process;
  String entry;
  auto add = [&](Text field) { entry += concat(field.empty() ? "?" : field, kFieldEnd); };
  auto add_path = [&](Text file) {
    add(is_absolute(file) ? String(file) : under(current_directory(), file));
  };
  add(process.executable);
  add(name);
  add_path(path);
  for (const Object& object : loaded) {
    if (may_have_rule(session.engine.policy, own_name(object))) add_path(object.path);
  }
  String file = concat(process.environment.get(kRecordVariable), "/", host_name(), "-",
                       decimal(sys(SYS_getpid)));
  append_to_file(file, entry += kFieldEnd);
}

}  // namespace gpuaudit
