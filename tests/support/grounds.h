// What the scenarios on the burden of proof have in common.
#pragma once

#include "tests/support/machine.h"

namespace test {

// The program gives the same output with gpuaudit as without, loads these files, and is told
// nothing.
template <typename... Libraries>
void expect_unchanged(const Machine& machine, const Words& steps, const Libraries&... libraries) {
  auto files = [](const Output& output) {
    Words loaded = loaded_files(output);
    std::erase(loaded, kShim);
    return loaded;
  };
  Output plain = machine.without_gpuaudit().probe(steps), aided = machine.probe(steps);
  EXPECT_THAT(plain, Loads(libraries...));
  EXPECT_THAT(aided, AllOf(Loads(libraries...), IsQuiet()));
  EXPECT_EQ(files(aided), files(plain));
}

// With gpuaudit the program gets this library, and without it does not. The log names the ground.
inline void expect_override(const Machine& machine, const Words& steps, const Library& library,
                            const std::string& ground) {
  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Not(Loads(library)));
  std::string name = fs::path(library.path).filename();
  Output output = machine.with_env("GPUAUDIT_LOG", "info").probe(steps);
  EXPECT_THAT(output, Loads(library));
  EXPECT_THAT(output.err, testing::ContainsRegex(name.substr(0, name.find('.')) +
                                                 "[.][^\n]*, ground: " + ground + "\n"));
}

}  // namespace test
