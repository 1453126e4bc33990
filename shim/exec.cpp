// Answers `ldconfig -p`, which is a static program that no audit module can reach, by starting a
// shell in its place. Every other exec goes on untouched. Callers may be children of vfork, so
// nothing here allocates, locks or calls dlsym.
#include <spawn.h>
#include <unistd.h>

#include "policy/base/paths.h"
#include "runtime/link_maps.h"
#include "shim/shim.h"

namespace gpuaudit {
namespace {

bool prints_cache(const char* path, char* const* arguments) {
  if (extra_ldconfig_lines == nullptr || path == nullptr || arguments == nullptr) return false;
  if (base_name(path) != "ldconfig" && base_name(path) != "ldconfig.real") return false;
  return arguments[0] != nullptr && arguments[1] != nullptr && arguments[2] == nullptr &&
         (Text(arguments[1]) == "-p" || Text(arguments[1]) == "--print-cache");
}

// The definition that the caller would have had without the shim.
template <typename Function>
Function* next(Text name) {
  return reinterpret_cast<Function*>(find_symbol(own_map()->l_next, name));
}

// `start` takes a path and arguments, and returns 0 only if a process was spawned.
template <typename Start>
int start_program(const char* path, char* const* arguments, Start start) {
  if (prints_cache(path, arguments)) {
    const char* shell[] = {"sh",   "-c", kLdconfigScript, "ldconfig", path, extra_ldconfig_lines,
                           nullptr};
    if (start("/bin/sh", const_cast<char* const*>(shell)) == 0) return 0;
  }
  return start(path, arguments);
}

template <typename... Rest>
int execute(Text name, const char* path, char* const* arguments, Rest... rest) {
  auto* real = next<int(const char*, char* const*, Rest...)>(name);
  return start_program(path, arguments, [&](const char* program, char* const* words) {
    return real(program, words, rest...);
  });
}

int spawn(Text name, pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
          const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment) {
  auto* real = next<decltype(::posix_spawn)>(name);
  return start_program(path, arguments, [&](const char* program, char* const* words) {
    return real(child, program, actions, attributes, words, environment);
  });
}

}  // namespace
}  // namespace gpuaudit

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

int execv(const char* path, char* const* arguments) noexcept {
  return gpuaudit::execute("execv", path, arguments);
}

int execvp(const char* path, char* const* arguments) noexcept {
  return gpuaudit::execute("execvp", path, arguments);
}

int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
  return gpuaudit::execute("execve", path, arguments, environment);
}

int execvpe(const char* path, char* const* arguments, char* const* environment) noexcept {
  return gpuaudit::execute("execvpe", path, arguments, environment);
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const* arguments,
                char* const* environment) {
  return gpuaudit::spawn("posix_spawn", child, path, actions, attributes, arguments, environment);
}

int posix_spawnp(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const* arguments,
                 char* const* environment) {
  return gpuaudit::spawn("posix_spawnp", child, path, actions, attributes, arguments, environment);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
