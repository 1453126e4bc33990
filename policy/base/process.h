// What the engine knows of the process that it decides for, as it was when the process started.
// The module fills this in from the real one; the command makes one up.
#pragma once

#include "policy/base/text.h"

namespace gpuaudit {

// "NAME=value" strings, in order.
class Environment {
 public:
  Environment() = default;
  explicit Environment(const char* const* entries);

  std::optional<Text> find(Text name) const;
  Text get(Text name) const { return find(name).value_or(Text()); }
  void set(Text name, Text value);
  void unset(Text name);
  bool operator==(const Environment&) const = default;

  Vector<String> entries;
};

struct Process {
  Environment environment;
  Vector<String> arguments;
  String working_directory;
  // What execve was given: for a shebang launch, the script.
  String launched_as;
  // The program's real path; empty if unknown.
  String executable;
  // The real path of libgpuaudit.so; empty if unknown.
  String module;
  // The path of the ld.so that is running. If it is empty, the program's file tells.
  String loader;
  // Set when ld.so was run as a command, whose options overrule the environment.
  std::optional<String> loader_library_path;
  bool loader_is_unpredictable = false;
};

// A list in a variable, such as a search path. An empty variable has no entries.
Vector<Text> list_entries(Text list, Text separators = ":");

// For a null-terminated array of C strings that lives as long as `strings`.
Vector<char*> c_strings(Vector<String>& strings);

}  // namespace gpuaudit
