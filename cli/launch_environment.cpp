#include "cli/launch_environment.h"

#include <unistd.h>

#include "cli/refusal.h"
#include "policy/base/install.h"
#include "policy/base/record.h"
#include "policy/config/policy_values.h"
#include "policy/launch/containers.h"
#include "policy/launch/launch.h"
#include "policy/words/names.h"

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
    if (contains(absolute, ":"))
      throw refusal("{}: GPUAUDIT_POLICY has no way to quote a colon", absolute);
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

// The module does this again when a container starts (policy/launch/containers.h), and corrects
// what has changed since. Set here, the variables also reach a launcher that is statically linked.
void add_apptainer_variables(Environment& variables, const Engine& engine) {
  auto is_installed = [&](Text name) { return !find_program(name, engine.process).empty(); };
  // Apptainer warns of the old names, so they are used only where Singularity is alone.
  Text prefix =
      !is_installed("apptainer") && is_installed("singularity") ? "SINGULARITY" : "APPTAINER";
  ApptainerVariables added =
      apptainer_variables(engine, engine.process.environment, variables, prefix);
  if (!added.unfit_path.empty() && is_installed(folded(prefix))) {
    tell(fmt::format("containers will run without gpuaudit: {}_BIND cannot hold {}", prefix,
                     added.unfit_path));
  }
  overlay(variables, added.variables);
}

}  // namespace

String loadable_module() {
  String module = module_path();
  if (std::optional fault = why_not_auditable(module))
    throw refusal("{}: {}; move gpuaudit to another directory", module, audit_fault_text(*fault));
  // ld.so would complain in every process, and some programs would not start.
  if (access(module.c_str(), R_OK) != 0)
    throw refusal("{}: this user cannot read it; install gpuaudit where everybody can", module);
  return module;
}

Environment launch_variables(const LaunchOptions& options) {
  Process process = this_process();
  String module = loadable_module();
  Environment variables;
  auto set = [&](Text name, const String& value) {
    if (value.empty()) return;
    variables.set(name, value);
    process.environment.set(name, value);
  };
  auto inherited = [&](Text name) { return String(process.environment.get(name)); };
  set("LD_AUDIT", auditors_with_module(inherited("LD_AUDIT"), module));
  String policies = policy_list(process, options);
  // A list that has become empty must still replace the inherited one.
  set("GPUAUDIT_POLICY",
      policies.empty() && !inherited("GPUAUDIT_POLICY").empty() ? ":" : policies);
  set("GPUAUDIT_PREFER", preference(process, options.prefer));
  String level = Text(options.log);
  if (String error = level.empty() ? String() : check_word("level", level, kLogLevels);
      !error.empty()) {
    throw refusal("--log: {}", error);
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
  add_apptainer_variables(variables, engine);
  return variables;
}

Environment launch_environment(const LaunchOptions& options) {
  Environment environment = this_process().environment;
  overlay(environment, launch_variables(options));
  return environment;
}

}  // namespace gpuaudit
