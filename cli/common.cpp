#include "cli/common.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "policy/base/install.h"
#include "policy/files/trust.h"

namespace gpuaudit {

void tell(Text message) {
  String line = concat("gpuaudit: ", printable(message), "\n");
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void print(Text text) { std::fwrite(text.data(), 1, text.size(), stdout); }

static String find_module() {
  Disk disk;
  String self = disk.link_target("/proc/self/exe");
  if (self.empty()) {
    self = disk.real_path(
        under(current_directory(), reinterpret_cast<const char*>(getauxval(AT_EXECFN))));
  }
  String beside = under(parent(self), kModuleName);
  String installed = concat(under(parent(parent(self)), "lib/"), kModuleName);
  String module = Disk::exists(beside) || base_name(parent(self)) != "bin" ? beside : installed;
  if (!is_trusted(disk, {module, {self}}) && !disk.skipped_places.empty())
    throw UsageError(printable(skipped_message(disk.skipped_places[0])));
  return disk.follow(module);
}

String module_path() {
  String module = find_module();
  if (!Disk::exists(module)) throw UsageError(concat(module, " is missing; reinstall gpuaudit"));
  return module;
}

Process this_process() {
  Process process;
  process.environment = Environment(environ);
  process.working_directory = current_directory();
  process.module = find_module();
  return process;
}

void require_valid_policy(const Engine& engine) {
  for (const String& warning : engine.policy.warnings) tell(warning);
  Vector<String> errors;
  for (const Vector<String>* list : {&engine.options.errors, &engine.policy.errors}) {
    for (const String& error : *list) errors.push_back(printable(error));
  }
  if (!errors.empty()) throw UsageError(join(errors, "\n"));
}

int execute(const Words& command, Environment environment) {
  Vector<String> words;
  for (const std::string& word : command) words.emplace_back(Text(word));
  execvpe(command[0].c_str(), c_strings(words).data(), c_strings(environment.entries).data());
  int error = errno;
  tell(concat(command[0], ": ", error == ENOENT ? "command not found" : std::strerror(error)));
  return error == ENOENT ? 127 : 126;
}

}  // namespace gpuaudit
