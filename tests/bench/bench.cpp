#include "tests/bench/bench.h"

#include <cstdio>

namespace test {

void race(const Machine& machine, const std::string& work, int rounds,
          const std::vector<Entrant>& entrants) {
  Words words{"/opt/gpuaudit/tests/race", std::to_string(rounds)};
  for (const Entrant& entrant : entrants) words = words + Words{"--"} + entrant.command;
  Output output = machine.without_gpuaudit().run(words);
  if (output.status != 0) throw std::runtime_error(output.err);
  std::printf("%s, %d rounds\n", work.c_str(), rounds);
  Words lines = split(output.out, '\n');
  for (size_t i = 0; i < entrants.size(); i++) {
    double low = 0, median = 0, high = 0, ratio = 0;
    std::istringstream(lines.at(i)) >> low >> median >> high >> ratio;
    std::printf("  %-42s %11.1f us  +-%4.1f%%  %7.3f\n", entrants[i].label.c_str(), median,
                50 * (high - low) / median, ratio);
  }
  std::fflush(stdout);
}

void report(const std::string& work, const std::string& label, double value,
            const std::string& unit, double baseline) {
  if (!work.empty()) std::printf("%s\n", work.c_str());
  std::printf("  %-42s %11.0f %-12s %7.3f\n", label.c_str(), value, unit.c_str(), value / baseline);
}

std::string empty_module(const Machine& machine) {
  return "LD_AUDIT=" + machine.empty_module().path;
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
