// Where an interpreter's wheels are, found without running it.
#include "tests/support/machine.h"

namespace test {
namespace {

const std::string kWheelLibrary = "libcublas.so.12";
const std::string kUserSite = "/home/user/.local/lib/python3.11/site-packages";

struct ImportRoots : testing::Test {
  Machine machine;

  Library wheel_in(const std::string& site) {
    return machine.wheel("cublas", "12.4.5.8", site).add(Lib(kWheelLibrary));
  }
  Output open(const Words& flags = {}) const {
    return machine.probe(flags + Words{"open", kWheelLibrary});
  }
};

TEST_F(ImportRoots, OfAUvEnvironmentWithACopiedInterpreter) {
  machine.program("/project/.venv/bin/python");
  machine.write("/project/.venv/pyvenv.cfg",
                "home = /uv/cpython-3.12.4/bin\nuv = 0.5\nversion_info = "
                "3.12.4\ninclude-system-site-packages = false\n");
  Library wheel = wheel_in("/project/.venv/lib/python3.12/site-packages");
  wheel_in("/project/.venv/lib/python3.13/site-packages");
  EXPECT_THAT(machine.without_gpuaudit().dlopen(kWheelLibrary), Fails("cannot open"));
  EXPECT_THAT(open(), Loads(wheel));
}

TEST_F(ImportRoots, OfAFreeThreadedInterpreter) {
  machine.program("/opt/py/bin/python3.13t");
  wheel_in("/opt/py/lib/python3.13/site-packages");
  Library wheel = wheel_in("/opt/py/lib/python3.13t/site-packages");
  EXPECT_THAT(open(), Loads(wheel));
}

TEST_F(ImportRoots, OfACondaPrefixWhateverTheVariablesSay) {
  machine.program("/conda/bin/python3.11");
  wheel_in(kSite);
  machine.set_env("VIRTUAL_ENV", "/venv").set_env("CONDA_PREFIX", "/venv");
  EXPECT_THAT(open(), Fails("cannot open"));
  Library wheel = wheel_in("/conda/lib/python3.11/site-packages");
  EXPECT_THAT(open(), Loads(wheel));
}

TEST_F(ImportRoots, OfDebiansInterpreter) {
  machine.run_as("/usr/bin/python3.11");
  machine.write("/usr/lib/python3/dist-packages/apt.py", "");
  wheel_in("/usr/local/lib/python3.11/site-packages");
  Library wheel = wheel_in("/usr/local/lib/python3.11/dist-packages");
  EXPECT_THAT(open(), Loads(wheel));
}

TEST_F(ImportRoots, OfAnInterpreterFoundOnPathOrByAShebang) {
  Library wheel = wheel_in(kSite);
  EXPECT_THAT(machine.run({"python", "open", kWheelLibrary}), Loads(wheel));
  machine.write_script("/home/user/tool", "#!/venv/bin/python peek\n");
  EXPECT_THAT(machine.run({"./tool", "open", kWheelLibrary}), Loads(wheel));
}

TEST_F(ImportRoots, IncludeTheBaseOnlyIfTheEnvironmentSaysSo) {
  Library wheel = wheel_in("/usr/lib64/python3.11/site-packages");
  EXPECT_THAT(open(), Fails("cannot open"));
  machine.write("/venv/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = true\n");
  EXPECT_THAT(open(), Loads(wheel));
}

TEST_F(ImportRoots, IncludeTheUserSiteUnlessItIsSwitchedOff) {
  Library user = wheel_in(kUserSite);
  EXPECT_THAT(open(), Fails("cannot open"));
  machine.run_as("/usr/bin/python3.11");
  Library base = wheel_in("/usr/lib/python3.11/site-packages");
  EXPECT_THAT(open(), Loads(user));
  EXPECT_THAT(open({"-s"}), Loads(base));
  EXPECT_THAT(open({"-uI"}), Loads(base));
  EXPECT_THAT(machine.with_env("PYTHONNOUSERSITE", "1").dlopen(kWheelLibrary), Loads(base));
}

TEST_F(ImportRoots, StartWithPythonPathUnlessItIsIgnored) {
  Library own = wheel_in(kSite);
  Library first = wheel_in("/home/user/deps");
  machine.set_env("PYTHONPATH", "deps");
  EXPECT_THAT(machine.probe({"chdir", "/", "open", kWheelLibrary}), Loads(first));
  EXPECT_THAT(open({"-Wignore::ImportWarning"}), Loads(first));
  EXPECT_THAT(open({"-E"}), Loads(own));
}

TEST_F(ImportRoots, IncludeThePlainLinesOfPthFiles) {
  Library wheel = wheel_in("/venv/extra");
  machine.write(kSite + "/extra.pth", "# a comment\r\nimport os\r\n../../../extra\r\n");
  EXPECT_THAT(open(), Loads(wheel));
}

TEST_F(ImportRoots, IncludeThoseOfExtensionsLoadedEarlier) {
  wheel_in(kSite);
  Library wheel = wheel_in("/added/at/run-time");
  Library extension = machine.package("ext", "1.0", "/added/at/run-time")
                          .add("_core.cpython-311-x86_64-linux-gnu.so");
  EXPECT_THAT(machine.probe({"open", extension.path, "open", kWheelLibrary}), Loads(wheel));
}

TEST_F(ImportRoots, OutsidePythonAreOnlyTheRequestersOwn) {
  Library wheel = wheel_in(kSite);
  Library extension = machine.package("ext").add(Lib("libext.so").needs(kWheelLibrary));
  machine.program("/app");
  EXPECT_THAT(open(), Fails("cannot open"));
  EXPECT_THAT(machine.dlopen(extension), Loads(wheel));
}

}  // namespace
}  // namespace test
