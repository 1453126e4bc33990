// Remedies as shell commands, for the tool that owns the environment.
#include "cli/doctor/words.h"
#include "cli/users_python.h"
#include "policy/base/install.h"
#include "policy/words/messages.h"
#include "policy/words/sentence.h"

namespace gpuaudit {
namespace {

// This command, as the user's shell can start it. uvx has it on PATH only while it runs.
String own_command(const Process& process) {
  return find_program("gpuaudit", process).empty() || is_run_from_a_cache()
             ? shell_quoted(command_path(process.module))
             : String("gpuaudit");
}

String switch_on(const Process& process) {
  return SENTENCE("eval \"$({} env)\"", own_command(process));
}

String quoted_words(Vector<String> words) {
  for (String& word : words) word = shell_quoted(word);
  return join(words, " ");
}

String in_turn(Text first, Text second) { return SENTENCE("{} && \\\n{}", first, second); }

String conda_command(const Remedy& remedy, Engine& engine) {
  // Those who have only micromamba may have it only as a function of their shell.
  Text tool = engine.process.environment.find("MAMBA_EXE") ? "micromamba" : "conda";
  for (Text name : {"micromamba", "mamba", "conda"}) {
    if (!find_program(name, engine.process).empty()) tool = name;
  }
  Text prefix = remedy.conda_prefix.empty() ? engine.conda_prefix() : remedy.conda_prefix.view();
  return SENTENCE("{} install -p {} {}{}", tool, shell_quoted(prefix),
                  remedy.kind == Remedy::reinstall ? "--force-reinstall " : "",
                  quoted_words(remedy.add));
}

String pip_command(const Remedy& remedy, const Process& process) {
  Text python = remedy.python.empty() ? process.launched_as : remedy.python;
  bool is_uv = remedy.installer == Installer::uv;
  auto start = [&](Text action) {
    // uv does not go by PATH, so it is always told the interpreter.
    if (is_uv) return SENTENCE("uv pip {} --python {}", action, shell_quoted(python));
    bool is_on_path = python.empty() || find_program("python", process).view() == python;
    return SENTENCE("{} -m pip {}", is_on_path ? String("python") : shell_quoted(python), action);
  };
  String options = remedy.kind == Remedy::install ? "" : " --force-reinstall --no-deps";
  if (remedy.kind == Remedy::rebuild) {
    options += SENTENCE(" \\\n--no-cache-dir --no-build-isolation --no-binary {}",
                        shell_quoted(remedy.name));
  }
  String add = SENTENCE("{}{} {}", start("install"), options, quoted_words(remedy.add));
  String remove =
      SENTENCE("{}{} {}", start("uninstall"), is_uv ? "" : " -y", quoted_words(remedy.remove));
  return remedy.remove.empty() ? add : remedy.add.empty() ? remove : in_turn(remove, add);
}

}  // namespace

String fix_text(const Finding& finding, Engine& engine, bool is_active) {
  const Remedy& remedy = finding.remedy;
  if (finding.mended) return switch_on(engine.process);
  switch (remedy.kind) {
    case Remedy::none: return {};
    case Remedy::setting: {
      String set = set_command(engine.process.environment, remedy.assignment);
      return is_active ? set : in_turn(set, switch_on(engine.process));
    }
    case Remedy::variable: return export_command(remedy.name, remedy.value);
    case Remedy::write_file:
      return in_turn(
          SENTENCE("mkdir -p {}", shell_quoted(parent(remedy.name))),
          SENTENCE("echo {} > {}", shell_quoted(remedy.value), shell_quoted(remedy.name)));
    case Remedy::reboot: return "sudo reboot";
    case Remedy::check_policy: return concat(own_command(engine.process), " check");
    case Remedy::install:
    case Remedy::reinstall:
    case Remedy::rebuild: break;
  }
  return remedy.installer == Installer::conda ? conda_command(remedy, engine)
                                              : pip_command(remedy, engine.process);
}

}  // namespace gpuaudit
