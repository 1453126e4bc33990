#include "tests/bench/bench.h"

#include <cstdio>

namespace test {

void race(const Machine& machine, const std::string& work, int rounds, const std::vector<Entrant>& entrants) {
  Words words{"/opt/gpuaudit/tests/race", std::to_string(rounds)};
  for (const Entrant& entrant : entrants) words = words + Words{"--"} + entrant.command;
  Output output = machine.without_gpuaudit().run(words);
  if (output.status != 0) throw std::runtime_error(output.err);
  std::vector<double> medians;
  std::printf("%s, %d rounds\n", work.c_str(), rounds);
  for (const std::string& line : split(output.out, '\n')) {
    Words quartiles = split(line, ' ');
    const std::string& label = entrants.at(medians.size()).label;
    medians.push_back(std::stod(quartiles.at(1)));
    double spread = (std::stod(quartiles.at(2)) - std::stod(quartiles.at(0))) / 2;
    std::printf("  %-42s %11.1f us  +-%4.1f%%  %7.3f\n", label.c_str(), medians.back(), 100 * spread / medians.back(), medians.back() / medians[0]);
  }
}

void report(const std::string& work, const std::string& label, double value, const std::string& unit, double baseline) {
  if (!work.empty()) std::printf("%s\n", work.c_str());
  std::printf("  %-42s %11.0f %-12s %7.3f\n", label.c_str(), value, unit.c_str(), value / baseline);
}

std::string empty_module(const Machine& machine) {
  Lib empty = Lib("empty.so").code("unsigned la_version(unsigned v) { return v < 2 ? v : 2; }");
  return "LD_AUDIT=" + machine.library("/opt/empty/empty.so", empty).path;
}

Machine bench_machine() {
  Machine machine = Machine::with_real_programs();
  for (std::string name : {"libc.so.6", "libm.so.6", "libz.so.1", "libexpat.so.1"}) {
    machine.place(kSystemLib + "/" + name, machine.libc().libraries / name);
  }
  machine.place(machine.libc().loader, machine.libc().loader);
  return machine;
}

}  // namespace test
