#include "cli/doctor/report.h"

#include "cli/doctor/words.h"
#include "cli/json.h"
#include "policy/words/sentence.h"

namespace gpuaudit {
namespace {

void print_inventory(Page& page, const Report& report) {
  Vector<Row> rows{
      {{"gpuaudit"},
       {SENTENCE("{}, {}", GPUAUDIT_VERSION, report.active ? "active" : "not active")}}};
  Text previous;
  for (const Item& item : report.inventory) {
    String text = item.name;
    if (!item.version.empty()) text += concat(text.empty() ? "" : " ", item.version);
    // Wheels are many, and all lie in the same few places.
    if (item.kind == "wheel") {
      text = concat(item.name, "==", item.version);
      if (previous == item.kind) {
        rows.back().back().text += concat(" ", text);
        continue;
      }
    } else if (!item.path.empty()) {
      text += concat(text.empty() ? "" : " at ", item.path);
    }
    rows.push_back({{item.kind == previous  ? ""
                     : item.kind == "wheel" ? "wheels"
                                            : item.kind},
                    {text}});
    previous = item.kind;
  }
  page.heading("Installed");
  page.table(rows);
}

void print_processes(Page& page, const ProcessGroup& group) {
  Vector<String> ids(group.ids.begin(), group.ids.begin() + std::min<long>(group.ids.size(), 4));
  if (ids.size() < group.ids.size())
    ids.push_back(SENTENCE("and {} more", decimal(group.ids.size() - ids.size())));
  page.heading(SENTENCE("Loaded by {} ({})", group.program, join(ids, ", ")));
  Vector<Row> rows;
  for (const LoadedLibrary& library : group.libraries) {
    rows.push_back(
        {{library.name}, {library.version.empty() ? "unknown" : library.version}, {library.path}});
  }
  page.table(rows);
  if (rows.empty()) page.paragraph("No GPU library.", {"  "});
}

void print_finding(Page& page, const Report& report, const Finding& finding, const Wording& words) {
  constexpr Text kIndent = "           ";
  bool is_mended = finding.mended && report.active;
  Style style = is_mended ? Style::good
                          : std::array{Style::bad, Style::warning, Style::plain}.at(
                                static_cast<size_t>(finding.severity));
  String label = concat("  ", is_mended ? "mended" : severity_name(finding.severity), kIndent);
  page.paragraph(words.title, {label.view().substr(0, kIndent.size()), style},
                 finding.severity == Severity::note ? Style::plain : Style::heading);
  if (!words.cause.empty()) page.paragraph(words.cause, {kIndent});
  if (is_mended || words.fix.empty()) return;
  if (!finding.mended) page.paragraph("gpuaudit does not mend this. Run:", {kIndent});
  page.command(words.fix, concat(kIndent, finding.mended ? "gpuaudit mends this: " : "  "));
}

}  // namespace

void Report::add(Finding finding) {
  if (!has_finding(findings, finding)) findings.push_back(std::move(finding));
}

void Report::sort() {
  auto rank = [&](const Finding& finding) {
    return std::tuple(finding.mended && active, finding.severity, finding.mended);
  };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const Finding& a, const Finding& b) { return rank(a) < rank(b); });
}

void print_report(const Report& report, const Process& process) {
  Page page;
  print_inventory(page, report);
  for (const ProcessGroup& group : report.processes) print_processes(page, group);
  if (!report.findings.empty()) page.heading("Findings");
  size_t problems = 0, mendable = 0;
  for (const Finding& finding : report.findings) {
    if (&finding != report.findings.data()) print("\n");
    print_finding(page, report, finding, words_for(finding, process));
    problems += report.counts(finding) ? 1 : 0;
    mendable += report.counts(finding) && finding.mended ? 1 : 0;
  }
  String mends = mendable == 0 ? String()
                 : mendable == problems
                     ? String(", which gpuaudit mends")
                     : SENTENCE(", of which gpuaudit mends {}", decimal(mendable));
  page.heading(problems == 0 ? String("No problem found.")
                             : SENTENCE("{} problem{}{}.", decimal(problems),
                                        problems == 1 ? "" : "s", mends));
}

void print_report_json(const Report& report, const Process& process, int status) {
  Json inventory = Json::array(), processes = Json::array(), findings = Json::array();
  for (const Item& item : report.inventory) {
    inventory.push_back({{"kind", item.kind},
                         {"name", json_text(item.name)},
                         {"version", json_text(item.version)},
                         {"path", json_text(item.path)}});
  }
  for (const ProcessGroup& group : report.processes) {
    Json libraries = Json::array();
    for (const LoadedLibrary& library : group.libraries) {
      libraries.push_back({{"name", json_text(library.name)},
                           {"version", json_text(library.version)},
                           {"path", json_text(library.path)}});
    }
    processes.push_back({{"program", json_text(group.program)},
                         {"ids", json_list(group.ids)},
                         {"libraries", libraries}});
  }
  for (const Finding& finding : report.findings) {
    Wording words = words_for(finding, process);
    findings.push_back({{"id", id_of(finding)},
                        {"severity", severity_name(finding.severity)},
                        {"title", json_text(words.title)},
                        {"cause", json_text(words.cause)},
                        {"mended", finding.mended},
                        {"fix", json_text(words.fix)}});
  }
  print_json({{"version", kJsonVersion},
              {"gpuaudit", GPUAUDIT_VERSION},
              {"active", report.active},
              {"status", status},
              {"inventory", inventory},
              {"processes", processes},
              {"findings", findings}});
}

}  // namespace gpuaudit
