#include "tests/differential/random_machine.h"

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

void add_library(RandomMachine& random, Dice& dice, const Install& install, const Kind& kind,
                 unsigned release) {
  unsigned search = dice.below(3);
  Library library = install.add(gpu_library(kind, release, search),
                                kind.major + "." + std::to_string(release) + ".0");
  random.add(library, {kind.component, release, library.path.starts_with(kSite + "/nvidia/")});
  random.description += "  search " + std::to_string(search) + "\n";
  if (!dice.one_in(25)) return;
  std::string bytes = read_file(random.machine.outside(library.path));
  bytes[4] = 1;
  random.machine.write(library.path, dice.one_in(2) ? "" : bytes);
  random.description += "  damaged\n";
}

void add_installs(RandomMachine& random, Dice& dice) {
  for (const std::string& directory : kSystemDirectories + Words{kPackage}) {
    unsigned release = dice.release();
    bool exists = !dice.one_in(3), is_partial = directory == kPackage || dice.one_in(2);
    for (const Kind& kind : kKinds) {
      if (exists && !(is_partial && dice.one_in(2)))
        add_library(random, dice, random.machine.folder(directory), kind, release);
    }
  }
  std::map<std::string, unsigned> wheels;
  for (const Kind& kind : kKinds) {
    unsigned release = wheels.emplace(kind.component, dice.below(4)).first->second;
    if (release == 0 || dice.one_in(12)) continue;
    add_library(
        random, dice,
        random.machine.wheel(kind.component, kind.major + "." + std::to_string(release) + ".0"),
        kind, release);
  }
}

Words add_user_libraries(RandomMachine& random, Dice& dice) {
  Words paths;
  for (unsigned number = 0; number < 3; number++) {
    Lib lib = user_library(number, dice.below(60));
    paths.push_back(random.machine.package("ext").add(lib).path);
    random.description += lib.name + " " + lib.flags.at(0);
    for (const Lib::Need& need : lib.needed)
      random.description += " " + need.name + testing::PrintToString(need.symbols);
    random.description += "\n";
    for (const Kind& kind : kKinds) {
      if (lib.flags.at(0).find("/nvidia/" + kind.component) != std::string::npos)
        random.asks_for.insert(kind.component);
    }
  }
  return paths;
}

}  // namespace

RandomMachine random_link_graph(unsigned seed) {
  RandomMachine random;
  Machine& machine = random.machine;
  Dice dice(seed);
  add_installs(random, dice);
  Words openable = add_user_libraries(random, dice);
  std::string path;
  for (unsigned n = dice.below(4); n > 0; n--) {
    path +=
        (path.empty() ? "" : ":") +
        dice.pick(kSystemDirectories + Words{"/nowhere", kPackage, kSite + "/nvidia/cublas/lib"});
  }
  if (!path.empty()) random.set_env(kLlp, path);
  std::string cached = dice.one_in(3) ? dice.pick(kSystemDirectories) : "",
              rpath = dice.one_in(4) ? dice.pick(kSystemDirectories) : "/nowhere";
  if (!cached.empty()) machine.ldconfig({cached});
  bool is_python = !dice.one_in(4);
  machine.program(is_python ? "/usr/bin/python3.11" : "/app", Lib("program").rpath(rpath));
  if (is_python) machine.run_as(kPython);
  random.description +=
      "cache " + cached + (is_python ? ", python" : ", app") + " with RPATH " + rpath + "\n";
  for (unsigned n = 1 + dice.below(5); n > 0; n--) {
    Kind kind = dice.pick(kKinds);
    std::string request =
        dice.pick(Words{dice.pick(openable), dice.pick(openable), kind.name,
                        kSite + "/nvidia/" + kind.component + "/lib/" + kind.name});
    random.steps = random.steps + Words{"open", request};
    // What a script opens by name, it asks for, and so do the libraries that come with that.
    for (const Kind& other : kKinds) {
      bool comes_along = other.name == kind.name || other.name == kind.needs;
      if (comes_along && !request.starts_with(kPackage)) random.asks_for.insert(other.component);
    }
  }
  return random;
}

}  // namespace test
