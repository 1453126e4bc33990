// On the random machines, doctor's verdict agrees with what the real ld.so does to the installed
// package. DOCTOR_MACHINES sets how many there are.
#include "tests/support/doctor.h"

#include "tests/differential/random_machine.h"

namespace test {
namespace {

// A package may load its libraries in any order, so only what holds in two opposite ones counts.
enum class Fate : uint8_t { loads, fails, depends };

Fate fate_of_package(const RandomMachine& random, const Machine& machine) {
  unsigned failures = 0;
  bool is_clean = true;
  for (const char* order : {"012", "210"}) {
    Words steps;
    for (char number : std::string(order))
      steps = steps + Words{"open", kSite + "/ext/lib/libext" + number + ".so"};
    Output output = machine.probe(steps + Words{"try", "libcudnn_ops.so.9"});
    failures += output.out.find("failed /") != std::string::npos ? 1 : 0;
    Words loaded = loaded_files(output);
    for (const std::string& file : loaded) {
      auto known = random.files.find(file);
      is_clean &=
          known == random.files.end() ||
          random.loaded_from(loaded, known->second.family)->release == known->second.release;
    }
  }
  return failures == 2 ? Fate::fails : failures == 0 && is_clean ? Fate::loads : Fate::depends;
}

TEST(RandomDoctor, FindsAProblemExactlyWhereAPackageFailsToLoad) {
  std::map<Fate, unsigned> tally;
  for (unsigned seed = 0; seed < number_from("DOCTOR_MACHINES", 100); seed++) {
    RandomMachine random = random_link_graph(seed);
    SCOPED_TRACE("machine " + std::to_string(seed) + "\n" + random.description);
    // Some of these machines run the probe as a program that is no Python.
    if (random.description.find(", python with") == std::string::npos) continue;
    Fate fate = fate_of_package(random, random.machine);
    tally[fate]++;
    nlohmann::json report = diagnose(random.machine);
    for (const nlohmann::json& finding : report["findings"]) {
      // A damaged file is a problem even if nothing needs it.
      bool is_alarm = finding["severity"] == "problem" && finding["mended"] == false &&
                      finding["id"] != "damaged-file";
      EXPECT_FALSE(fate == Fate::loads && is_alarm) << finding.dump(1);
    }
    EXPECT_TRUE(fate != Fate::fails || report["status"] == 1) << report.dump(1);
    Machine plain = random.machine.without_gpuaudit();
    if (fate == Fate::fails || fate_of_package(random, plain) != Fate::fails) continue;
    EXPECT_EQ(diagnose(plain)["status"], 1) << "it fails without gpuaudit";
  }
  EXPECT_GT(tally[Fate::loads], 10U);
  EXPECT_GT(tally[Fate::fails], 10U);
}

}  // namespace
}  // namespace test
