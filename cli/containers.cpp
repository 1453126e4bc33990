// Apptainer and Singularity take variables with a prefix into a container, even under --cleanenv,
// and bind the paths that another variable lists.
#include "cli/launch_environment.h"
#include "policy/base/install.h"
#include "policy/base/record.h"
#include "policy/launch/launch.h"

namespace gpuaudit {
namespace {

// Apptainer warns of the old names, so they are used only where Singularity is alone.
Text container_prefix(const Process& process) {
  bool only_singularity =
      find_program("apptainer", process).empty() && !find_program("singularity", process).empty();
  return only_singularity ? "SINGULARITY" : "APPTAINER";
}

// Both pass each value through a shell, inside double quotes that they escape themselves.
String unevaluated(Text value) {
  String result;
  for (char letter : value) {
    if (letter == '$' || letter == '`' || letter == '\\') result += '\\';
    result += letter;
  }
  return result;
}

}  // namespace

void add_container_variables(Environment& variables, const Engine& engine) {
  const Process& process = engine.process;
  Text module = process.module;
  // File by file: binding the module's directory could cover the container's own /usr/lib.
  Vector<String> binds{module, under(parent(module), kShimName), link_directory(module),
                       variables.get(kRecordVariable)};
  // The site's file stays out, as another node may not have it and a missing bind is fatal.
  String policies;
  for (const String& file : engine.policy.files) {
    bool is_named = has(list_entries(variables.get("GPUAUDIT_POLICY")), file.view());
    if (file == "/etc/gpuaudit/policy.conf" && !is_named) continue;
    binds.push_back(file);
    // Under --containall the home directory is empty, so the user's own file has to be named.
    policies = with_entry(policies, file, ":");
  }

  Text prefix = container_prefix(process);
  String bind_variable = concat(prefix, "_BIND");
  // Setting the new name hides Singularity's from Apptainer.
  String bound =
      process.environment.find(bind_variable).value_or(process.environment.get("SINGULARITY_BIND"));
  for (const String& path : binds) {
    if (path.view().find_first_of(",:\"\\\n") != Text::npos) {
      if (find_program(folded(prefix), process).empty()) return;
      return tell(
          concat("containers will run without gpuaudit: ", bind_variable, " cannot hold ", path));
    }
    if (Disk::exists(path) && !has(list_entries(bound, ","), path.view()))
      bound = with_entry(bound, path, ",");
  }

  Environment inside = variables;
  if (!policies.empty()) inside.set("GPUAUDIT_POLICY", policies);
  for (const String& entry : inside.entries) {
    variables.set(concat(prefix, "ENV_", before(entry, "=")), unevaluated(after(entry, "=")));
  }
  String audit_variable = concat(prefix, "ENV_LD_AUDIT");
  if (Text others = process.environment.get(audit_variable); !others.empty()) {
    variables.set(audit_variable, with_module(others, unevaluated(module)));
  }
  variables.set(bind_variable, bound);
}

}  // namespace gpuaudit
