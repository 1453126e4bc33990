#include "audit/container_start.h"

#include "audit/log.h"
#include "policy/base/paths.h"
#include "policy/launch/containers.h"
#include "runtime/relaunch.h"
#include "runtime/start.h"

namespace gpuaudit {

void prepare_container_launcher() {
  if (start.arguments[0] == nullptr) return;
  // By its name alone, which costs no system call. The first is also the name of a script.
  const Launcher* launcher = find_launcher(base_name(start.launched_as()));
  if (launcher == nullptr) launcher = find_launcher(base_name(start.arguments[0]));
  if (launcher == nullptr) return;
  with_session([&](Session* session) {
    Vector<Text> arguments;
    for (char** word = start.arguments + 1; *word != nullptr; word++) arguments.push_back(*word);
    std::optional launch = plan_container_launch(session->engine, *launcher, arguments);
    if (!launch) return true;
    if (!launch->carries_module_in)
      log(*session, LogLevel::info, "the container runs without this copy of gpuaudit");
    relaunch_plainly(session->engine.disk, launch->environment);
    return true;
  });
}

}  // namespace gpuaudit
