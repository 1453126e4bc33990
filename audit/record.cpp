#include "audit/record.h"

#include <fcntl.h>

#include "audit/log.h"
#include "policy/base/paths.h"
#include "policy/machine/evidence.h"

namespace gpuaudit {

static void report_loss(Text folder, int error) {
  sys(SYS_unlinkat, AT_FDCWD, under(folder, kNothingLost).c_str(), 0);
  long channel = sys(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (channel < 0) return;
  sockaddr_un address = loss_address(folder);
  sys(SYS_sendto, channel, &error, sizeof error, MSG_NOSIGNAL, &address, sizeof address);
  sys(SYS_close, channel);
}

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
  Text folder = process.environment.get(kRecordVariable);
  String file = concat(folder, "/", host_name(), "-", decimal(sys(SYS_getpid)));
  if (int error = append_to_file(file, entry += kFieldEnd)) report_loss(folder, error);
}

}  // namespace gpuaudit
