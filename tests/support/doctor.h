#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/machine.h"

namespace test {

inline nlohmann::json diagnose(const Machine& machine, const Words& options = {}) {
  Output output = machine.run(Words{kCommand, "doctor", "--json"} + options);
  nlohmann::json report = nlohmann::json::parse(output.out);
  EXPECT_EQ(report["status"], output.status);
  return report;
}

// It has a finding of this kind, whose texts hold all of these parts.
MATCHER_P3(HasFinding, id, mended, parts, "") {
  return std::ranges::any_of(arg["findings"], [&](const nlohmann::json& finding) {
    return finding["id"] == id && finding["mended"] == mended &&
           std::ranges::all_of(parts, [&](const std::string& part) {
             return finding.dump().find(part) != std::string::npos;
           });
  });
}

// A problem that gpuaudit mends: status 1 without it, and 0 with it.
inline void expect_mended(const Machine& machine, const std::string& id, const Words& parts) {
  nlohmann::json report = diagnose(machine.without_gpuaudit());
  EXPECT_THAT(report, HasFinding(id, true, parts)) << report.dump(1);
  EXPECT_EQ(report["status"], 1);
  EXPECT_EQ(diagnose(machine)["status"], 0) << report.dump(1);
}

inline void expect_problem(const Machine& machine, const std::string& id, const Words& parts) {
  nlohmann::json report = diagnose(machine);
  EXPECT_THAT(report, HasFinding(id, false, parts)) << report.dump(1);
  EXPECT_EQ(report["status"], 1);
}

inline void expect_healthy(const Machine& machine) {
  nlohmann::json report = diagnose(machine.without_gpuaudit());
  EXPECT_EQ(report["status"], 0);
  for (const nlohmann::json& finding : report["findings"])
    EXPECT_EQ(finding["severity"], "note") << finding;
}

}  // namespace test
