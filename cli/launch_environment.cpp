#include "cli/launch_environment.h"

#include "policy/base/install.h"
#include "policy/base/record.h"
#include "policy/config/policy_values.h"
#include "policy/launch/launch.h"

namespace gpuaudit {
namespace {

// A child may run in another directory.
String absolute_values(const Setting& setting) {
  Vector<String> values;
  for (const String& value : setting.values) {
    bool is_relative = is_path(setting.key, value) && !contains("/~$", value.view().substr(0, 1));
    String directory = join(Split(setting.layer.directory, "$"), "$$");
    values.push_back(policy_quoted(is_relative ? under(directory, value) : value));
  }
  return join(values, ",");
}

const ParsedLayer& checked(const ParsedLayer& parsed) {
  if (!parsed.error.empty()) throw UsageError(printable(parsed.error));
  return parsed;
}

String policy_list(const Process& process, const LaunchOptions& options) {
  Disk disk;
  String list;
  Vector<Text> paths = list_entries(process.environment.get("GPUAUDIT_POLICY"));
  for (const std::string& path : options.policies) {
    if (path.empty()) throw UsageError("--policy needs a file's name");
    paths.push_back(path);
  }
  for (Text path : paths) {
    String absolute = disk.tidy(under(process.working_directory, path));
    if (contains(absolute, ":")) {
      throw UsageError(
          concat(printable(absolute), ": GPUAUDIT_POLICY has no way to quote a colon"));
    }
    bool left_out =
        !options.without_policy.empty() && disk.real_path(absolute) == options.without_policy;
    if (!path.empty() && !left_out) list = with_entry(list, absolute, ":");
  }
  return list;
}

String preference(const Process& process, Text option) {
  Text text = option.empty() ? process.environment.get("GPUAUDIT_PREFER") : option;
  ParsedLayer parsed = parse_preference(
      text, {option.empty() ? "GPUAUDIT_PREFER" : "--prefer", process.working_directory},
      Policy().sections);
  return checked(parsed).sections.empty() ? String()
                                          : absolute_values(parsed.sections[0].settings[0]);
}

// `below` has the families that the settings may name.
String settings(const Process& process, const Words& more, const Policy& below) {
  Vector<Section> known = below.sections;
  auto assignments = [&](Text text, Text name) {
    Vector<String> result;
    ParsedLayer parsed = parse_settings(text, {name, process.working_directory}, known);
    for (const Section& section : checked(parsed).sections) {
      for (const Setting& setting : section.settings) {
        result.push_back(
            concat(section.name, ".", key_name(setting.key), "=", absolute_values(setting)));
      }
      known.push_back(section);
    }
    return join(result, ";");
  };
  String old = assignments(process.environment.get("GPUAUDIT_SET"), "GPUAUDIT_SET");
  String added = assignments(join(more, ";"), "--set");
  if (added.empty() || old == added || old.view().ends_with(concat(";", added).view())) return old;
  return old.empty() ? added : concat(old, ";", added);
}

void overlay(Environment& environment, const Environment& variables) {
  for (const String& entry : variables.entries)
    environment.set(before(entry, "="), after(entry, "="));
}

}  // namespace

String with_entry(Text list, Text entry, Text separator) {
  Vector<Text> entries;
  for (Text old : list_entries(list, separator)) {
    if (old != entry && !old.empty()) entries.push_back(old);
  }
  entries.push_back(entry);
  return join(entries, separator);
}

Environment launch_variables(const LaunchOptions& options) {
  Process process = this_process();
  String module = module_path();
  if (Text reason = why_not_auditable(module); !reason.empty()) {
    throw UsageError(
        concat(printable(module), ": ", reason, "; move gpuaudit to another directory"));
  }
  Environment variables;
  auto set = [&](Text name, const String& value) {
    if (value.empty()) return;
    variables.set(name, value);
    process.environment.set(name, value);
  };
  auto inherited = [&](Text name) { return String(process.environment.get(name)); };
  set("LD_AUDIT", with_module(inherited("LD_AUDIT"), module));
  String policies = policy_list(process, options);
  // A list that has become empty must still replace the inherited one.
  set("GPUAUDIT_POLICY",
      policies.empty() && !inherited("GPUAUDIT_POLICY").empty() ? ":" : policies);
  set("GPUAUDIT_PREFER", preference(process, options.prefer));
  String level = Text(options.log);
  if (String error = level.empty() ? String() : check_word("level", level, kLogLevels);
      !error.empty()) {
    throw UsageError(concat("--log: ", printable(error)));
  }
  set("GPUAUDIT_LOG", level.empty() ? inherited("GPUAUDIT_LOG") : level);
  String log_file = inherited("GPUAUDIT_LOG_FILE");
  String directory = join(Split(process.working_directory, "%"), "%%");
  set("GPUAUDIT_LOG_FILE", log_file.empty() ? log_file : under(directory, log_file));
  set("GPUAUDIT_DISABLE", options.observe ? "1" : inherited("GPUAUDIT_DISABLE"));
  set(kRecordVariable, options.record.empty() ? inherited(kRecordVariable) : options.record);

  Disk disk;
  Engine engine(process, disk);
  require_valid_policy(engine);
  set("GPUAUDIT_SET", settings(process, options.settings, engine.policy));
  add_container_variables(variables, engine);
  return variables;
}

Environment launch_environment(const LaunchOptions& options) {
  Environment environment = this_process().environment;
  overlay(environment, launch_variables(options));
  return environment;
}

}  // namespace gpuaudit
