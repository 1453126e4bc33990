// A Python interpreter's environment and import roots, found without running it.
#pragma once

#include "policy/base/process.h"
#include "policy/files/disk.h"

namespace gpuaudit {

struct Interpreter {
  // The rest is empty unless this is set.
  bool is_python = false;
  // As it was started, which in a virtual environment is a link.
  String path;
  String virtual_environment;
  String base_prefix;
  String script;   // as it was given; empty under -c and -m
  String version;  // "3.13", or "3.13t"; empty if the files do not tell
  bool sees_base_packages = true;
  bool reads_environment = true;  // not under -E or -I
  bool has_user_site = true;
  bool has_site = true;  // not under -S
};

bool is_python_name(Text file_name);
// The file that a command stands for: by PATH, if it has no slash. Empty if there is none.
String find_program(Text command, const Process& process);
Interpreter find_interpreter(Disk& disk, const Process& process);

// Those that are on sys.path from the start, in its order. They all exist.
Vector<String> import_roots(Disk& disk, const Process& process, const Interpreter& interpreter);
// The same for the interpreter that the command `python` would start.
Vector<String> import_roots_on_path(Disk& disk, const Process& process);

// The import root that a path names: "/venv/lib/python3.12/site-packages". Otherwise empty.
Text site_packages_of(Text path);
// Red Hat splits one environment over lib and lib64. Empty if `root` has no such other half.
String twin_root(Text root);
bool is_for_another_python(Text root, const Interpreter& interpreter);

}  // namespace gpuaudit
