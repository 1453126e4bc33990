// Benchmarks: each row is measured beside its baseline in one run. They are GoogleTest cases only
// for the sake of its filter and its skips; they fail if a command does, never on a time.
#pragma once

#include "tests/support/clusters.h"
#include "tests/support/vendors.h"

namespace test {

inline const std::string kAudit = "LD_AUDIT=" + kModule;

struct Entrant {
  std::string label;
  Words command;  // variables first
};

// Prints each entrant's median and spread, and its ratio to the first.
void race(const Machine& machine, const std::string& work, int rounds,
          const std::vector<Entrant>& entrants);

// Prints a counted quantity beside its baseline.
void report(const std::string& work, const std::string& label, double value,
            const std::string& unit, double baseline);

// Puts a module that does nothing on the machine, and returns the variable that loads it.
std::string empty_module(const Machine& machine);

// With real programs, and with glibc's files really in their directory as on any machine.
Machine bench_machine();

}  // namespace test
