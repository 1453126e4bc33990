// Writes what a command loaded as an ordinary policy of `use` lines.
#include "cli/child.h"
#include "cli/commands.h"
#include "policy/base/paths.h"
#include "policy/config/policy_values.h"

namespace gpuaudit {
namespace {

struct Choice {
  String path, program;
  FileId id;
};

// A section's name is a glob, and cannot hold every character of a file's.
String section_for(Text name) {
  String glob;
  for (char letter : name)
    glob += contains("[]*,\"' ", Text(&letter, 1)) || printable(Text(&letter, 1)).size() > 1
                ? '?'
                : letter;
  return glob;
}

String section_text(Text name, const Rule& rule, Text path) {
  String text = concat("\n[", section_for(name), "]\n");
  // libstdc++ has a rule in Python only, and other programs must keep their own.
  if (rule.last(Key::program) != nullptr && rule.group.empty()) {
    Vector<String> programs;
    for (const String& program : rule.list(Key::program))
      programs.push_back(policy_quoted(program));
    text += concat("program = ", join(programs, ", "), "\n");
  }
  return text += concat("use = ", policy_path(path), "\nlocked = yes\n");
}

String disagreement(Text name, const Vector<Choice>& choices) {
  Vector<String> each;
  for (const Choice& choice : choices)
    each.push_back(concat(choice.path, " (", base_name(choice.program), ")"));
  return printable(concat(
      name, " is not locked, because different files were loaded for it: ", join(each, ", ")));
}

}  // namespace

int lock_command(const std::string& file, LaunchOptions options, const Words& command) {
  if (command.empty())
    throw UsageError("lock needs a command: gpuaudit lock -o FILE -- COMMAND...");
  Disk disk;
  String target = disk.real_path(under(current_directory(), file));
  if (disk.map(target).error == EISDIR)
    throw UsageError(concat(printable(file), ": not a regular file"));
  options.without_policy = target;
  // Beside the file, where the ranks on other nodes can write too.
  Recording recording = record_command(command, options, parent(target), false);
  if (recording.status != 0) {
    tell(concat("the command failed, so ", file, " was not written"));
    return recording.status;
  }

  Map<Vector<Choice>> choices;
  for (const Load& load : recording.loads) {
    Choice choice{disk.tidy(load.path), load.program, Disk::identify(load.path).value_or(FileId())};
    Vector<Choice>& known = choices[base_name(load.name)];
    auto is_same = [&](const Choice& other) {
      return other.path == choice.path || (other.id == choice.id && choice.id != FileId());
    };
    if (std::ranges::none_of(known, is_same)) known.push_back(choice);
  }

  Process process = this_process();
  process.environment = launch_environment(options);
  Engine engine(process, disk);
  Vector<String> words;
  for (const std::string& word : command) words.push_back(shell_quoted(word));
  String text =
      concat("# Written by: gpuaudit lock -- ", printable(join(words, " ")).view().substr(0, 400),
             "\n# The driver is left out, because it differs from node to node.\n");
  size_t locked = 0;
  for (const auto& [name, loaded] : choices) {
    process.executable = loaded[0].program;
    Rule rule = engine.rule_for(name, {});
    if (rule.flag(Key::part_of_driver)) continue;
    if (loaded.size() > 1) {
      tell(disagreement(name, loaded));
      text += concat("\n# ", disagreement(name, loaded), "\n");
    } else {
      text += section_text(name, rule, loaded[0].path);
      locked++;
    }
  }
  replace_file(target, text);
  tell(concat("locked ", decimal(locked), locked == 1 ? " library in " : " libraries in ", file));
  return kFine;
}

}  // namespace gpuaudit
