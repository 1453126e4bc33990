// Seeded random machines, each run with and without gpuaudit. MACHINES sets how many in all, and
// FIRST_MACHINE the seed to start from.
#include <random>

#include "tests/support/machine.h"

namespace test {
namespace {

// Release N of a library has the symbols of releases 1 to N, and needs release N of its dependency.
struct Kind {
  std::string name, component, needs, major;
  bool has_symbol_versions = true;
};

const std::vector<Kind> kKinds = {
    {"libcudart.so.12", "cuda_runtime", "", "12"},
    {"libnvJitLink.so.12", "nvjitlink", "", "12"},
    {"libcusparse.so.12", "cusparse", "libnvJitLink.so.12", "12"},
    {"libcublasLt.so.12", "cublas", "", "12"},
    {"libcublas.so.12", "cublas", "libcublasLt.so.12", "12"},
    {"libnccl.so.2", "nccl", "", "2", false},
    {"libcudnn_ops.so.9", "cudnn", "", "9"},
    {"libcudnn.so.9", "cudnn", "libcudnn_ops.so.9", "9"},
};
const Words kSystemDirectories = {"/usr/local/cuda-12.5/lib64", "/opt/sdk/lib", kSystemLib};
const std::string kPackage = kSite + "/ext/lib";

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  unsigned below(size_t limit) { return engine_() % limit; }
  bool one_in(unsigned odds) { return below(odds) == 0; }
  unsigned release() { return 1 + below(3); }
  template <typename T>
  T pick(const std::vector<T>& items) {
    return items[below(items.size())];
  }

 private:
  std::mt19937 engine_;
};

std::string symbol(const std::string& library, unsigned release) {
  const Kind& kind = *std::ranges::find(kKinds, library, &Kind::name);
  return library.substr(0, library.find('.')) + std::to_string(release) +
         (kind.has_symbol_versions ? "@" + library : "");
}

Lib gpu_library(const Kind& kind, unsigned release, unsigned search) {
  Lib lib(kind.name);
  for (unsigned i = 1; i <= release; i++) lib.exports({symbol(kind.name, i)});
  if (kind.needs.empty()) return lib;
  lib.needs(kind.needs, {symbol(kind.needs, release)});
  const std::string path = "$ORIGIN:$ORIGIN/../../nvjitlink/lib";
  return search == 0 ? lib : search == 1 ? lib.runpath(path) : lib.rpath(path);
}

// From a limited pool, so that the compiler's cache serves a long run.
Lib user_library(unsigned number, unsigned variant) {
  Dice dice(variant * 4 + number);
  Lib lib("libext" + std::to_string(number) + ".so");
  for (const Kind& kind : kKinds) {
    if (dice.one_in(4))
      lib.needs(kind.name, dice.one_in(3) ? Words{} : Words{symbol(kind.name, dice.release())});
  }
  if (number < 2 && dice.one_in(2)) lib.needs("libext" + std::to_string(number + 1) + ".so");
  std::string path = dice.one_in(5) ? "/nowhere" : "$ORIGIN";
  for (const Kind& kind : kKinds) {
    if (dice.one_in(3)) path += ":$ORIGIN/../../nvidia/" + kind.component + "/lib";
  }
  if (dice.one_in(3)) path += ":" + dice.pick(kSystemDirectories);
  return dice.one_in(2) ? lib.rpath(path) : lib.runpath(path);
}

struct RandomMachine {
  Machine machine;
  Words requests;
  // The family and release of each real file.
  std::map<std::string, std::pair<std::string, unsigned>> releases;
  std::string description;

  void add(Dice& dice, const Install& install, const Kind& kind, unsigned release) {
    unsigned search = dice.below(3);
    Library library = install.add(gpu_library(kind, release, search),
                                  kind.major + "." + std::to_string(release) + ".0");
    releases[library.path] = {kind.component, release};
    description += library.path + " release " + std::to_string(release) + " search " +
                   std::to_string(search) + "\n";
    if (!dice.one_in(25)) return;
    std::string bytes = read_file(machine.outside(library.path));
    bytes[4] = 1;
    machine.write(library.path, dice.one_in(2) ? "" : bytes);
    description += "  damaged\n";
  }

  void add_installs(Dice& dice) {
    for (const std::string& directory : kSystemDirectories + Words{kPackage}) {
      unsigned release = dice.release();
      bool exists = !dice.one_in(3), is_partial = directory == kPackage || dice.one_in(2);
      for (const Kind& kind : kKinds) {
        if (exists && !(is_partial && dice.one_in(2)))
          add(dice, machine.folder(directory), kind, release);
      }
    }
    std::map<std::string, unsigned> wheels;
    for (const Kind& kind : kKinds) {
      unsigned release = wheels.emplace(kind.component, dice.below(4)).first->second;
      if (release == 0 || dice.one_in(12)) continue;
      add(dice, machine.wheel(kind.component, kind.major + "." + std::to_string(release) + ".0"),
          kind, release);
    }
  }

