#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "policy/base/install.h"

namespace gpuaudit {
namespace {

void add_usage_error(Report& report, Finding finding) {
  tell(finding.subject);
  report.has_usage_error = true;
  report.add(std::move(finding));
}

bool is_active(Subject& subject) {
  Environment environment = this_process().environment;
  if (Options::read(environment).disabled) return false;
  auto is_module = [](Text entry) {
    return base_name(entry) == kModuleName &&
           (!contains(entry, "/") || contains(entry, "$") || Disk::exists(entry));
  };
  return std::ranges::any_of(list_entries(environment.get("LD_AUDIT")), is_module) ||
         contains(environment.get("LD_PRELOAD"), kShimName) ||
         std::ranges::any_of(subject.engine.roots(), [](const String& root) {
           return Disk::exists(under(root, kHookName));
         });
}

void check_policy(const Engine& engine, Report& report) {
  for (const Vector<String>* errors : {&engine.options.errors, &engine.policy.errors}) {
    for (const String& error : *errors)
      add_usage_error(
          report,
          {.kind = Finding::bad_policy, .subject = error, .remedy = {Remedy::check_policy}});
  }
  for (const String& warning : engine.policy.warnings)
    report.add({Finding::bad_policy, warning, Severity::warning});
}

void check_skipped_places(const Engine& engine, const Recording& recording, Report& report) {
  for (const Vector<SkippedPlace>& places :
       {engine.disk.skipped_places, recording.skipped_places}) {
    for (const SkippedPlace& skipped : places) {
      // A policy file with a wrong mode is a `bad-policy` already.
      auto is_about_it = [&](Text warning) { return warning.starts_with(skipped.place.view()); };
      if (std::ranges::any_of(engine.policy.warnings, is_about_it)) continue;
      report.add({.kind = Finding::untrusted_place,
                  .subject = skipped.place,
                  .severity = Severity::warning,
                  .skipped = skipped});
    }
  }
}

void check_environment(Subject& subject, Report& report) {
  Progress progress;
  Vector<Package> packages = scan_packages(subject, progress, report);
  list_packages(subject, packages, report);
  check_drivers(subject, packages, report);
  check_wheels(subject, packages, report);
  check_graph(subject, packages, progress, report);
  check_runtime(subject, report);
}

}  // namespace

int doctor_command(const ReportOptions& options, const Words& command) {
  if (options.observe && command.empty())
    throw UsageError("--observe needs a command: gpuaudit doctor --observe -- COMMAND...");
  if (options.pid != 0 && !command.empty()) throw UsageError("give either --pid or a command");
  bool is_live = options.pid != 0 || !command.empty();
  Report report;
  String python;
  try {
    if (!is_live || !options.python.empty()) python = find_python(options.python);
  } catch (const UsageError& error) {
    add_usage_error(report, {Finding::no_interpreter, error.what()});
  }
  Recording recording;
  if (!command.empty()) {
    LaunchOptions launch;
    launch.observe = options.observe;
    Process process = this_process();
    Text temporary = process.environment.get("TMPDIR");
    // JSON has standard output to itself.
    recording =
        record_command(command, launch, is_absolute(temporary) ? temporary : "/tmp", options.json);
  }

  Subject subject(python);
  report.active = command.empty() ? is_active(subject) : !options.observe;
  check_policy(subject.engine, report);
  list_machine(subject, report);
  if (!command.empty()) {
    inspect_recording(subject, recording, report);
  } else if (options.pid == 0) {
    if (python.empty() && options.python.empty())
      report.add({Finding::no_python_on_path, {}, Severity::note});
    check_environment(subject, report);
  } else if (Disk::exists(concat("/proc/", decimal(options.pid)))) {
    inspect_process(subject, options.pid, report);
  } else {
    add_usage_error(
        report, {Finding::no_process, SENTENCE("there is no process {}", decimal(options.pid))});
  }

  check_skipped_places(subject.engine, recording, report);
  report.sort();
  bool has_problem = std::ranges::any_of(
      report.findings, [&](const Finding& finding) { return report.counts(finding); });
  int status = report.has_usage_error ? kBadUsage : has_problem ? kProblemFound : kFine;
  if (options.json) {
    print_report_json(report, subject.process, status);
  } else {
    print_report(report, subject.process);
  }
  return status;
}

}  // namespace gpuaudit
