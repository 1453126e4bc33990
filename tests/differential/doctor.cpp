// On the random machines, doctor's verdict agrees with what the real ld.so does to the installed
// packages. DOCTOR_MACHINES sets how many there are of each kind.
#include "tests/support/doctor.h"

#include "tests/differential/random_machine.h"

namespace test {
namespace {

// Libraries may be loaded in any order, so only what holds in every order counts.
enum class Fate : uint8_t { loads, fails, depends };

Fate fate_of(Words libraries, const RandomMachine& random, const Machine& machine) {
  bool ever_fails = false, ever_loads = false, is_clean = true;
  std::ranges::sort(libraries);
  do {
    Words steps;
    for (const std::string& library : libraries) steps = steps + Words{"open", library};
    Output output = machine.probe(steps);
    EXPECT_LT(output.status, 128) << output;
    (output.status == 0 ? ever_loads : ever_fails) = true;
    Words loaded = loaded_files(output);
    for (const std::string& file : loaded) {
      auto known = random.files.find(file);
      is_clean &=
          known == random.files.end() ||
          random.loaded_from(loaded, known->second.family)->release == known->second.release;
    }
  } while (!(ever_fails && ever_loads) && std::ranges::next_permutation(libraries).found);
  return !ever_loads ? Fate::fails : !ever_fails && is_clean ? Fate::loads : Fate::depends;
}

// The files of packages that the machine's program opens.
Words opened_by(const RandomMachine& random) {
  Words libraries;
  std::ranges::copy_if(random.steps, std::back_inserter(libraries),
                       [](const std::string& word) { return word.starts_with(kSite); });
  return libraries;
}

struct RandomDoctor : testing::Test {
  std::map<Fate, unsigned> tally;

  // `besides` are the ids of problems that the machine can have though everything loads.
  void compare(const RandomMachine& random, const Words& libraries, const Words& besides) {
    Fate fate = fate_of(libraries, random, random.machine);
    tally[fate]++;
    nlohmann::json report = diagnose(random.machine);
    for (const nlohmann::json& finding : report["findings"]) {
      bool is_alarm = finding["severity"] == "problem" && finding["mended"] == false &&
                      std::ranges::count(besides, finding["id"].get<std::string>()) == 0;
      EXPECT_FALSE(fate == Fate::loads && is_alarm) << finding.dump(1);
    }
    EXPECT_TRUE(fate != Fate::fails || report["status"] == 1) << report["findings"].dump(1);
    Machine plain = random.machine.without_gpuaudit();
    if (fate == Fate::fails || fate_of(libraries, random, plain) != Fate::fails) return;
    EXPECT_EQ(diagnose(plain)["status"], 1) << "it fails without gpuaudit";
  }

  void TearDown() override {
    EXPECT_GT(tally[Fate::loads], 0U);
    EXPECT_GT(tally[Fate::fails], 0U);
  }
};

TEST_F(RandomDoctor, FindsAProblemExactlyWhereAPackageFailsToLoad) {
  const std::string ext = kSite + "/ext/lib/libext";
  for (unsigned seed = 0; seed < number_from("DOCTOR_MACHINES", 100); seed++) {
    RandomMachine random = random_link_graph(seed);
    SCOPED_TRACE("machine " + std::to_string(seed) + "\n" + random.description);
    // Some of these machines run the probe as a program that is no Python.
    if (random.description.find(", python with") == std::string::npos) continue;
    compare(random, {ext + "0.so", ext + "1.so", ext + "2.so"}, {"damaged-file"});
  }
  EXPECT_GT(tally[Fate::loads], 10U);
  EXPECT_GT(tally[Fate::fails], 10U);
}

TEST_F(RandomDoctor, DoesSoAmongReleasesOfRocm) {
  for (unsigned seed = 0; seed < number_from("DOCTOR_MACHINES", 30); seed++) {
    RandomMachine random = random_rocm_stack(seed);
    SCOPED_TRACE("machine " + std::to_string(seed) + "\n" + random.description);
    compare(random, opened_by(random), {});
  }
}

TEST_F(RandomDoctor, DoesSoAmongDriversAndDeclaredRanges) {
  for (unsigned seed = 0; seed < number_from("DOCTOR_MACHINES", 30); seed++) {
    RandomMachine random = random_cuda_stack(seed);
    SCOPED_TRACE("machine " + std::to_string(seed) + "\n" + random.description);
    compare(random, opened_by(random), {"unsupported-gpu", "version-conflict"});
  }
}

}  // namespace
}  // namespace test