  explicit RandomMachine(unsigned seed) {
    Dice dice(seed);
    add_installs(dice);
    Words openable;
    for (unsigned number = 0; number < 3; number++) {
      Lib lib = user_library(number, dice.below(60));
      openable.push_back(machine.package("ext").add(lib).path);
      description += lib.name + " " + lib.flags.at(0);
      for (const Lib::Need& need : lib.needed)
        description += " " + need.name + testing::PrintToString(need.symbols);
      description += "\n";
    }
    std::string path;
    for (unsigned n = dice.below(4); n > 0; n--) {
      path +=
          (path.empty() ? "" : ":") +
          dice.pick(kSystemDirectories + Words{"/nowhere", kPackage, kSite + "/nvidia/cublas/lib"});
    }
    if (!path.empty()) machine.set_env(kLlp, path);
    std::string cached = dice.one_in(3) ? dice.pick(kSystemDirectories) : "",
                rpath = dice.one_in(4) ? dice.pick(kSystemDirectories) : "/nowhere";
    if (!cached.empty()) machine.ldconfig({cached});
    bool is_python = !dice.one_in(4);
    machine.program(is_python ? "/usr/bin/python3.11" : "/app", Lib("program").rpath(rpath));
    if (is_python) machine.run_as(kPython);
    description += kLlp + "=" + path + ", cache " + cached + (is_python ? ", python" : ", app") +
                   " with RPATH " + rpath + "\n";
    for (unsigned n = 1 + dice.below(5); n > 0; n--) {
      Kind kind = dice.pick(kKinds);
      requests.push_back(
          dice.pick(Words{dice.pick(openable), dice.pick(openable), kind.name,
                          kSite + "/nvidia/" + kind.component + "/lib/" + kind.name}));
    }
  }

  bool is_mixed(const Output& output) const {
    std::map<std::string, unsigned> families;
    return std::ranges::any_of(loaded_files(output), [&](const std::string& file) {
      auto known = releases.find(file);
      return known != releases.end() &&
             families.insert(known->second).first->second != known->second.second;
    });
  }
};

Words steps_for(const Words& requests) {
  Words steps;
  for (const std::string& request : requests) steps = steps + Words{"open", request};
  return steps;
}

// With every name passed through, the log has the prediction and then what ld.so did.
unsigned check_predictions(const Machine& machine, const Words& steps) {
  Output output = machine.with_env("GPUAUDIT_SET", "cuda.prefer=loader;cuda.binding=none")
                      .with_env("GPUAUDIT_LOG", "debug")
                      .probe(steps);
  auto tidy = [](const std::string& path) {
    return fs::path(path.starts_with("/lib/") ? "/usr" + path : path).lexically_normal();
  };
  std::string predicted;
  unsigned count = 0;
  for (const std::string& line : split(output.err, '\n')) {
    Words words = split(line, ' ');
    if (line.find("  unaided: ") != std::string::npos) predicted = words.back();
    if (words.at(2) != "->") continue;
    EXPECT_EQ(tidy(predicted), tidy(words.at(3))) << output;
    count++;
  }
  EXPECT_EQ(output.out, machine.without_gpuaudit().probe(steps).out);
  return count;
}

constexpr unsigned kShards = 4;
struct Differential : testing::TestWithParam<unsigned> {};

TEST_P(Differential, WhatLoadedStillLoadsAndNoFamilyMixesInSilence) {
  std::map<std::string, unsigned> tally;
  unsigned first = number_from("FIRST_MACHINE", 0);
  for (unsigned seed = first + GetParam(); seed < first + number_from("MACHINES", 400);
       seed += kShards) {
    RandomMachine random(seed);
    Machine plain = random.machine.without_gpuaudit();
    SCOPED_TRACE("machine " + std::to_string(seed) + "\n" + random.description +
                 testing::PrintToString(random.requests));
    Output unaided = plain.probe(steps_for(random.requests)),
           aided = random.machine.probe(steps_for(random.requests));
    tally["machines"]++;
    tally["predictions checked"] += check_predictions(random.machine, steps_for(random.requests));
    tally["mended"] += unaided.status != 0 && aided.status == 0 ? 1 : 0;
    tally["mixed unaided"] += random.is_mixed(unaided) ? 1 : 0;
    tally["mixed, with a warning"] += random.is_mixed(aided) ? 1 : 0;
    EXPECT_LE(aided.status, 1) << aided;
    if (random.is_mixed(aided)) {
      EXPECT_THAT(aided.err, HasSubstr("another release")) << aided;
    }

    // The program that works unaided is the one that makes only the requests that succeed.
    Words working = random.requests;
    std::erase_if(working, [&](const std::string& request) {
      return unaided.out.find("failed " + request + ":") != std::string::npos;
    });
    if (working.empty() ||
        (working != random.requests && plain.probe(steps_for(working)).status != 0))
      continue;
    Output worked = working == random.requests ? aided : random.machine.probe(steps_for(working));
    bool refused = worked.out.find("another release of cudnn") != std::string::npos;
    tally[refused ? "cuDNN refusals" : "working programs"]++;
    EXPECT_TRUE(worked.status == 0 || refused) << testing::PrintToString(working) << worked;
  }
  std::cout << testing::PrintToString(tally) << "\n";
  if (tally["machines"] >= 100) {
    EXPECT_GT(std::min({tally["mended"], tally["mixed unaided"], tally["working programs"],
                        tally["predictions checked"]}),
              0U);
  }
}

INSTANTIATE_TEST_SUITE_P(Shard, Differential, testing::Range(0U, kShards));

}  // namespace
}  // namespace test
